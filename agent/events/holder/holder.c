/* What holds the locks that others wait for. In each round, the agent's thread finds the owner of every lock that has
 * waiters, and samples it for the time of them all: from outside if it is asleep, and else by a signal. */
#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "events/chance.h"
#include "events/event_source.h"
#include "events/holder/owners.h"
#include "events/holder/waiters.h"
#include "events/made_sample.h"
#include "events/sampling_signals.h"
#include "events/virtual_threads/census.h"
#include "events/virtual_threads/frozen_sample.h"
#include "events/wall/waiting_thread.h"
#include "jvm/virtual_threads.h"
#include "sigsafe/record/recorder.h"

#define NO_HOLDER "[no holder]"
#define UNKNOWN_HOLDER "[unknown holder]"
#define RELEASED "[just released]"
#define ANSWER_PATIENCE_NS (2 * SECOND_NS)
enum { VIRTUAL_THREADS_PER_ROUND = 64, MAX_LOCKS_PER_ROUND = 256 };

static struct tick_counter ticks, virtual_ticks;
static struct census_pace pace;

/* The waiting that a round has found, by lock. */
struct contended {
    uintptr_t monitor;
    jobject lock; /* a global reference, since a census frees the local ones */
    double ticks;
};

struct round {
    const struct event_run *run;
    double ticks; /* for each waiter */
    struct contended locks[MAX_LOCKS_PER_ROUND];
    int count;
};

static struct raw_sample sample_of(const struct event_run *run, double tick_count) {
    int64_t count = (int64_t)(tick_count + chance_uniform());
    return (struct raw_sample){.source = run->source, .values = {count, count * run->interval}};
}

static void sample_thread(int32_t tid, struct word_condition still_holds, struct raw_sample header) {
    struct waiting_thread waiting = {0};
    enum thread_observation seen = waiting_thread_look(tid, &waiting);
    if (seen == SEEN_RUNNING) {
        asked_sample_ask(tid, &(struct sample_question){header.source, header.values[0],
                                                        header.values[1] / header.values[0], still_holds, RELEASED});
    } else if (seen == SEEN_WAITING && word_condition_holds(still_holds)) {
        waiting.sample->source = header.source;
        waiting.sample->values[0] = header.values[0];
        waiting.sample->values[1] = header.values[1];
        waiting.sample->state = NULL;
        waiting.sample->time_ns = clock_monotonic_ns();
        recorder_push_record(waiting.sample);
    } else {
        made_sample_push_marker(&header, RELEASED);
    }
    waiting_thread_release(&waiting);
}

static void sample_owner(const struct event_run *run, const struct contended *lock) {
    JNIEnv *jni = run->jni;
    struct raw_sample header = sample_of(run, lock->ticks);
    jobject local = lock->lock ? (*jni)->NewLocalRef(jni, lock->lock) : NULL;
    struct lock_owner owner = local ? owner_of_lock(jni, local) : owner_of_monitor(jni, lock->monitor);
    if (owner.tid)
        sample_thread(owner.tid, owner.still_holds, header);
    else if (!owner.unmounted || !word_condition_holds(owner.still_holds) ||
             !frozen_sample_take(jni, owner.unmounted, header, false))
        made_sample_push_marker(&header, !word_condition_holds(owner.still_holds) || owner.unmounted ? RELEASED
                                         : owner.is_unknown                                          ? UNKNOWN_HOLDER
                                                                                                     : NO_HOLDER);
    (*jni)->DeleteLocalRef(jni, owner.unmounted);
    (*jni)->DeleteLocalRef(jni, local);
}

static void add_waiting(struct round *round, uintptr_t monitor, jobject lock, double tick_count) {
    JNIEnv *jni = round->run->jni;
    struct contended *known = round->locks, *end = round->locks + round->count;
    while (known < end && (known->monitor != monitor || (lock && !(*jni)->IsSameObject(jni, known->lock, lock))))
        known++;
    if (known == round->locks + MAX_LOCKS_PER_ROUND) {
        struct raw_sample lost = sample_of(round->run, tick_count);
        recorder_count_as_lost(&lost);
        return;
    }
    if (known == end)
        round->locks[round->count++] = (struct contended){monitor, lock ? (*jni)->NewGlobalRef(jni, lock) : NULL, 0};
    known->ticks += tick_count;
}

