/* A running thread gets a signal, and takes its own sample. One that waits is never disturbed: its stack is read from
 * outside once, and earns every tick until its CPU clock moves.
 *
 * Reading that clock and recording a sample take a microsecond, and memory in every slice of time, which is too much
 * for thousands of threads. So those that have long been idle take turns, and get their time in one piece; between
 * turns, a round only compares a few words that show most movements at once. */
#include "events/wall/wall_rounds.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "events/made_sample.h"
#include "events/wall/waiting_thread.h"
#include "jvm/threads.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/handlers/wall_signal.h"
#include "sigsafe/record/recorder.h"

enum { FEW_THREADS = 128, TURNS_PER_ROUND = 64, PREFETCH_DISTANCE = 16, RING_PATIENCE_MS = 100 };
/* A thread that has moved is checked in every round for this long. */
#define LIVELY_NS (10 * SECOND_NS)

struct wall_thread {
    struct waiting_thread waiting;
    int64_t seen_tick, credited_tick; /* 0 until its first round */
    int64_t unborn_tick;              /* the last before it began */
    int64_t lively_until_tick;
    bool shows_movement;
};

/* By the index of wall_signal.tids. The watcher only takes free indexes and marks ended ones; the rounds free them. */
static struct wall_thread *threads;
static _Atomic uint32_t index_count;
static int32_t agent_tid;
static int64_t origin_ns, last_tick;
static int64_t round_tick; /* 0 between rounds */
static uint32_t next_turn;
static _Atomic uint64_t unsampled_threads;
static _Atomic int64_t longest_turn_ticks;

static void *on_thread_start(const struct thread_watcher *self, int32_t tid) {
    (void)self;
    if (tid == agent_tid)
        return NULL;
    uint32_t index = 0;
    while (index < WALL_MAX_THREADS && wall_signal.tids[index] != 0)
        index++;
    if (index == WALL_MAX_THREADS) {
        unsampled_threads++;
        return NULL;
    }
    threads[index].unborn_tick = (clock_monotonic_ns() - origin_ns) / wall_signal.interval_ns;
    wall_signal.tids[index] = tid;
    if (index >= index_count)
        index_count = index + 1;
    return &wall_signal.tids[index];
}

static void on_thread_end(int32_t tid, void *kept) {
    *(_Atomic int32_t *)kept = -tid;
}

static const struct thread_watcher watcher = {on_thread_start, on_thread_end};

static struct raw_sample sample_of(int64_t ticks) {
    return (struct raw_sample){.source = wall_signal.source, .values = {ticks, ticks * wall_signal.interval_ns}};
}

/* Records a waiting thread's time up to this tick, in the middle of the span. The tick of this round alone gets the
 * time at which the thread was seen, which tells in which traced call it was. */
static void credit(struct wall_thread *thread, int64_t tick) {
    struct raw_sample *sample = thread->waiting.sample;
    int64_t ticks = tick - thread->credited_tick;
    thread->credited_tick = tick;
    if (!sample || ticks <= 0)
        return;
    sample->source = wall_signal.source;
    sample->values[0] = ticks;
    sample->values[1] = ticks * wall_signal.interval_ns;
    sample->time_ns = ticks == 1 && tick == round_tick
                          ? clock_monotonic_ns()
                          : origin_ns + tick * wall_signal.interval_ns - sample->values[1] / 2;
    sample->still_ns = sample->time_ns - (origin_ns + thread->seen_tick * wall_signal.interval_ns);
    recorder_push_record(sample);
}

/* Unlike a handler, the sampler can wait for the reader; the first round over many deep stacks needs that. */
static void await_room(int *patience_ms) {
    for (; *patience_ms > 0 && made_sample_is_ring_crowded(); --*patience_ms)
        clock_sleep_ns(MILLISECOND_NS);
}

static void ask_for_sample(uint32_t index, int32_t tid, int64_t ticks) {
    siginfo_t info = {.si_signo = SAMPLE_SIGNAL, .si_code = SI_QUEUE};
    info.si_pid = getpid();
    info.si_value.sival_ptr = (void *)(WALL_TAG + index);
    wall_signal.owed_ticks[index] += (int32_t)ticks;
    syscall(SYS_rt_tgsigqueueinfo, info.si_pid, tid, SAMPLE_SIGNAL, &info);
}

