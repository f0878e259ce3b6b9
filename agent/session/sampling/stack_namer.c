/* Nothing is done twice: a method's names are read once, each distinct raw frame is named once, and the part of a stack
 * that has been seen before, from its root up, is found by its hash. */
#include "session/sampling/stack_namer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "jvm/method_names.h"
#include "jvm/stub_names.h"
#include "jvm/threads.h"
#include "native/modules.h"
#include "session/sampling/known_stacks.h"
#include "sigsafe/hotspot/jvm_layout.h"
#include "sigsafe/record/task_labels.h"
#include "sigsafe/walk/walk_state.h"

enum { REMEMBERED_THREADS = 64, MAX_REMEMBERED_FRAMES = 1 << 16, MAX_OWN_LABELS = 4 };

struct known_thread {
    int32_t tid;
    uint32_t labels;
    const char *state;
    char name[THREAD_NAME_SIZE];
};

struct stack_namer {
    struct profile *profile;
    struct frame_detail detail;
    struct raw_frame *kept_frames;
    size_t kept_capacity;
    struct intern_table frames;  /* raw frame to the profile's */
    struct intern_table methods; /* raw frame without its place in the method, to a frame of the profile's in it */
    struct known_stacks stacks;
    struct method_name method;
    struct known_thread threads[REMEMBERED_THREADS];
};

static bool has_missed_a_name;

bool stack_namer_has_missed_a_name(void) {
    return has_missed_a_name;
}

int stack_namer_create(struct profile *profile, struct frame_detail detail, struct stack_namer **out) {
    struct stack_namer *namer = calloc(1, sizeof *namer);
    if (!namer)
        return -ENOMEM;
    namer->profile = profile;
    namer->detail = detail;
    namer->frames = (struct intern_table){.key_size = sizeof(struct raw_frame), .value_size = sizeof(uint64_t)};
    namer->methods = namer->frames;
    *out = namer;
    return 0;
}

void stack_namer_forget(struct stack_namer *namer) {
    intern_clear(&namer->frames);
    intern_clear(&namer->methods);
    known_stacks_release(&namer->stacks);
}

void stack_namer_destroy(struct stack_namer *namer) {
    if (!namer)
        return;
    stack_namer_forget(namer);
    method_name_release(&namer->method);
    free(namer->kept_frames);
    free(namer);
}

static uint32_t add_native_frame(struct profile *profile, uintptr_t address) {
    struct frame frame = {.kind = FRAME_NATIVE, .address = address};
    const struct module *module = modules_find(address);
    if (!module)
        return profile_add_named_frame(profile, FRAME_NATIVE, "[unknown]");
    frame.mapping = profile_add_mapping(profile, &(struct mapping){module->start, module->limit, module->file_offset,
                                                                   profile_add_string(profile, module->path),
                                                                   profile_add_string(profile, module->build_id)});
    return profile_add_frame(profile, &frame);
}

static uint32_t add_text(struct profile *profile, const struct buffer *text) {
    return profile_add_bytes(profile, text->data, text->size);
}

/* Returns where to keep a frame's id for this key, or NULL without memory. It is 0 until then. */
static uint32_t *remember(struct intern_table *table, const struct raw_frame *key) {
    if (table->count == MAX_REMEMBERED_FRAMES)
        intern_clear(table);
    uint32_t id = intern_add(table, key, sizeof *key);
    return id == INTERN_NONE ? NULL : intern_value(table, id);
}

