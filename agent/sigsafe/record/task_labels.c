#include "sigsafe/record/task_labels.h"

#include "sigsafe/guard/guard.h"
#include "sigsafe/hotspot/java_reference.h"

struct task_labels task_labels;
EAGER_THREAD_LOCAL int64_t task_labels_platform_task;

/* Ids come in sequence, but those that live at one time may lie at any stride. */
static int32_t bucket_of(int64_t task) {
    return (int32_t)(hash_word((uint64_t)task) >> 52) % TASK_LABEL_BUCKETS;
}

/* Relaxed: a task finds what it has stored itself, and takes a vacant way by compare-and-swap. */
static int32_t way_of(_Atomic int64_t *owners, int64_t task) {
    for (int32_t way = 0; way < TASK_LABEL_WAYS; way++)
        if (atomic_load_explicit(&owners[way], memory_order_relaxed) == task)
            return way;
    return -1;
}

int32_t task_labels_claim(int64_t virtual_id) {
    static _Atomic int64_t last_platform_task;
    if (!virtual_id && !task_labels_platform_task)
        task_labels_platform_task = --last_platform_task;
    int64_t task = virtual_id ? virtual_id : task_labels_platform_task;
    int32_t bucket = bucket_of(task);
    _Atomic int64_t *owners = task_labels.table->owners[bucket];
    int32_t way = way_of(owners, task);
    for (int32_t vacant; way < 0 && (vacant = way_of(owners, 0)) >= 0;)
        if (atomic_compare_exchange_strong(&owners[vacant], &(int64_t){0}, task))
            way = vacant;
    return way < 0 ? -1 : way * TASK_LABEL_BUCKETS + bucket;
}

void task_labels_free_own(void) {
    int32_t bucket = bucket_of(task_labels_platform_task);
    int32_t way = task_labels_platform_task ? way_of(task_labels.table->owners[bucket], task_labels_platform_task) : -1;
    if (way >= 0) {
        task_labels.table->slots[way][bucket].size = 0;
        task_labels.table->owners[bucket][way] = 0;
    }
}

struct query {
    uintptr_t java_thread;
    int64_t task;
};

/* A collector may be moving these objects. So the id counts only if the virtual thread leads back to this carrier. */
static void read_mounted_task(void *context) {
    struct query *query = context;
    uintptr_t mounted = java_reference_read_wide(peek_word(query->java_thread + task_labels.mounted_handle));
    if (mounted == java_reference_read_wide(peek_word(query->java_thread + task_labels.platform_handle)))
        return;
    int64_t id = (int64_t)peek_word(mounted + task_labels.id_field);
    uintptr_t carrier = java_reference_read(mounted + task_labels.carrier_field);
    if (id > 0 && carrier && peek_word(carrier + task_labels.eetop_field) == query->java_thread)
        query->task = id;
}

int64_t task_labels_mounted_id(uintptr_t java_thread) {
    struct query query = {java_thread, 0};
    if (java_thread && task_labels.has_virtual_tasks && jvm_layout.can[JVM_CONTINUATIONS])
        guard_run(read_mounted_task, &query);
    return query.task;
}

struct task_label_text task_labels_find(int64_t task) {
    struct task_label_table *table = task_labels.table;
    int32_t bucket = bucket_of(task), way = table && task ? way_of(table->owners[bucket], task) : -1;
    if (way < 0)
        return (struct task_label_text){"", 0};
    struct task_label_slot *slot = &table->slots[way][bucket];
    uint32_t size = slot->size;
    return (struct task_label_text){slot->text, size <= TASK_LABEL_BYTES ? size : 0};
}

const char *task_labels_key_at(int32_t slot, int32_t offset) {
    bool is_there =
        slot >= 0 && slot < TASK_LABEL_SLOTS && offset >= 0 && offset < TASK_LABEL_BYTES - TASK_LABEL_STAMP_BYTES;
    return is_there ? task_labels.table->slots[slot / TASK_LABEL_BUCKETS][slot % TASK_LABEL_BUCKETS].text + offset +
                          TASK_LABEL_STAMP_BYTES
                    : "";
}

void task_labels_set_traced(bool is_traced) {
    task_labels.is_traced = is_traced;
    if (task_labels.table)
        task_labels.table->is_traced = is_traced;
}
