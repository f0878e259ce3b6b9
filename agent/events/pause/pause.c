/* Each safepoint, from the moment that it was asked for. Its stack is the JVM's operation, and under that the
 * collection. With an interval, shorter ones are sampled as waits for a lock are. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/intern.h"
#include "events/chance.h"
#include "events/event_source.h"
#include "events/made_sample.h"
#include "events/pause/counted_pauses.h"
#include "events/pause/safepoint_log.h"
#include "jvm/jvm.h"
#include "jvm/perf_counters.h"

enum { MAX_CAUSES = 1024, UNLOGGED_BY_CHANCE = 3 };
#define LOG_PATIENCE_NS (2 * SECOND_NS)

static JNIEnv *own_jni;
static bool has_log, has_lost_log;
static int64_t unlogged_base, log_agreed_ns;

/* A marker's text must last for ever. */
static struct raw_frame frame_of(const char *text) {
    static struct intern_table causes;
    uint32_t id =
        causes.count < MAX_CAUSES ? intern_add(&causes, text, strlen(text)) : intern_find(&causes, text, strlen(text));
    return raw_marker(id == INTERN_NONE || !*text ? "[unknown]" : intern_key(&causes, id, NULL));
}

static void record(const struct pause_record *pause) {
    int64_t now_ns = clock_monotonic_ns(), length_ns = pause->length_ns > 0 ? pause->length_ns : 0;
    struct raw_sample sample = {.source = EVENT_PAUSE,
                                .values = {1, pause->count, length_ns},
                                .size = length_ns,
                                .chance = 1,
                                .time_ns = pause->end_ns < now_ns ? pause->end_ns : now_ns};
    const struct raw_frame frames[] = {frame_of(pause->collection), frame_of(pause->operation)};
    bool is_collection = pause->collection[0] != '\0';
    made_sample_push(&sample,
                     &(struct sample_parts){.frames = frames + !is_collection, .frame_count = 1U + is_collection});
}

static int64_t begun_count(void) {
    return perf_counters_of_safepoints() ? *perf_counters_of_safepoints()->begun_count : 0;
}

static bool flush(void) {
    if (has_log)
        unlogged_base += safepoint_log_read(record);
    else
        counted_pauses_read(jvm.is_dying ? NULL : own_jni, record);
    return false;
}

/* `jcmd VM.log disable` ends our output too. */
static void tick(const struct event_run *run, int64_t now_ns) {
    flush();
    if (!has_log || begun_count() - unlogged_base <= UNLOGGED_BY_CHANCE) {
        log_agreed_ns = now_ns;
    } else if (now_ns - log_agreed_ns > LOG_PATIENCE_NS) {
        has_lost_log = true;
        safepoint_log_close(run->jni);
        if (!(has_log = safepoint_log_open(run->jni)))
            counted_pauses_begin(run->jni);
        unlogged_base = begun_count();
    }
}

static int64_t tick_interval_ns(const struct event_run *run) {
    return has_log ? INT64_MAX : event_polling_interval_ns(run);
}

static const char *find_obstacle(JNIEnv *jni) {
    (void)jni;
    return safepoint_log_is_possible() || perf_counters_of_safepoints()
               ? NULL
               : "it has no safepoint log, and runs with -XX:-UsePerfData";
}

static int start(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error) {
    (void)notices;
    own_jni = run->jni;
    has_lost_log = false;
    has_log = safepoint_log_open(run->jni);
    if (!has_log && !perf_counters_of_safepoints())
        return error_set(error, ENOTSUP,
                         "pause is not available: this JVM refused a safepoint log, and runs with -XX:-UsePerfData");
    if (!has_log)
        counted_pauses_begin(run->jni);
    unlogged_base = begun_count();
    log_agreed_ns = clock_monotonic_ns();
    event_describe(info, run->name, "pause", "nanoseconds", run->interval);
    event_describe_values(info, "pauses", "pause");
    return 0;
}

static void stop(const struct event_run *run) {
    safepoint_log_close(run->jni);
}

/* Each profile thins the pauses to its own interval. */
static void set_interval(const struct event_run *run) {
    (void)run;
}

static void append_notes(const struct event_run *run, struct buffer *notes) {
    (void)run;
    if (!has_log)
        buffer_append_text(notes, "Pauses come from the JVM's counters: those within 30 ms may come as one, and only "
                                  "collections have a cause.\n");
    if (has_lost_log)
        buffer_append_text(
            notes, "Warning: some pauses are missing, because the JVM's logging was switched off for a while.\n");
}

static void append_list(int *event_server, struct buffer *text) {
    (void)event_server;
    event_append_list_line(text, "pause",
                           safepoint_log_is_possible() ? event_types[EVENT_PAUSE].meaning
                                                       : "stops of the whole JVM; only collections have a cause");
}

const struct event_source pause_source = {.needs_jni = true,
                                          .find_obstacle = find_obstacle,
                                          .start = start,
                                          .stop = stop,
                                          .set_interval = set_interval,
                                          .chance = chance_of_wait,
                                          .tick = tick,
                                          .tick_interval_ns = tick_interval_ns,
                                          .flush = flush,
                                          .append_notes = append_notes,
                                          .append_list = append_list};
