/* Time spent waiting for monitors and for java.util.concurrent locks. A wait is sampled when it ends. */
#include "base/clock.h"
#include "events/call_site.h"
#include "events/chance.h"
#include "events/class_name.h"
#include "events/event_source.h"
#include "events/lock/lock_hooks.h"
#include "events/lock/wait_starts.h"
#include "jvm/jvm.h"

#define STOPPED INT64_MAX

static _Atomic int64_t started_ns = STOPPED, interval_ns;

static bool choose_wait(int64_t begin_ns, struct raw_sample *sample) {
    *sample = (struct raw_sample){.source = EVENT_LOCK};
    return begin_ns >= started_ns && chance_takes_wait(begin_ns, interval_ns, sample);
}

static void record_wait(const struct raw_sample *sample, jclass lock_class) {
    char name[CLASS_NAME_SIZE];
    class_name_of(lock_class, name);
    if (!recorder_enter())
        return;
    if (started_ns != STOPPED) {
        struct walk *walk = call_site_walk((struct walk_start){0});
        recorder_push(walk, sample, &(struct sample_leaf){.class_name = name});
        recorder_finish(walk);
    }
    recorder_leave();
}

static void on_monitor_contended(JNIEnv *jni, jobject thread) {
    wait_starts_put(jni, thread, clock_monotonic_ns());
}

static void on_monitor_entered(JNIEnv *jni, jobject thread, jobject monitor) {
    struct raw_sample sample;
    if (choose_wait(wait_starts_take(jni, thread), &sample))
        record_wait(&sample, (*jni)->GetObjectClass(jni, monitor));
}

static void after_park(JNIEnv *jni, int64_t begin_ns) {
    struct raw_sample sample;
    jthread thread;
    if (!choose_wait(begin_ns, &sample) || (*jni)->ExceptionCheck(jni) || !(thread = jvm_current_thread(jni)))
        return;
    jobject lock = lock_parked_on(jni, thread);
    if (lock)
        record_wait(&sample, (*jni)->GetObjectClass(jni, lock));
}

static const struct wait_listener listener = {on_monitor_contended, on_monitor_entered, NULL, after_park};

static void set_interval(const struct event_run *run) {
    interval_ns = run->interval;
}

static int start(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error) {
    set_interval(run);
    event_describe(info, "lock", "delay", "nanoseconds", interval_ns);
    event_describe_values(info, "contentions", "delay");
    started_ns = clock_monotonic_ns();
    int result = lock_hooks_add(run->jni, &listener, run->name, error);
    if (result == 0)
        lock_hooks_append_limits("", notices);
    return result;
}

static void stop(const struct event_run *run) {
    started_ns = STOPPED;
    lock_hooks_remove(run->jni, &listener);
    wait_starts_clear();
}

static void append_notes(const struct event_run *run, struct buffer *notes) {
    (void)run;
    lock_hooks_append_limits("Warning: ", notes);
}

const struct event_source lock_source = {.needs_jvmti = true,
                                         .start = start,
                                         .stop = stop,
                                         .set_interval = set_interval,
                                         .chance = chance_of_wait,
                                         .append_notes = append_notes};
