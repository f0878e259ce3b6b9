#include "session/sampling/sampler.h"

#include <errno.h>
#include <utlist.h>

#include "base/clock.h"
#include "jvm/jvm.h"
#include "jvm/method_ids.h"
#include "jvm/threads.h"
#include "jvm/virtual_threads.h"
#include "native/modules.h"
#include "session/sampling/recorder_memory.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/record/recorder.h"

/* Soon enough to name methods before their classes are unloaded. */
#define SHORTEST_DRAIN_NS (20 * MILLISECOND_NS)
#define LONGEST_DRAIN_NS (100 * MILLISECOND_NS)
enum { SAMPLES_PER_DRAIN = 100 };

static struct sampler_client *clients;
static uint64_t modules_version;
static bool makes_method_ids;
static int64_t ticked_ns, samples_since_tick;

// NOLINTBEGIN(bugprone-macro-parentheses): `stream` is declared here
#define FOR_EACH_STREAM(stream)                                                                                        \
    for (const struct sampler_client *owner = clients; owner; owner = owner->next)                                     \
        for (struct stream *stream = owner->streams; stream < owner->streams + EVENT_KIND_COUNT; stream++)
// NOLINTEND(bugprone-macro-parentheses)

static void offer(JNIEnv *jni, const struct raw_sample *raw) {
    enum event_kind kind = source_kind(raw->source);
    for (struct sampler_client *client = clients; client; client = client->next) {
        window_follow(&client->window, raw->source);
        if (!client->window.is_closed && stream_takes(&client->streams[kind], raw->source) &&
            (!raw->selections || raw->selections & client->streams[kind].subscription.selection))
            stream_add(&client->streams[kind], jni, raw);
    }
    if (event_token_keeper_for(kind))
        event_token_keeper_for(kind)->release(jni, raw->token);
}

static void offer_lost(uint32_t source, int64_t now_ns) {
    int64_t values[RAW_VALUE_COUNT], any = 0;
    for (int i = 0; i < RAW_VALUE_COUNT; i++)
        any |= values[i] = recorder.lost[source][i] ? atomic_exchange(&recorder.lost[source][i], 0) : 0;
    for (const struct sampler_client *client = clients; client && any; client = client->next)
        if (!client->window.is_closed && stream_takes(&client->streams[source_kind(source)], source))
            stream_add_lost(&client->streams[source_kind(source)], values, now_ns);
}

void sampler_drain(JNIEnv *jni) {
    if (!clients)
        return;
    guard_install();
    uint64_t version = modules_refresh();
    FOR_EACH_STREAM(stream) {
        if (stream->profile && version != modules_version)
            stack_namer_forget(stream->namer);
    }
    modules_version = version;
    int64_t now_ns = clock_monotonic_ns();
    for (uint32_t source = 0; source < SOURCE_COUNT; source++)
        offer_lost(source, now_ns);
    /* Only what is there now, so that busy writers cannot keep us here. */
    uint64_t end = recorder.ring.written;
    for (const struct raw_sample *raw; recorder.ring.read < end && (raw = ring_peek(&recorder.ring));) {
        offer(jni, raw);
        samples_since_tick++;
        ring_release(&recorder.ring);
    }
    ring_rewind(&recorder.ring);
    recorder.wake_is_sent = false;
}

void sampler_flush(JNIEnv *jni) {
    /* Other events may keep the ring too full for ever. */
    int64_t end_ns = clock_monotonic_ns() + SECOND_NS;
    while (clients && sources_flush() && clock_monotonic_ns() < end_ns)
        sampler_drain(jni);
    sampler_drain(jni);
}

