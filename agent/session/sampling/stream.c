#include "session/sampling/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "jvm/prepare.h"
#include "profile/notes.h"
#include "sigsafe/walk/native_code.h"
#include "sigsafe/walk/walk.h"

/* The launcher has all that was sent, so the JVM need not keep more than this of it. */
enum { SENT_TABLES_BYTES = 8 << 20 };
/* Nor for longer than this, or the names of threads and classes that have gone would pile up to that size. */
#define SENT_TABLES_AGE_NS (60 * SECOND_NS)

static bool is_live(const struct stream *stream) {
    return event_token_keeper_for(stream->kind) != NULL;
}

static size_t profile_limit_bytes(const struct stream *stream) {
    return stream->limits.bytes -
           (is_live(stream) ? stream->live.limit * sizeof(struct live_sample) : stream->limits.log_bytes);
}

static bool is_due_for_renewal(const struct stream *stream) {
    return clock_monotonic_ns() - stream->renewed_ns > SENT_TABLES_AGE_NS;
}

/* Only the stacks of live samples come along. Keeps the old profile if there is no memory for a new one. */
static int renew_profile(struct stream *stream, const struct profile_info *info) {
    struct profile *profile = NULL;
    struct stack_namer *namer;
    struct profile_copier *copier = NULL;
    if (profile_create(info, profile_limit_bytes(stream), &profile) < 0 ||
        profile_copier_create(stream->profile, profile, NULL, NULL, &copier) < 0 ||
        stack_namer_create(profile, stream->limits.detail, &namer) < 0) {
        profile_copier_destroy(copier);
        profile_destroy(profile);
        return -ENOMEM;
    }
    if (stream->limits.log_bytes)
        profile_keep_log(profile, stream->limits.log_bytes);
    live_samples_move(&stream->live, copier);
    profile_copier_destroy(copier);
    stream->renewed_bytes = profile_bytes(profile);
    stream->added_since_renewal = 0;
    stream->renewed_ns = clock_monotonic_ns();
    stack_namer_destroy(stream->namer);
    profile_destroy(stream->profile);
    stream->profile = profile;
    stream->namer = namer;
    stream->cursor = (struct delta_cursor){0};
    return 0;
}

static void reset_totals(struct stream *stream, int64_t origin_ns) {
    stream->origin_ns = origin_ns;
    stream->start_ns = origin_ns + clock_realtime_offset_ns();
    stream->duration_ns = stream->process_cpu_ns = stream->sample_count = stream->imprecise_count = stream->total = 0;
    stream->sent_event_count = stream->merged_event_count = 0;
}

static void account_time(struct stream *stream) {
    int64_t now_ns = clock_monotonic_ns(), cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (stream->is_running) {
        stream->duration_ns += now_ns - stream->accounted_ns;
        stream->process_cpu_ns += cpu_ns - stream->accounted_cpu_ns;
    }
    stream->accounted_ns = now_ns;
    stream->accounted_cpu_ns = cpu_ns;
}

int stream_start(struct stream *stream, const struct sampling_options *sampling, JNIEnv *jni, int64_t origin_ns,
                 struct buffer *notices, struct error *error) {
    const char *event = sampling->events[stream->kind].name;
    struct profile_info info;
    int result = subscription_begin(&stream->subscription, event, jni, &info, notices, error);
    if (result < 0)
        return result;
    stream->thinning.interval = info.period;
    stream->thinning.chance = event_source_for(stream->kind)->chance;
    if (is_live(stream))
        live_samples_open(&stream->live, event_token_keeper_for(stream->kind), jni, stream->limits.bytes / 4);
    if (is_live(stream) && sampling->live_too)
        snprintf(info.event, sizeof info.event, "%s-live", event);
    if (!stream->profile) {
        reset_totals(stream, origin_ns);
        if (renew_profile(stream, &info) < 0) {
            subscription_end(&stream->subscription, jni, &stream->notes_at_stop);
            return error_set(error, ENOMEM, "out of memory");
        }
    }
    account_time(stream);
    stream->is_running = true;
    return result;
}

/* What a source of its own still has under way belongs to the stream. */
void stream_stop(struct stream *stream, JNIEnv *jni) {
    account_time(stream);
    stream->is_running = false;
    buffer_truncate(&stream->notes_at_stop, 0);
    stream->takes_samples = !subscription_end(&stream->subscription, jni, &stream->notes_at_stop);
}

void stream_close(struct stream *stream) {
    if (stream->is_running)
        return;
    stream->takes_samples = false;
    live_samples_close(&stream->live);
    thinning_release(&stream->thinning);
}

void stream_release(struct stream *stream) {
    live_samples_release(&stream->live);
    stack_namer_destroy(stream->namer);
    profile_destroy(stream->profile);
    buffer_release(&stream->notes_at_stop);
    thinning_release(&stream->thinning);
    *stream = (struct stream){.kind = stream->kind};
}

static void add_sample(struct stream *stream, const struct sample *sample) {
    profile_add_sample(stream->profile, sample);
    stream->sample_count += sample->values[0];
    stream->total += sample->values[profile_info(stream->profile)->default_value];
}

/* The stacks of samples that have died would fill the profile in the end. Copying the others out is paid for by the
 * growth since the last time or, in a profile that can grow no more, by as many new samples as there are. */
static void shed_dead_stacks(struct stream *stream) {
    size_t bytes = profile_bytes(stream->profile), half_bytes = profile_limit_bytes(stream) / 2;
    bool has_grown = (bytes > SENT_TABLES_BYTES || bytes > half_bytes) && bytes > stream->renewed_bytes / 4 * 5;
    bool is_stuck = ++stream->added_since_renewal > stream->live.count && profile_overflowed(stream->profile);
    if (has_grown || is_stuck || is_due_for_renewal(stream)) {
        live_samples_sweep(&stream->live);
        renew_profile(stream, profile_info(stream->profile));
    }
}