static uint32_t add_java_frame(struct stack_namer *namer, JNIEnv *jni, const struct raw_frame *raw) {
    static const uint8_t tiers[] = {[RAW_METHOD_ID] = FRAME_JAVA,
                                    [RAW_INTERPRETED] = FRAME_INTERPRETED,
                                    [RAW_C1] = FRAME_C1,
                                    [RAW_COMPILED] = FRAME_COMPILED};
    struct profile *profile = namer->profile;
    const struct method_name *method = &namer->method;
    if (!jni && method_names_need_jni(raw))
        return profile_add_named_frame(profile, FRAME_MARKER, "[unknown Java method]");
    struct raw_frame key = {.id = raw->id, .fingerprint = raw->fingerprint};
    uint32_t *sibling = namer->detail.has_lines ? remember(&namer->methods, &key) : NULL;
    bool has_names = sibling && *sibling > PROFILE_OVERFLOW;
    if (!method_names_find(jni, raw, has_names ? METHOD_LINES : METHOD_NAMES_AND_LINES, &namer->method)) {
        has_missed_a_name = true;
        return profile_add_named_frame(profile, FRAME_MARKER, "[unloaded]");
    }
    struct frame frame = has_names ? profile_frame(profile, *sibling)
                                   : (struct frame){.name = add_text(profile, &method->name),
                                                    .signature = add_text(profile, &method->signature),
                                                    .file = add_text(profile, &method->file)};
    frame.kind = namer->detail.has_tiers ? tiers[raw->kind] : FRAME_JAVA;
    frame.inlined = raw->inlined;
    frame.line = namer->detail.has_lines ? method->line : 0;
    frame.start_line = method->start_line;
    uint32_t id = profile_add_frame(profile, &frame);
    if (sibling)
        *sibling = id;
    return id;
}

static uint32_t add_frame(struct stack_namer *namer, JNIEnv *jni, const struct raw_frame *raw) {
    char stub[STUB_NAME_SIZE];
    switch (raw->kind) {
    case RAW_NATIVE:
        return add_native_frame(namer->profile, raw->id);
    case RAW_KERNEL:
        return profile_add_frame(namer->profile, &(struct frame){.kind = FRAME_KERNEL, .address = raw->id});
    case RAW_STUB:
        stub_names_find(raw->id, stub);
        return profile_add_named_frame(namer->profile, FRAME_STUB, stub);
    case RAW_MARKER:
        return profile_add_named_frame(namer->profile, FRAME_MARKER, (const char *)raw->id);
    default:
        return add_java_frame(namer, jni, raw);
    }
}

static uint32_t name_frame(struct stack_namer *namer, JNIEnv *jni, const struct raw_frame *raw) {
    uint32_t *known = remember(&namer->frames, raw);
    uint32_t frame = known && *known ? *known : add_frame(namer, jni, raw);
    if (known)
        *known = frame;
    return frame;
}

/* Copies what this profile keeps of the sample's frames, leaf first. Returns NULL without memory. */
static const struct raw_frame *keep_frames(struct stack_namer *namer, const struct raw_sample *raw, size_t *count) {
    const struct raw_frame *frames = (const struct raw_frame *)(raw + 1);
    struct frame_detail detail = namer->detail;
    *count = raw->frame_count <= detail.depth ? raw->frame_count : detail.depth + 1U;
    if (array_reserve(&namer->kept_frames, &namer->kept_capacity, *count + 1, sizeof *frames) < 0)
        return NULL;
    struct raw_frame *kept = namer->kept_frames;
    for (size_t i = 0; i < *count; i++) {
        kept[i] = frames[i];
        if (!detail.has_lines)
            kept[i].bci = 0;
        if (!detail.has_tiers && frames[i].kind >= RAW_INTERPRETED) {
            kept[i].kind = RAW_COMPILED;
            kept[i].inlined = false;
        }
    }
    if (*count > detail.depth && (raw->frame_count > *count || kept[detail.depth].kind != RAW_MARKER))
        kept[detail.depth] = raw_marker(TRUNCATED);
    return kept;
}

static uint32_t name_stack(struct stack_namer *namer, JNIEnv *jni, const struct raw_sample *raw) {
    size_t count, unknown_count;
    const struct raw_frame *frames = keep_frames(namer, raw, &count);
    uint32_t stack;
    if (!frames || !known_stacks_find(&namer->stacks, frames, count, &stack, &unknown_count))
        return PROFILE_OVERFLOW;
    intern_prefetch(&namer->frames, frames, unknown_count);
    for (size_t i = unknown_count; i-- > 0;) {
        stack = profile_add_stack(namer->profile, stack, name_frame(namer, jni, &frames[i]));
        if (stack == PROFILE_OVERFLOW)
            return stack;
        known_stacks_add(&namer->stacks, i, stack);
    }
    if (raw->leaf_class_size && !raw->leaf_label)
        stack = profile_add_stack(
            namer->profile, stack,
            profile_add_named_frame(namer->profile, FRAME_CLASS, raw_sample_own_name(raw) - raw->leaf_class_size));
    return stack ? stack
                 : profile_add_stack(namer->profile, 0,
                                     profile_add_named_frame(namer->profile, FRAME_MARKER, "[no Java frame]"));
}

