/* Elapsed time: of platform threads from a thread of its own, and of waiting virtual threads from the agent's. */
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "events/event_source.h"
#include "events/round_thread.h"
#include "events/sampling_signals.h"
#include "events/wall/virtual_waits.h"
#include "events/wall/waiting_thread.h"
#include "events/wall/wall_rounds.h"
#include "jvm/virtual_threads.h"
#include "sigsafe/handlers/wall_signal.h"
#include "sigsafe/record/recorder.h"

static struct round_thread sampler;
static pthread_mutex_t round_lock = PTHREAD_MUTEX_INITIALIZER;
static const char *why_all_are_signalled;

static void make_round(int64_t tick) {
    pthread_mutex_lock(&round_lock);
    wall_rounds_make(tick);
    pthread_mutex_unlock(&round_lock);
}

static int start_sampler(void) {
    sampler = (struct round_thread){.name = "cprof wall",
                                    .make_round = make_round,
                                    .origin_ns = clock_monotonic_ns(),
                                    .interval_ns = wall_signal.interval_ns};
    int result = wall_rounds_begin(sampler.origin_ns);
    if (result == 0 && (result = round_thread_start(&sampler)) < 0)
        wall_rounds_end();
    return result;
}

static void append_limits(struct buffer *text) {
    if (why_all_are_signalled)
        buffer_printf(text, "Waiting threads are interrupted too, and all count as running: %s.\n",
                      why_all_are_signalled);
    else if (!waiting_thread_has_native_frames())
        buffer_append_text(text, "Waiting threads have no native frames: /proc/self/task/*/syscall cannot be read.\n");
}

static int start(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error) {
    int result = sampling_signals_take(run->source, error);
    if (result < 0)
        return result;
    why_all_are_signalled = waiting_thread_prepare();
    append_limits(notices);
    wall_signal.source = run->source;
    wall_signal.interval_ns = run->interval;
    event_describe(info, "wall", "wall", "nanoseconds", wall_signal.interval_ns);
    wall_signal.is_on = true;
    result = start_sampler();
    wall_signal.is_on = result == 0;
    if (result < 0)
        sampling_signals_release(run->source);
    else
        virtual_waits_begin(run);
    return result < 0 ? error_set(error, -result, "cannot start the wall-clock sampler: %s", strerror(-result)) : 0;
}

static void stop(const struct event_run *run) {
    virtual_waits_end(run);
    round_thread_stop(&sampler);
    wall_signal.is_on = false;
    await_zero(&wall_signal.handlers);
    wall_rounds_end();
    sampling_signals_release(run->source);
}

static void tick(const struct event_run *run, int64_t now_ns) {
    sampling_signals_keep(run->source);
    virtual_waits_tick(run, now_ns);
}

static int64_t tick_interval_ns(const struct event_run *run) {
    return virtual_threads_are_used(run->jni) ? event_polling_interval_ns(run) : INT64_MAX;
}

/* Records the time that idle threads have not been given yet. A sampler that cannot keep up holds its lock nearly
 * always; then that is done a little later. */
static bool flush(void) {
    struct timespec deadline = clock_timespec(clock_read_ns(CLOCK_REALTIME) + SECOND_NS);
    if (pthread_mutex_timedlock(&round_lock, &deadline) != 0)
        return false;
    bool has_more = wall_rounds_flush();
    pthread_mutex_unlock(&round_lock);
    return has_more;
}

static void append_notes(const struct event_run *run, struct buffer *notes) {
    append_limits(notes);
    sampling_signals_append_notes(run->source, notes);
    virtual_waits_append_notes(notes);
    struct wall_tally tally = wall_rounds_tally();
    if (tally.longest_turn_ns)
        buffer_printf(notes, "Threads that had long been idle got their time in pieces of up to %" PRId64 " ms.\n",
                      tally.longest_turn_ns / MILLISECOND_NS);
    if (tally.unsampled_threads)
        buffer_printf(notes, "%" PRIu64 " threads were not sampled: the limit is %d at a time.\n",
                      tally.unsampled_threads, WALL_MAX_THREADS);
}

const struct event_source wall_source = {.start = start,
                                         .stop = stop,
                                         .tick = tick,
                                         .tick_interval_ns = tick_interval_ns,
                                         .samples_in_tick = true,
                                         .append_notes = append_notes,
                                         .flush = flush};