/* A wake costs as much as several samples, so where samples are few it comes seldom. */
static int64_t choose_drain_ns(int64_t now_ns) {
    int64_t drain_ns = samples_since_tick ? (now_ns - ticked_ns) / samples_since_tick * SAMPLES_PER_DRAIN : INT64_MAX;
    ticked_ns = now_ns;
    samples_since_tick = 0;
    return drain_ns < SHORTEST_DRAIN_NS || stack_namer_has_missed_a_name() ? SHORTEST_DRAIN_NS
           : drain_ns < LONGEST_DRAIN_NS                                   ? drain_ns
                                                                           : LONGEST_DRAIN_NS;
}

int64_t sampler_tick(JNIEnv *jni) {
    if (!clients)
        return -1;
    sampler_drain(jni);
    int64_t now_ns = clock_monotonic_ns();
    threads_tick(jni, now_ns);
    method_ids_tick(jni);
    sources_tick(jni, now_ns);
    return sources_choose_wait_ns(jni, choose_drain_ns(now_ns));
}

static const struct sampling_options *find_named_walker(void) {
    for (const struct sampler_client *client = clients; client; client = client->next)
        if (client->sampling->names_walker)
            return client->sampling;
    return NULL;
}

static enum walker choose_walker(JNIEnv *jni) {
    const struct sampling_options *naming = find_named_walker();
    if (!jni && !jvm_layout.can[JVM_METHOD_OF_ID]) /* only JVMTI could name the other walker's frames */
        return WALKER_VM;
    /* AsyncGetCallTrace needs JVMTI, which slows virtual threads down until the JVM exits. */
    return naming                                           ? naming->walker
           : clients->next || virtual_threads_are_used(jni) ? WALKER_VM
                                                            : clients->sampling->walker;
}

static void follow_clients(JNIEnv *jni) {
    static const enum walk_mode modes[] = {
        [WALKER_AGCT] = WALK_AGCT_FIRST, [WALKER_VM] = WALK_VM, [WALKER_COMPARE] = WALK_COMPARE};
    int64_t depth = 1;
    for (const struct sampler_client *client = clients; client; client = client->next)
        depth = client->sampling->max_depth > depth ? client->sampling->max_depth : depth;
    enum walker walker = clients ? choose_walker(jni) : WALKER_VM;
    struct error ignored; /* without ids, AsyncGetCallTrace's answers are not used */
    bool needs_ids =
        clients && jni && (walker != WALKER_VM || !jvm_layout.can[JVM_FRAMES]) && jvm_open_jvmti(&ignored) == 0;
    if (needs_ids && !makes_method_ids)
        method_ids_start(jni);
    recorder.max_depth = (uint32_t)depth;
    recorder.mode = modes[walker];
    if (!needs_ids && makes_method_ids)
        method_ids_stop(jni);
    makes_method_ids = needs_ids;
}

int sampler_join(struct sampler_client *client, JNIEnv *jni, int wake_fd, struct error *error) {
    const struct sampling_options *naming = find_named_walker();
    if (naming && client->sampling->names_walker && naming->walker != client->sampling->walker)
        return error_set(error, EBUSY,
                         "the profile of %s has named --walker %s, and profiles share their walker; name the same or "
                         "none (-a names vm)",
                         sampling_owner(naming), walker_names[naming->walker]);
    bool is_first = !clients;
    if (is_first) {
        int result = recorder_memory_open(client->sampling, wake_fd, error);
        if (result < 0)
            return result;
        modules_refresh();
        guard_install();
    }
    LL_PREPEND(clients, client);
    follow_clients(jni);
    if (is_first) {
        ticked_ns = clock_monotonic_ns();
        threads_start(jni);
    }
    return 0;
}

void sampler_leave(struct sampler_client *client, JNIEnv *jni) {
    bool is_last = clients == client && !client->next;
    if (is_last)
        recorder.is_open = false;
    if (is_last && !jvm.is_dying)
        recorder_await_idle();
    if (!jvm.is_dying)
        sampler_drain(jni);
    LL_DELETE(clients, client);
    if (jvm.is_dying)
        return;
    if (is_last)
        recorder_memory_close();
    follow_clients(jni);
    if (is_last)
        threads_stop(jni);
}
