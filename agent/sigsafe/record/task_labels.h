/* task_labels.h: the labels that Java code has put on a thread or a virtual thread.
 *
 * While a task has labels it owns a slot of one table, and writes their text there itself (java/src/cprof/Labels.java,
 * which shares this layout). A sample copies that text. Nothing is interned, so values that never repeat, such as trace
 * ids, use nothing up; and the table is there whether or not a profile runs. */
#ifndef CPROF_SIGSAFE_RECORD_TASK_LABELS_H
#define CPROF_SIGSAFE_RECORD_TASK_LABELS_H
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "sigsafe/guard/memory.h"

enum {
    TASK_LABELS_VERSION = 1,
    TASK_LABEL_BUCKETS = 4096,
    TASK_LABEL_WAYS = 8,
    TASK_LABEL_SLOTS = TASK_LABEL_BUCKETS * TASK_LABEL_WAYS,
    TASK_LABEL_BYTES = 504,
    TASK_LABEL_STAMP_BYTES = 4,
};

/* The key of the label that cprof.Traces sets. Its value is a trace's id and a span's, without a gap. */
#define TASK_LABEL_OF_TRACE "cprof::trace"

/* Each label is a stamp, its key and its value, both ending in NUL; the outermost comes first. An empty key stands for
 * labels that did not fit. */
struct task_label_slot {
    _Atomic uint32_t size;
    uint32_t last_stamp;
    char text[TASK_LABEL_BYTES];
};

/* A task is a virtual thread's id, or a negative number that is given to one platform thread and never again. */
struct task_label_table {
    _Atomic int64_t owners[TASK_LABEL_BUCKETS][TASK_LABEL_WAYS];
    struct task_label_slot slots[TASK_LABEL_WAYS][TASK_LABEL_BUCKETS]; /* by way, so that few pages are touched */
    _Atomic uint32_t is_traced; /* for some key; an older agent's table ends before it */
    uint32_t frees_at_exit;     /* a platform thread's slot, so Java code may keep that while it has no labels */
};

struct task_labels {
    struct task_label_table *_Atomic table; /* NULL until Java code asks for it; then there for good */
    _Atomic bool has_virtual_tasks;         /* set after the offsets */
    _Atomic bool is_traced;
    /* Offsets, in a JavaThread and in a java.lang.VirtualThread. */
    int32_t platform_handle, mounted_handle;
    int32_t id_field, carrier_field, eetop_field;
};
extern struct task_labels task_labels;
extern EAGER_THREAD_LOCAL int64_t task_labels_platform_task;

/* The slot that this virtual thread owns, or with 0 the current platform thread; it takes one if it has none. Returns
 * way * TASK_LABEL_BUCKETS + bucket, or -1 if the bucket is full. The owner frees it by storing 0 in `owners`. */
int32_t task_labels_claim(int64_t virtual_id);
/* Frees the slot of the current platform thread, if it has one. */
void task_labels_free_own(void);

struct task_label_text {
    const char *bytes;
    uint32_t size;
};

/* The id of the virtual thread that is mounted on a thread, or 0. That thread is the current one or is not running.
 * java_thread may be 0. */
int64_t task_labels_mounted_id(uintptr_t java_thread);
/* The labels of a task, on the same terms. */
struct task_label_text task_labels_find(int64_t task);
/* The key of the label at that offset in a slot, for its owner. */
const char *task_labels_key_at(int32_t slot, int32_t offset);
void task_labels_set_traced(bool is_traced);

#endif
