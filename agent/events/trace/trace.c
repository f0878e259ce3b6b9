/* The events of the methods that the user names: the calls that were recorded, the histogram of all calls, and the
 * callers of -e Class.method. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "events/chance.h"
#include "events/event_source.h"
#include "events/made_sample.h"
#include "events/trace/instrumenter.h"
#include "events/trace/probe_hooks.h"
#include "events/trace/probes.h"
#include "events/trace/span_clock.h"
#include "sigsafe/record/recorder.h"

/* The calls and the histogram of one profile share a selection, by the address of its patterns. */
static struct use {
    const struct option_list *patterns;
    uint32_t selection;
    int count;
} uses[MAX_SELECTIONS];

static void end_use(struct use *use, JNIEnv *jni) {
    instrumenter_remove(jni, use->selection);
    probes_forget(use->selection);
    *use = (struct use){0};
}

static int select_methods(const struct event_run *run, const struct option_list *patterns, uint32_t *selection,
                          struct buffer *notices, struct error *error) {
    struct use *use = uses;
    for (struct use *next = uses; next < uses + MAX_SELECTIONS && use->patterns != patterns; next++)
        use = next->patterns == patterns || !next->patterns ? next : use;
    if (use->count++ == 0) {
        span_clock_calibrate();
        use->patterns = patterns;
        if (!(use->selection = probes_select(patterns, run->kind != EVENT_CALLS))) {
            *use = (struct use){0};
            return error_set(error, ENOMEM, "out of memory");
        }
        int result = instrumenter_add(run->jni, use->selection, error);
        if (result < 0) {
            end_use(use, run->jni);
            return result;
        }
        if (notices)
            probes_append_notes(use->selection, true, notices);
    }
    *selection = use->selection;
    return 0;
}

static void deselect_methods(const struct event_run *run) {
    for (struct use *use = uses; use < uses + MAX_SELECTIONS; use++)
        if (use->selection == run->selection && --use->count == 0)
            end_use(use, run->jni);
}

static void do_nothing(const struct event_run *run) {
    (void)run;
}

static int start_spans(const struct event_run *run, struct profile_info *info, struct buffer *notices,
                       struct error *error) {
    (void)notices, (void)error;
    event_describe(info, run->name, "latency", "nanoseconds", 0);
    event_describe_values(info, "calls", "latency");
    if (run->kind == EVENT_TRACE)
        rate_limit_reset(&span_limit);
    return 0;
}

static void tick_spans(const struct event_run *run, int64_t now_ns) {
    rate_limit_refill(run->kind == EVENT_TRACE ? &span_limit : &call_limit, now_ns);
}

static void append_span_notes(const struct event_run *run, struct buffer *notes) {
    probes_append_notes(run->selection, false, notes);
    if (span_limit.highest_level)
        buffer_printf(notes,
                      "At most %d calls a second are recorded one by one, so some under %" PRId64
                      " us were only counted.\n",
                      MAX_SPANS_PER_SECOND, span_limit.highest_level / MICROSECOND_NS + 1);
}

static void list_spans(int *event_server, struct buffer *text) {
    (void)event_server;
    event_append_list_line(text, "--trace METHOD", event_types[EVENT_TRACE].meaning);
}

const struct event_source trace_source = {.needs_jvmti = true,
                                          .start = start_spans,
                                          .stop = do_nothing,
                                          .select = select_methods,
                                          .deselect = deselect_methods,
                                          .chance = chance_of_wait,
                                          .tick = tick_spans,
                                          .tick_interval_ns = event_polling_interval_ns,
                                          .append_notes = append_span_notes,
                                          .append_list = list_spans};

static void push_bucket(void *context, int64_t ns, int64_t count) {
    const struct probe *probe = context;
    char labels[TASK_LABEL_STAMP_BYTES + sizeof LABEL_LATENCY + 24] = "";
    int size = snprintf(labels + TASK_LABEL_STAMP_BYTES, sizeof labels - TASK_LABEL_STAMP_BYTES,
                        LABEL_LATENCY "%c%" PRId64, 0, ns);
    struct raw_sample sample = {
        .source = EVENT_LATENCY, .selections = probe->timing, .chance = 1, .values = {1, count, ns * count}};
    made_sample_push(
        &sample,
        &(struct sample_parts){.leaf = probe->name, .labels = {labels, (uint32_t)(TASK_LABEL_STAMP_BYTES + size + 1)}});
}

/* It goes round, so that a full ring keeps no method waiting for ever. */
static bool flush_histograms(void) {
    static int next, left;
    left = left ? left : probe_count;
    for (; left > 0 && !made_sample_is_ring_crowded(); left--, next = (next + 1) % probe_count)
        if (probes[next]->timing)
            histogram_take(probes[next]->histogram, push_bucket, probes[next]);
    return left > 0;
}

static void tick_histograms(const struct event_run *run, int64_t now_ns) {
    static int64_t flushed_ns;
    (void)run;
    if (now_ns - flushed_ns > SECOND_NS && !flush_histograms())
        flushed_ns = now_ns;
}

static void list_nothing(int *event_server, struct buffer *text) {
    (void)event_server, (void)text;
}

const struct event_source latency_source = {.needs_jvmti = true,
                                            .start = start_spans,
                                            .stop = do_nothing,
                                            .select = select_methods,
                                            .deselect = deselect_methods,
                                            .chance = chance_of_wait,
                                            .tick = tick_histograms,
                                            .flush = flush_histograms,
                                            .append_list = list_nothing};

static void set_call_interval(const struct event_run *run) {
    call_interval = run->interval < INT32_MAX / 512 ? run->interval : INT32_MAX / 512;
}

static int start_calls(const struct event_run *run, struct profile_info *info, struct buffer *notices,
                       struct error *error) {
    (void)notices, (void)error;
    event_describe(info, run->name, "calls", "count", run->interval);
    set_call_interval(run);
    rate_limit_reset(&call_limit);
    return 0;
}

static void append_call_notes(const struct event_run *run, struct buffer *notes) {
    probes_append_notes(run->selection, false, notes);
    if (call_limit.highest_level)
        buffer_printf(notes, "At most %d stacks a second are taken, so one stood for up to %" PRId64 " samples.\n",
                      MAX_CALL_SAMPLES_PER_SECOND, (int64_t)call_limit.highest_level);
}

static void list_calls(int *event_server, struct buffer *text) {
    (void)event_server;
    event_append_list_line(text, "Class.method", event_types[EVENT_CALLS].meaning);
}

const struct event_source calls_source = {.needs_jvmti = true,
                                          .start = start_calls,
                                          .stop = do_nothing,
                                          .set_interval = set_call_interval,
                                          .select = select_methods,
                                          .deselect = deselect_methods,
                                          .tick = tick_spans,
                                          .tick_interval_ns = event_polling_interval_ns,
                                          .append_notes = append_call_notes,
                                          .append_list = list_calls};