static void add_waiter(void *context, JNIEnv *jni, uintptr_t monitor, jobject lock) {
    (void)jni;
    struct round *round = context;
    add_waiting(round, monitor, lock, round->ticks);
}

static void add_virtual_waiter(struct census *census, jobject thread, double weight) {
    struct round *round = census->context;
    jobject lock = lock_parked_on(census->jni, thread);
    if (lock)
        add_waiting(round, 0, lock, round->ticks * weight);
}

/* A virtual thread parks without Unsafe.park, so nothing tells of it. */
static void add_virtual_waiters(struct round *round, int64_t now_ns) {
    bool are_used = virtual_threads_are_used(round->run->jni);
    if (are_used && !census_pace_allows(&pace, now_ns))
        return;
    round->ticks = (double)tick_counter_take(&virtual_ticks, round->run->interval, now_ns);
    if (!are_used || round->ticks == 0)
        return;
    census_take(&(struct census){round->run->jni, VIRTUAL_THREADS_PER_ROUND, add_virtual_waiter, round});
    census_pace_note_end(&pace, now_ns);
}

static void tick(const struct event_run *run, int64_t now_ns) {
    struct round round;
    round.run = run;
    round.count = 0;
    round.ticks = (double)tick_counter_take(&ticks, run->interval, now_ns);
    if (round.ticks == 0)
        return;
    sampling_signals_keep(run->source);
    asked_sample_expire(run->source, now_ns - ANSWER_PATIENCE_NS);
    waiters_visit(run->jni, add_waiter, &round);
    add_virtual_waiters(&round, now_ns);
    for (int i = 0; i < round.count; i++) {
        sample_owner(run, &round.locks[i]);
        if (round.locks[i].lock)
            (*run->jni)->DeleteGlobalRef(run->jni, round.locks[i].lock);
    }
}

static int64_t tick_interval_ns(const struct event_run *run) {
    return run->interval;
}

static const char *find_obstacle(JNIEnv *jni) {
    const char *obstacle = waiting_thread_prepare();
    return obstacle || !jni ? obstacle : owners_prepare(jni);
}

static int start(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error) {
    int result = sampling_signals_take(run->source, error);
    if (result < 0)
        return result;
    if ((result = lock_hooks_add(run->jni, &waiters_listener, run->name, error)) < 0) {
        sampling_signals_release(run->source);
        return result;
    }
    lock_hooks_append_limits("", notices);
    waiters_begin(run->jni);
    ticks = virtual_ticks = (struct tick_counter){.origin_ns = clock_monotonic_ns()};
    event_describe(info, run->name, "blocking", "nanoseconds", run->interval);
    return 0;
}

static void stop(const struct event_run *run) {
    lock_hooks_remove(run->jni, &waiters_listener);
    waiters_end();
    asked_sample_expire(run->source, INT64_MAX);
    sampling_signals_release(run->source);
}

static void set_interval(const struct event_run *run) {
    (void)run;
    ticks = virtual_ticks = (struct tick_counter){.origin_ns = clock_monotonic_ns()};
}

static void append_notes(const struct event_run *run, struct buffer *notes) {
    lock_hooks_append_limits("Warning: ", notes);
    sampling_signals_append_notes(run->source, notes);
    if (waiters_missed_count())
        buffer_printf(notes, "Warning: %" PRIu64 " waits are missing, because too many threads were waiting at once.\n",
                      waiters_missed_count());
}

const struct event_source holder_source = {.needs_jvmti = true,
                                           .tick_interval_ns = tick_interval_ns,
                                           .samples_in_tick = true,
                                           .find_obstacle = find_obstacle,
                                           .start = start,
                                           .stop = stop,
                                           .set_interval = set_interval,
                                           .tick = tick,
                                           .append_notes = append_notes};
