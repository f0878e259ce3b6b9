/* Allocations on the Java heap, from HotSpot's own sampler. A live sample's token is a weak reference.
 *
 * Before JDK 25 that sampler miscounts by up to its interval whenever an object does not fit the thread's TLAB
 * (JDK-8356372), which at 512k shifts a fifth of the bytes from large objects to small ones. So it runs at a short
 * interval, and we keep as many of its samples as the user's interval would have given. One that is not kept needs no
 * walk. */
#include <errno.h>

#include "events/alloc/jdk11_sampler.h"
#include "events/allocations.h"
#include "events/chance.h"
#include "events/class_name.h"
#include "jvm/jvm.h"
#include "jvm/threads.h"
#include "sigsafe/record/recorder.h"

enum { FIRST_JDK = 11, LAST_FAULTY_JDK = 12, FIRST_EXACT_JDK = 25 };
enum { HOTSPOT_USUAL_INTERVAL = 512 << 10, HOTSPOT_LONGEST_INTERVAL = 32 << 10 };

static const jvmtiCapabilities capability = {.can_generate_sampled_object_alloc_events = 1};
static struct allocations heap = {.all_kind = EVENT_ALLOC, .live_kind = EVENT_LIVE_HEAP};
static _Atomic int32_t hotspot_interval = HOTSPOT_USUAL_INTERVAL;
/* A thread draws the distance to its next sample when it is born and at each sample, so a new interval reaches it only
 * then. This is the interval of its last draw; 0 if we saw none. */
static EAGER_THREAD_LOCAL int32_t drawn_interval;

static void *note_first_draw(const struct thread_watcher *self, int32_t tid) {
    (void)self;
    if (tid == recorder_tid() && !drawn_interval)
        drawn_interval = hotspot_interval;
    return NULL;
}

static const struct thread_watcher watcher = {.started = note_first_draw};

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class,
                                  jlong size) {
    (void)jvmti, (void)thread;
    int32_t drawn = drawn_interval ? drawn_interval : HOTSPOT_USUAL_INTERVAL;
    double offered =
        jvm.version > LAST_FAULTY_JDK ? chance_of_size(size, drawn) : jdk11_sampler_chance(jni, object, size, drawn);
    drawn_interval = hotspot_interval;
    int64_t interval_bytes = heap.interval_bytes;
    double wanted = interval_bytes ? chance_of_size(size, interval_bytes) : 0;
    if (chance_uniform() * offered >= wanted)
        return;

    char name[CLASS_NAME_SIZE];
    class_name_of(class, name);
    jweak reference = heap.wants_live ? (*jni)->NewWeakGlobalRef(jni, object) : NULL;
    struct allocation allocation = {size, wanted < offered ? wanted : offered, name, (uintptr_t)reference};
    if (!allocations_record(&heap, (struct walk_start){0}, &allocation) && reference)
        (*jni)->DeleteWeakGlobalRef(jni, reference);
}

static void set_hotspot_interval(int32_t bytes) {
    (*jvm.jvmti)->SetHeapSamplingInterval(jvm.jvmti, bytes);
    hotspot_interval = bytes;
}

static void follow_interval(int64_t interval_bytes) {
    int32_t longest = jvm.version <= LAST_FAULTY_JDK  ? HOTSPOT_LONGEST_INTERVAL / 2
                      : jvm.version < FIRST_EXACT_JDK ? HOTSPOT_LONGEST_INTERVAL
                                                      : HOTSPOT_USUAL_INTERVAL;
    set_hotspot_interval(interval_bytes < longest ? (int32_t)interval_bytes : longest);
}

static int start_sampler(int64_t interval_bytes, struct error *error) {
    if ((*jvm.jvmti)->AddCapabilities(jvm.jvmti, &capability) != JVMTI_ERROR_NONE)
        return error_set(error, EBUSY,
                         "alloc is not available: another agent holds the JVM's one allocation sampler "
                         "(can_generate_sampled_object_alloc_events); stop that agent first");
    jvm.callbacks.SampledObjectAlloc = on_allocation;
    if (jvm.version <= LAST_FAULTY_JDK)
        jdk11_sampler_prepare();
    threads_watch(&watcher);
    follow_interval(interval_bytes);
    jvm_listen(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true);
    return 0;
}

static int start(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error) {
    (void)notices;
    int result = heap.interval_bytes ? 0 : start_sampler(run->interval, error);
    if (result < 0)
        return result;
    allocations_start(&heap, run, info);
    follow_interval(heap.interval_bytes);
    return 0;
}

static void set_interval(const struct event_run *run) {
    allocations_set_interval(&heap, run);
    follow_interval(heap.interval_bytes);
}

static void stop(const struct event_run *run) {
    allocations_stop(&heap, run);
    if (heap.interval_bytes) {
        follow_interval(heap.interval_bytes);
        return;
    }
    jvm_listen(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
    set_hotspot_interval(HOTSPOT_USUAL_INTERVAL);
    threads_unwatch(&watcher);
    (*jvm.jvmti)->RelinquishCapabilities(jvm.jvmti, &capability);
}

static void append_notes(const struct event_run *run, struct buffer *notes) {
    if (run->kind == EVENT_LIVE_HEAP)
        buffer_append_text(notes, "Objects count as live until a garbage collection frees them; none was forced.\n");
}

static bool is_live(JNIEnv *jni, uint64_t token) {
    /* A weak reference is the address of a slot that the collector clears, with a tag in its low bits. */
    return jvm.is_dying ? peek_word(token & ~(WORD - 1)) != 0 : !(*jni)->IsSameObject(jni, (jweak)token, NULL);
}

static uint64_t copy(JNIEnv *jni, uint64_t token) {
    return jvm.is_dying ? token : (uintptr_t)(*jni)->NewWeakGlobalRef(jni, (jweak)token);
}

static void release(JNIEnv *jni, uint64_t token) {
    if (!jvm.is_dying)
        (*jni)->DeleteWeakGlobalRef(jni, (jweak)token);
}

const struct event_source alloc_source = {.needs_jvmti = true,
                                          .start = start,
                                          .stop = stop,
                                          .set_interval = set_interval,
                                          .chance = chance_of_size,
                                          .append_notes = append_notes,
                                          .oldest_jdk = FIRST_JDK};
const struct token_keeper alloc_tokens = {is_live, copy, release};
