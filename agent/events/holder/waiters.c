#include "events/holder/waiters.h"

#include <stdatomic.h>

#include "jvm/layout.h"
#include "jvm/threads.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/record/recorder.h"

enum { SLOT_BITS = 13, SLOT_COUNT = 1 << SLOT_BITS, PROBED_SLOTS = 64, GROUP_SLOTS = 8 };

/* A key is a negated tid, or the id of a virtual thread; 0 is a free slot. */
static _Atomic int64_t keys[SLOT_COUNT];
/* Of a cache line of keys: whether any has ever been in use. A round reads only those lines. */
static _Atomic bool is_group_used[SLOT_COUNT / GROUP_SLOTS];
static struct slot {
    _Atomic uintptr_t monitor; /* of a virtual thread, which may leave its carrier */
    /* Most parked threads are a pool's idle ones. They are looked at once for each park. */
    _Atomic uint32_t wait_number;
    uint32_t idle_number;
} slots[SLOT_COUNT];
static _Atomic uint64_t missed_count;
/* The tids of those that have been waiting since before the listener. */
static struct buffer early_tids;

static int find(int64_t key, int64_t wanted) {
    int first = (int)(hash_word((uint64_t)key) >> (64 - SLOT_BITS));
    for (int i = first; i < first + PROBED_SLOTS; i++)
        if (keys[i % SLOT_COUNT] == wanted)
            return i % SLOT_COUNT;
    return -1;
}

static void enter(int64_t key, uintptr_t monitor) {
    for (int index; (index = find(key, 0)) >= 0;) {
        if (atomic_compare_exchange_strong(&keys[index], &(int64_t){0}, key)) {
            if (!is_group_used[index / GROUP_SLOTS])
                is_group_used[index / GROUP_SLOTS] = true;
            slots[index].monitor = monitor;
            slots[index].wait_number++;
            return;
        }
    }
    missed_count++;
}

static void leave(int64_t key) {
    int index = find(key, key);
    if (index >= 0) {
        slots[index].monitor = 0;
        keys[index] = 0;
    }
}

static uintptr_t pending_monitor(uintptr_t java_thread) {
    uintptr_t monitor;
    return java_thread && guard_read_word(java_thread + jvm_layout.thread.pending_monitor, &monitor) ? monitor : 0;
}

static void on_monitor_contended(JNIEnv *jni, jobject thread) {
    int64_t id = layout_virtual_thread_id(jni, thread);
    enter(id ? id : -recorder_tid(), id ? pending_monitor((uintptr_t)jni - jvm_layout.thread.jni_env) : 0);
}

static void on_monitor_entered(JNIEnv *jni, jobject thread, jobject monitor) {
    (void)monitor;
    int64_t id = layout_virtual_thread_id(jni, thread);
    leave(id ? id : -recorder_tid());
}

static void on_park(void) {
    enter(-recorder_tid(), 0);
}

static void after_park(JNIEnv *jni, int64_t begin_ns) {
    (void)jni, (void)begin_ns;
    leave(-recorder_tid());
}

const struct wait_listener waiters_listener = {on_monitor_contended, on_monitor_entered, on_park, after_park};

static bool visit_if_waiting(JNIEnv *jni, jobject thread, waiter_visitor *visit, void *context) {
    uintptr_t monitor = thread ? pending_monitor(layout_java_thread(jni, thread)) : 0;
    jobject lock = thread && !monitor ? lock_parked_on(jni, thread) : NULL;
    if (visit && (monitor || lock))
        visit(context, jni, monitor, lock);
    (*jni)->DeleteLocalRef(jni, lock);
    return monitor || lock;
}

static bool visit_tid(JNIEnv *jni, int32_t tid, waiter_visitor *visit, void *context) {
    jobject thread = threads_find_java(jni, tid);
    bool is_waiting = visit_if_waiting(jni, thread, visit, context);
    (*jni)->DeleteLocalRef(jni, thread);
    return is_waiting;
}

static void list_if_waiting(void *unused, JNIEnv *jni, int32_t tid, jobject thread) {
    (void)unused;
    if (visit_if_waiting(jni, thread, NULL, NULL))
        buffer_append(&early_tids, &tid, sizeof tid);
}

void waiters_begin(JNIEnv *jni) {
    missed_count = 0;
    threads_visit_java(jni, list_if_waiting, NULL);
}

void waiters_end(void) {
    buffer_release(&early_tids);
    for (int i = 0; i < SLOT_COUNT; i++)
        if (keys[i])
            keys[i] = 0;
}

static void visit_early_ones(JNIEnv *jni, waiter_visitor *visit, void *context) {
    int32_t *tids = (int32_t *)early_tids.data;
    size_t kept = 0;
    for (size_t i = 0; i < early_tids.size / sizeof *tids; i++)
        if (find(-tids[i], -tids[i]) < 0 && visit_tid(jni, tids[i], visit, context))
            tids[kept++] = tids[i];
    buffer_truncate(&early_tids, kept * sizeof *tids);
}

/* A thread that is about to wait for a monitor does not show it yet, so one look does not make it idle. */
void waiters_visit(JNIEnv *jni, waiter_visitor *visit, void *context) {
    visit_early_ones(jni, visit, context);
    for (int i = 0; i < SLOT_COUNT; i++) {
        bool is_used = atomic_load_explicit(&is_group_used[i / GROUP_SLOTS], memory_order_relaxed);
        int64_t key = is_used ? atomic_load_explicit(&keys[i], memory_order_relaxed) : 0;
        i |= is_used ? 0 : GROUP_SLOTS - 1;
        if (!key)
            continue;
        struct slot *slot = &slots[i];
        uintptr_t monitor = slot->monitor;
        uint32_t number = slot->wait_number;
        if (key > 0 && monitor)
            visit(context, jni, monitor, NULL);
        else if (key < 0 && slot->idle_number != 2 * number + 1 && !visit_tid(jni, (int32_t)-key, visit, context))
            slot->idle_number = 2 * number + (slot->idle_number == 2 * number);
    }
}

uint64_t waiters_missed_count(void) {
    return missed_count;
}