static struct label text_label(struct profile *profile, const char *key, const char *text) {
    return (struct label){.key = profile_add_string(profile, key), .text = profile_add_label_string(profile, text)};
}

/* An inner label replaces an outer one of its key, and one without a value only hides it. */
static size_t add_task_labels(struct profile *profile, const struct raw_sample *raw, struct label *labels,
                              struct trace_link *link) {
    const char *end = (const char *)raw + raw_sample_size(raw), *next = end - raw->labels_size;
    size_t count = 0;
    while (end - next > TASK_LABEL_STAMP_BYTES && end[-1] == '\0') {
        const char *key = next + TASK_LABEL_STAMP_BYTES, *value = key + strlen(key) + 1;
        if (!key[0] || value == end) {
            labels[0] = text_label(profile, "labels", "[overflow]");
            *link = (struct trace_link){0};
            return 1;
        }
        next = value + strlen(value) + 1;
        if (strcmp(key, TASK_LABEL_OF_TRACE) == 0) {
            *link = trace_link_parse(value, value + strnlen(value, TRACE_ID_DIGITS));
            continue;
        }
        struct label label = {.key = profile_add_label_string(profile, key),
                              .text = profile_add_label_string(profile, value)};
        size_t index = 0;
        while (index < count && labels[index].key != label.key)
            index++;
        count += index == count;
        labels[index] = label;
        if (!value[0])
            labels[index] = labels[--count];
    }
    return count;
}

static uint32_t name_labels(struct stack_namer *namer, JNIEnv *jni, struct known_thread *thread,
                            const struct raw_sample *raw, struct trace_link *link) {
    char name[THREAD_NAME_SIZE];
    if (raw->tid)
        threads_name(jni, raw, name);
    else
        snprintf(name, sizeof name, "%s", raw->own_name_size ? raw_sample_own_name(raw) : "");
    bool is_plain = raw->tid && !raw->labels_size && !raw->leaf_label;
    if (is_plain && thread->tid == raw->tid && thread->state == raw->state && strcmp(thread->name, name) == 0)
        return thread->labels;
    thread->tid = is_plain ? raw->tid : 0;
    thread->state = raw->state;
    memcpy(thread->name, name, sizeof name);

    struct profile *profile = namer->profile;
    struct label labels[MAX_OWN_LABELS + TASK_LABEL_BYTES / TASK_LABEL_STAMP_BYTES];
    size_t count = 0;
    if (raw->tid || name[0])
        labels[count++] = text_label(profile, LABEL_THREAD, name[0] ? name : "unnamed");
    if (raw->tid)
        labels[count++] =
            (struct label){.key = profile_add_string(profile, LABEL_TID), .number = raw->tid, .is_number = 1};
    if (raw->state)
        labels[count++] = text_label(profile, LABEL_STATE, raw->state);
    if (raw->leaf_label)
        labels[count++] = text_label(profile, raw->leaf_label, raw_sample_own_name(raw) - raw->leaf_class_size);
    count += add_task_labels(profile, raw, labels + count, link);
    thread->labels = profile_add_labels(profile, labels, count);
    return thread->labels;
}

void stack_namer_name(struct stack_namer *namer, JNIEnv *jni, const struct raw_sample *raw, struct sample *sample) {
    struct known_thread *thread = &namer->threads[(uint32_t)raw->tid % REMEMBERED_THREADS];
    sample->stack = name_stack(namer, jni, raw);
    sample->link = (struct trace_link){0};
    sample->labels = name_labels(namer, jni, thread, raw, &sample->link);
}