static void visit(uint32_t index, int32_t tid, int64_t tick) {
    struct wall_thread *thread = &threads[index];
    /* Movement alone is no proof: the JVM's collector completes the last Java frame of threads that have not run. */
    bool has_run = !thread->waiting.sample || waiting_thread_has_run(tid, &thread->waiting);
    if (!has_run && !thread->shows_movement) {
        credit(thread, tick);
        return;
    }
    /* A late round stands for all the ticks that it missed, but not for those before the thread began. */
    int64_t since_tick = thread->unborn_tick > last_tick ? thread->unborn_tick : last_tick;
    if (since_tick >= tick)
        return;
    credit(thread, since_tick);
    enum thread_observation sighting = waiting_thread_look(tid, &thread->waiting);
    if (has_run && thread->seen_tick)
        thread->lively_until_tick = tick + LIVELY_NS / wall_signal.interval_ns;
    thread->seen_tick = tick;
    thread->shows_movement = false;
    credit(thread, tick);
    if (sighting == SEEN_RUNNING)
        ask_for_sample(index, tid, tick - since_tick);
}

static void retire(uint32_t index) {
    credit(&threads[index], last_tick);
    waiting_thread_release(&threads[index].waiting);
    threads[index] = (struct wall_thread){0};
    /* The thread blocked the signal, or did not get a CPU in time. */
    struct raw_sample unanswered = sample_of(atomic_exchange(&wall_signal.owed_ticks[index], 0));
    recorder_count_as_lost(&unanswered);
    wall_signal.tids[index] = 0;
}

struct scan {
    volatile uint32_t index;
    uint32_t count;
};

static void scan_signs(void *context) {
    struct scan *scan = context;
    for (uint32_t index = scan->index; index < scan->count; scan->index = ++index) {
        if (index + PREFETCH_DISTANCE < scan->count)
            __builtin_prefetch(threads[index + PREFETCH_DISTANCE].waiting.probe_address);
        threads[index].shows_movement = waiting_thread_shows_movement(&threads[index].waiting);
    }
}

/* A probe faults once its thread has ended and the memory has gone. */
static void look_for_movement(uint32_t count) {
    for (struct scan scan = {0, count}; !guard_run(scan_signs, &scan); scan.index++)
        threads[scan.index].shows_movement = true;
}

void wall_rounds_make(int64_t tick) {
    int32_t sampler_tid = recorder_tid();
    uint32_t count = index_count, first = next_turn, turns_left = count <= FEW_THREADS ? count : TURNS_PER_ROUND;
    int patience_ms = RING_PATIENCE_MS;
    round_tick = tick;
    look_for_movement(count);
    for (uint32_t step = 0, index = first; step < count; step++, index = index + 1 < count ? index + 1 : 0) {
        int32_t tid = wall_signal.tids[index];
        const struct wall_thread *thread = &threads[index];
        if (tid < 0)
            retire(index);
        if (tid <= 0 || tid == sampler_tid)
            continue;
        if (thread->waiting.sample && !thread->shows_movement && tick > thread->lively_until_tick) {
            if (turns_left == 0)
                continue;
            turns_left--;
            next_turn = index + 1 < count ? index + 1 : 0;
            if (thread->credited_tick < last_tick && tick - thread->credited_tick > longest_turn_ticks)
                longest_turn_ticks = tick - thread->credited_tick;
        }
        await_room(&patience_ms);
        visit(index, tid, tick);
    }
    last_tick = tick;
    round_tick = 0;
}

bool wall_rounds_flush(void) {
    for (uint32_t index = 0; index < index_count; index++) {
        if (made_sample_is_ring_crowded())
            return true;
        credit(&threads[index], last_tick);
    }
    return false;
}

int wall_rounds_begin(int64_t new_origin_ns) {
    if (!(threads = calloc(WALL_MAX_THREADS, sizeof *threads)))
        return -ENOMEM;
    origin_ns = new_origin_ns;
    agent_tid = recorder_tid();
    last_tick = next_turn = 0;
    longest_turn_ticks = 0;
    unsampled_threads = 0;
    index_count = 0;
    threads_watch(&watcher);
    /* Those that were there already count from the origin, however long it took to list them. */
    for (uint32_t index = 0; index < index_count; index++)
        threads[index].unborn_tick = 0;
    return 0;
}

void wall_rounds_end(void) {
    threads_unwatch(&watcher);
    for (uint32_t index = 0; index < index_count; index++)
        retire(index);
    free(threads);
    threads = NULL;
}

struct wall_tally wall_rounds_tally(void) {
    return (struct wall_tally){unsampled_threads, longest_turn_ticks * wall_signal.interval_ns};
}