static void add_live_sample(struct stream *stream, JNIEnv *jni, const struct raw_sample *raw, const int64_t *values) {
    struct raw_sample own = {.token = stream->live.keeper->copy(jni, raw->token)};
    if (!own.token)
        return;
    memcpy(own.values, values, sizeof own.values);
    shed_dead_stacks(stream);
    struct live_sample *kept = live_samples_add(&stream->live, &own);
    if (!kept)
        return;
    struct sample named;
    stack_namer_name(stream->namer, jni, raw, &named);
    kept->stack = named.stack;
    kept->labels = named.labels;
    kept->offset_ns = raw->time_ns - stream->origin_ns;
}

void stream_add(struct stream *stream, JNIEnv *jni, const struct raw_sample *raw) {
    int64_t values[RAW_VALUE_COUNT];
    if (!thinning_keeps(&stream->thinning, raw, values))
        return;
    if (is_live(stream)) {
        add_live_sample(stream, jni, raw, values);
        return;
    }
    struct sample sample = {.offset_ns = raw->time_ns - stream->origin_ns,
                            .values = values,
                            .virtual_thread = stream->limits.with_virtual_threads ? raw->virtual_thread : 0};
    stack_namer_name(stream->namer, jni, raw, &sample);
    add_sample(stream, &sample);
    stream->imprecise_count += raw->is_imprecise ? values[0] : 0;
}

void stream_add_lost(struct stream *stream, const int64_t lost[RAW_VALUE_COUNT], int64_t now_ns) {
    int64_t values[RAW_VALUE_COUNT];
    memcpy(values, lost, sizeof values);
    /* Nobody knows how much of it is live. */
    stream->live.lost_bytes += is_live(stream) ? values[RAW_VALUE_COUNT - 1] : 0;
    if (is_live(stream) || !thinning_keeps_lost(&stream->thinning, values))
        return;
    uint32_t stack =
        profile_add_stack(stream->profile, 0, profile_add_named_frame(stream->profile, FRAME_MARKER, "[lost]"));
    add_sample(stream, &(struct sample){.stack = stack, .offset_ns = now_ns - stream->origin_ns, .values = values});
}

static void append_coverage(const struct stream *stream, struct buffer *notes) {
    if (strcmp(profile_info(stream->profile)->period_type.type, "cpu") != 0 || stream->process_cpu_ns <= 0)
        return;
    int64_t missed_ns = stream->process_cpu_ns > stream->total ? stream->process_cpu_ns - stream->total : 0;
    notes_append_coverage(stream->process_cpu_ns / MILLISECOND_NS, missed_ns / MILLISECOND_NS, notes);
}

static void append_walker_notes(const struct stream *stream, struct buffer *notes) {
    if (stream->imprecise_count * 100 > stream->sample_count)
        buffer_printf(notes,
                      "%d%% of the samples fell in code compiled without DebugNonSafepoints, where time can land on a "
                      "neighbour of an inlined method; starting the JVM with -agentpath:libcprof.so avoids that.\n",
                      (int)(stream->imprecise_count * 100 / stream->sample_count));
    jvm_append_limits(notes);
    if (!native_code.address_space)
        buffer_append_text(notes,
                           "libunwind could not be loaded, so unusual native frames were walked by frame pointers.\n");
    if (walk_comparison.compared)
        buffer_printf(
            notes, "Walkers compared on %" PRIu64 " stacks: %" PRIu64 " differ in methods, %" PRIu64 " in bytecodes.\n",
            walk_comparison.compared, walk_comparison.different_methods, walk_comparison.different_bytecodes);
}

void stream_update(struct stream *stream) {
    account_time(stream);
    profile_set_time(stream->profile, stream->start_ns, stream->duration_ns);
    if (is_live(stream)) {
        live_samples_fill(&stream->live, stream->profile);
        stream->sample_count = profile_total(stream->profile, 0);
    }
    struct buffer notes = {0};
    if (stream->is_running)
        subscription_append_notes(&stream->subscription, &notes);
    else
        buffer_append_text(&notes, buffer_text(&stream->notes_at_stop));
    live_samples_append_notes(&stream->live, &notes);
    if (!window_append_notes(stream->window, &notes))
        append_coverage(stream, &notes);
    append_walker_notes(stream, &notes);
    const struct event_log *log = profile_log(stream->profile);
    if (log)
        notes_append_thinning(stream->sent_event_count + log->count, stream->merged_event_count + log->merged_count,
                              &notes);
    notes_append_kept_links(stream->profile, &notes);
    if (stream->own_note)
        buffer_append_text(&notes, stream->own_note);
    profile_set_notes(stream->profile, buffer_text(&notes));
    buffer_release(&notes);
}

void stream_send(struct stream *stream, struct buffer *out) {
    stream_update(stream);
    const struct event_log *log = profile_log(stream->profile);
    stream->sent_event_count += log ? log->count : 0;
    stream->merged_event_count += log ? log->merged_count : 0;
    delta_encode(stream->profile, stream->kind, &stream->cursor, true, out);
    profile_clear_samples(stream->profile);
    size_t bytes = profile_bytes(stream->profile);
    if (!is_live(stream) &&
        (bytes > SENT_TABLES_BYTES || bytes > profile_limit_bytes(stream) / 2 || is_due_for_renewal(stream)))
        renew_profile(stream, profile_info(stream->profile));
}

void stream_begin_period(struct stream *stream, int64_t now_ns) {
    if (is_live(stream))
        return;
    profile_clear_samples(stream->profile);
    renew_profile(stream, profile_info(stream->profile));
    reset_totals(stream, now_ns);
}
