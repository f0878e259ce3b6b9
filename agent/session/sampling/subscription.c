#include "session/sampling/subscription.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "events/chance.h"
#include "jvm/jvm.h"
#include "sigsafe/record/recorder.h"

_Static_assert((int)SOURCE_COUNT <= (int)RECORDER_MAX_SOURCES, "the recorder counts losses for each");

static struct source {
    struct subscription *subscriptions;
    char name[PROFILE_NAME_SIZE];
    int64_t interval;
    bool all_user, is_running, began_with_server;
    struct profile_info info;
    struct buffer notices;
} sources[SOURCE_COUNT];

enum event_kind source_kind(uint32_t source) {
    return source < FIRST_CPU_SOURCE ? (enum event_kind)source : EVENT_CPU;
}

static const struct event_source *type_of(uint32_t source) {
    return event_source_for(source_kind(source));
}

/* Without subscriptions, which a dying JVM may have freed. */
static struct event_run run_of(uint32_t id, JNIEnv *jni) {
    static int no_server = -1;
    const struct source *source = &sources[id];
    return (struct event_run){source_kind(id), id, source->name, source->interval, source->all_user,
                              &no_server,      0,  jni};
}

static struct event_run run_as_wanted(uint32_t id, JNIEnv *jni) {
    struct event_run run = run_of(id, jni);
    for (const struct subscription *next = sources[id].subscriptions; next; next = next->next) {
        if (next == sources[id].subscriptions || next->interval < run.interval)
            run.interval = next->interval;
        if (run.kind == EVENT_CPU && *next->event_server >= 0)
            run.event_server = next->event_server;
    }
    return run;
}

/* Brings a source in line with its subscriptions. A launcher that offers perf events is worth a new start. */
static int adjust(uint32_t id, JNIEnv *jni, struct error *error) {
    struct source *source = &sources[id];
    const struct event_source *type = type_of(id);
    struct event_run run = run_as_wanted(id, jni);
    bool has_server = *run.event_server >= 0, has_interval = run.interval == source->interval;
    source->interval = run.interval;
    if (source->is_running && source->subscriptions && (!has_server || source->began_with_server) &&
        (has_interval || type->set_interval)) {
        if (!has_interval)
            type->set_interval(&run);
        return 0;
    }
    if (source->is_running)
        type->stop(&run);
    buffer_release(&source->notices);
    int result = source->subscriptions ? type->start(&run, &source->info, &source->notices, error) : 0;
    source->is_running = source->subscriptions && result == 0;
    source->began_with_server = has_server;
    return result;
}

/* Returns EVENT_CPU itself if all the ids for that kind are in use. */
static uint32_t find_source(const struct subscription *wanted, const char *event) {
    uint32_t found = wanted->kind;
    for (uint32_t id = FIRST_CPU_SOURCE; id < SOURCE_COUNT && wanted->kind == EVENT_CPU; id++) {
        if (!sources[id].subscriptions)
            found = id;
        else if (strcmp(sources[id].name, event) == 0 && sources[id].all_user == wanted->all_user)
            return id;
    }
    if (found != EVENT_CPU && !sources[found].subscriptions) {
        snprintf(sources[found].name, sizeof sources[found].name, "%s", event);
        sources[found].all_user = wanted->all_user;
    }
    return found;
}

static void cancel(struct subscription *subscription, JNIEnv *jni) {
    struct event_run run = run_of(subscription->source, jni);
    if ((run.selection = subscription->selection))
        type_of(run.source)->deselect(&run);
    LL_DELETE(sources[subscription->source].subscriptions, subscription);
    struct error noted_later;
    adjust(subscription->source, jni, &noted_later);
}

int subscription_begin(struct subscription *subscription, const char *event, JNIEnv *jni, struct profile_info *info,
                       struct buffer *notices, struct error *error) {
    const struct event_source *type = event_source_for(subscription->kind);
    int result = event_source_check_jvm(subscription->kind, event, jni, error);
    if (result == 0 && type->check)
        result = type->check(event, &subscription->interval, error);
    if (result == 0 && type->needs_jvmti)
        result = jvm_open_jvmti(error);
    if (result < 0)
        return result;
    subscription->source = find_source(subscription, event);
    if (subscription->source == EVENT_CPU)
        return error_set(error, EBUSY, "%d different perf events are in use already, which is the limit", MAX_PROFILES);
    struct source *source = &sources[subscription->source];
    LL_PREPEND(source->subscriptions, subscription);
    subscription->selection = 0;
    result = adjust(subscription->source, jni, error);
    struct event_run run = run_of(subscription->source, jni);
    if (result == 0 && type->select)
        result = type->select(&run, subscription->patterns, &subscription->selection,
                              subscription->expects_classes ? NULL : notices, error);
    if (result < 0) {
        cancel(subscription, jni);
        return result;
    }
    *info = source->info;
    info->period = subscription->interval;
    buffer_append_text(notices, buffer_text(&source->notices));
    return subscription->next != NULL;
}

void subscription_append_notes(const struct subscription *subscription, struct buffer *notes) {
    const struct source *source = &sources[subscription->source];
    struct event_run run = run_of(subscription->source, NULL);
    run.selection = subscription->selection;
    if (type_of(run.source)->append_notes)
        type_of(run.source)->append_notes(&run, notes);
    if (source->subscriptions && !source->is_running)
        buffer_append_text(notes, "Warning: sampling ended early: it could not be started again after another profile "
                                  "had changed its interval.\n");
}

/* A source that starts again forgets its tallies, and one that stops completes them. */
bool subscription_end(struct subscription *subscription, JNIEnv *jni, struct buffer *notes) {
    bool is_shared = sources[subscription->source].subscriptions != subscription || subscription->next;
    bool has_notes_now = is_shared || subscription->selection;
    if (has_notes_now)
        subscription_append_notes(subscription, notes);
    cancel(subscription, jni);
    if (!has_notes_now)
        subscription_append_notes(subscription, notes);
    return is_shared;
}

void sources_tick(JNIEnv *jni, int64_t now_ns) {
    for (uint32_t id = 0; id < SOURCE_COUNT; id++) {
        if (sources[id].is_running && type_of(id)->tick) {
            struct event_run run = run_as_wanted(id, jni);
            type_of(id)->tick(&run, now_ns);
        }
    }
}

bool sources_flush(void) {
    bool has_more = false;
    for (uint32_t id = 0; id < SOURCE_COUNT; id++)
        has_more |= sources[id].is_running && type_of(id)->flush && type_of(id)->flush();
    return has_more;
}

int64_t sources_choose_wait_ns(JNIEnv *jni, int64_t drain_ns) {
    int64_t shortest_ns = drain_ns;
    bool is_random = false;
    for (uint32_t id = 0; id < SOURCE_COUNT; id++) {
        if (!sources[id].is_running || !type_of(id)->tick_interval_ns)
            continue;
        struct event_run run = run_of(id, jni);
        int64_t interval_ns = type_of(id)->tick_interval_ns(&run);
        shortest_ns = interval_ns < shortest_ns ? interval_ns : shortest_ns;
        is_random |= type_of(id)->samples_in_tick && interval_ns < INT64_MAX;
    }
    /* Only where it must be: the longer waits lose more names of unloaded classes than the shorter ones save. */
    return is_random ? (int64_t)((0.5 + chance_uniform()) * (double)shortest_ns) : shortest_ns;
}
