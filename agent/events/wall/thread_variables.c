#include "events/wall/thread_variables.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "sigsafe/guard/guard.h"
#include "sigsafe/record/own_name.h"
#include "sigsafe/record/recorder.h"
#include "sigsafe/record/task_labels.h"

struct query {
    int32_t tid;
    struct thread_variables found;
};

/* glibc keeps them at fixed distances from the thread's list of robust mutexes, which the kernel knows. */
static struct thread_variables from_robust_list;

static uintptr_t robust_list_of(int32_t tid) {
    uintptr_t head = 0;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
}

/* The values of the first 32 keys are in the thread's descriptor, and HotSpot's is among the first. */
static bool prepare_for_glibc(uintptr_t descriptor, uintptr_t java_thread) {
    enum { DESCRIPTOR_BYTES = 2048 };
    uintptr_t list = robust_list_of(recorder_tid());
    for (uintptr_t at = descriptor, word; list && at < descriptor + DESCRIPTOR_BYTES; at += WORD) {
        if (guard_read_word(at, &word) && word == java_thread) {
            from_robust_list = (struct thread_variables){at - list, (uintptr_t)&task_labels_platform_task - list,
                                                         (uintptr_t)&own_name - list};
            return true;
        }
    }
    return false;
}

static void read_for_glibc(void *context) {
    struct query *query = context;
    uintptr_t list = robust_list_of(query->tid);
    if (list)
        query->found = (struct thread_variables){peek_word(list + from_robust_list.java_thread),
                                                 peek_word(list + from_robust_list.platform_task),
                                                 peek_word(list + from_robust_list.own_name)};
}

/* musl links its descriptors in a ring. Each begins with its own address, and points to the values of the keys and to a
 * table of each library's variables. These are offsets, found by what the current thread has there. */
static struct { uintptr_t next, tid, keys, table, library, platform_task, own_name; } musl;

static bool read_guess(uintptr_t address, uintptr_t *out) {
    return guard_can_read(address) && guard_read_word(address, out);
}

static bool holds(uintptr_t address, uintptr_t wanted) {
    uintptr_t word;
    return read_guess(address, &word) && word == wanted;
}

/* The agent's block is the one that begins nearest below its variables. */
static bool find_library_in(uintptr_t table) {
    enum { MAX_LIBRARIES = 1024, MAX_VARIABLE_BYTES = 1024 };
    uintptr_t count, block;
    musl.own_name = MAX_VARIABLE_BYTES;
    for (uintptr_t i = 1; read_guess(table, &count) && count < MAX_LIBRARIES && i <= count; i++) {
        if (read_guess(table + i * WORD, &block) && (uintptr_t)&own_name - block < musl.own_name) {
            musl.library = i * WORD;
            musl.own_name = (uintptr_t)&own_name - block;
            musl.platform_task = (uintptr_t)&task_labels_platform_task - block;
        }
    }
    return musl.own_name < MAX_VARIABLE_BYTES;
}

static bool prepare_for_musl(uintptr_t descriptor, uintptr_t java_thread) {
    enum { DESCRIPTOR_BYTES = 200 };
    /* HotSpot keeps its thread in a variable too, so its key alone could be taken for found in the wrong place. */
    pthread_key_t key;
    if (pthread_key_create(&key, NULL) != 0)
        return false;
    pthread_setspecific(key, &musl);
    for (uintptr_t at = WORD; at < DESCRIPTOR_BYTES; at += WORD) {
        uintptr_t word = peek_word(descriptor + at);
        if (!musl.next && holds(word, word) && holds(word + at - WORD, descriptor))
            musl.next = at;
        if (!musl.tid && (int32_t)word == recorder_tid())
            musl.tid = at;
        if (!musl.keys && holds(word + jvm_layout.thread.key * WORD, java_thread) &&
            holds(word + key * WORD, (uintptr_t)&musl))
            musl.keys = at;
        if (!musl.table && find_library_in(word))
            musl.table = at;
    }
    pthread_key_delete(key);
    return musl.next && musl.tid && musl.keys && musl.table;
}

/* Without musl's lock, so the ring may change on the way, and lead to a thread that has gone. */
static void read_for_musl(void *context) {
    enum { MAX_THREADS = 1 << 16 };
    struct query *query = context;
    uintptr_t own = (uintptr_t)pthread_self(), descriptor = own;
    for (int left = MAX_THREADS; peek_i32(descriptor + musl.tid) != query->tid; left--) {
        descriptor = peek_word(descriptor + musl.next);
        if (descriptor == own || left == 0)
            return;
    }
    uintptr_t block = peek_word(peek_word(descriptor + musl.table) + musl.library);
    query->found =
        (struct thread_variables){peek_word(peek_word(descriptor + musl.keys) + jvm_layout.thread.key * WORD),
                                  peek_word(block + musl.platform_task), peek_word(block + musl.own_name)};
}

bool thread_variables_prepare(void) {
    uintptr_t descriptor = (uintptr_t)pthread_self(),
              java_thread = (uintptr_t)pthread_getspecific(jvm_layout.thread.key);
    return java_thread && (IS_MUSL ? prepare_for_musl : prepare_for_glibc)(descriptor, java_thread);
}

struct thread_variables thread_variables_read(int32_t tid) {
    struct query query = {.tid = tid};
    guard_run(IS_MUSL ? read_for_musl : read_for_glibc, &query);
    return query.found;
}
