#include "profile/copier.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define NOT_COPIED UINT32_MAX
#define LEFT_OUT (UINT32_MAX - 1)

struct id_map {
    uint32_t *ids;
    size_t count, capacity;
};

struct profile_copier {
    const struct profile *from;
    struct profile *to;
    frame_rewriter *rewrite;
    string_rewriter *rewrite_string;
    void *context;
    struct id_map maps[TABLE_SAMPLES];
    struct id_map path; /* the stacks between the one asked for and its nearest copied caller */
    /* While each frame's copy is a new frame, and nobody else adds stacks, each stack's copy is a new stack. */
    bool is_one_to_one;
    uint32_t own_stack_count;
};

int profile_copier_create(const struct profile *from, struct profile *to, frame_rewriter *rewrite, void *context,
                          struct profile_copier **out) {
    *out = malloc(sizeof **out);
    if (!*out)
        return -ENOMEM;
    **out = (struct profile_copier){.from = from,
                                    .to = to,
                                    .rewrite = rewrite,
                                    .context = context,
                                    .is_one_to_one = true,
                                    .own_stack_count = PROFILE_OVERFLOW + 1};
    return 0;
}

void profile_copier_rewrite_strings(struct profile_copier *copier, string_rewriter *rewrite) {
    copier->rewrite_string = rewrite;
}

void profile_copier_destroy(struct profile_copier *copier) {
    if (!copier)
        return;
    for (size_t i = 0; i < COUNT_OF(copier->maps); i++)
        free(copier->maps[i].ids);
    free(copier->path.ids);
    free(copier);
}

/* Reserved ids map to themselves. Without memory to remember a copy, the id counts as overflow. */
static uint32_t copied_id(struct profile_copier *copier, enum profile_table table, uint32_t id) {
    struct id_map *map = &copier->maps[table];
    if (id <= PROFILE_OVERFLOW)
        return id;
    if (id >= map->count) {
        size_t count = profile_count(copier->from, table);
        if (array_reserve(&map->ids, &map->capacity, count, sizeof *map->ids) < 0)
            return PROFILE_OVERFLOW;
        memset(map->ids + map->count, 0xFF, (count - map->count) * sizeof *map->ids);
        map->count = count;
    }
    return map->ids[id];
}

static uint32_t remember(struct profile_copier *copier, enum profile_table table, uint32_t id, uint32_t copy) {
    copier->maps[table].ids[id] = copy;
    return copy;
}

static uint32_t copy_string(struct profile_copier *copier, uint32_t id) {
    uint32_t copy = copied_id(copier, TABLE_STRINGS, id);
    if (copy != NOT_COPIED)
        return copy;
    const char *text = profile_string(copier->from, id);
    text = copier->rewrite_string ? copier->rewrite_string(copier->context, text) : text;
    return remember(copier, TABLE_STRINGS, id, profile_add_string(copier->to, text));
}

static uint32_t copy_mapping(struct profile_copier *copier, uint32_t id) {
    uint32_t copy = copied_id(copier, TABLE_MAPPINGS, id);
    if (copy != NOT_COPIED)
        return copy;
    struct mapping mapping = profile_mapping(copier->from, id);
    mapping.path = copy_string(copier, mapping.path);
    mapping.build_id = copy_string(copier, mapping.build_id);
    return remember(copier, TABLE_MAPPINGS, id, profile_add_mapping(copier->to, &mapping));
}

static uint32_t copy_frame(struct profile_copier *copier, uint32_t id) {
    uint32_t copy = copied_id(copier, TABLE_FRAMES, id);
    if (copy != NOT_COPIED)
        return copy;
    struct frame frame = profile_frame(copier->from, id);
    frame.mapping = copy_mapping(copier, frame.mapping);
    frame.name = copy_string(copier, frame.name);
    frame.signature = copy_string(copier, frame.signature);
    frame.system_name = copy_string(copier, frame.system_name);
    frame.file = copy_string(copier, frame.file);
    bool kept = !copier->rewrite || copier->rewrite(copier->context, copier->to, &frame);
    uint32_t new_id = profile_count(copier->to, TABLE_FRAMES);
    copy = kept ? profile_add_frame(copier->to, &frame) : LEFT_OUT;
    copier->is_one_to_one &= copy == new_id;
    return remember(copier, TABLE_FRAMES, id, copy);
}

static uint32_t add_stack(struct profile_copier *copier, uint32_t caller, uint32_t frame) {
    copier->is_one_to_one &= profile_count(copier->to, TABLE_STACKS) == copier->own_stack_count++;
    return (copier->is_one_to_one ? profile_add_new_stack : profile_add_stack)(copier->to, caller, frame);
}

uint32_t profile_copier_stack(struct profile_copier *copier, uint32_t stack) {
    struct id_map *path = &copier->path;
    uint32_t copy;
    for (path->count = 0; (copy = copied_id(copier, TABLE_STACKS, stack)) == NOT_COPIED;) {
        if (array_reserve(&path->ids, &path->capacity, path->count + 1, sizeof *path->ids) < 0)
            return PROFILE_OVERFLOW;
        path->ids[path->count++] = stack;
        stack = profile_stack(copier->from, stack).caller;
    }
    while (path->count > 0) {
        stack = path->ids[--path->count];
        uint32_t frame = copy_frame(copier, profile_stack(copier->from, stack).frame);
        if (frame != LEFT_OUT)
            copy = add_stack(copier, copy, frame);
        remember(copier, TABLE_STACKS, stack, copy);
    }
    return copy;
}

static uint32_t copy_label_string(struct profile_copier *copier, uint32_t id) {
    return profile_add_label_string(copier->to, profile_string(copier->from, id));
}

uint32_t profile_copier_labels(struct profile_copier *copier, uint32_t labels) {
    uint32_t copy = copied_id(copier, TABLE_LABELS, labels);
    if (copy != NOT_COPIED)
        return copy;
    size_t count;
    const struct label *set = profile_labels(copier->from, labels, &count);
    struct label copies[PROFILE_MAX_LABELS];
    for (size_t i = 0; i < count; i++) {
        copies[i] = set[i];
        copies[i].key = copy_label_string(copier, set[i].key);
        copies[i].text = copy_label_string(copier, set[i].text);
        copies[i].unit = copy_label_string(copier, set[i].unit);
    }
    return remember(copier, TABLE_LABELS, labels, profile_add_labels(copier->to, copies, count));
}

void profile_copier_samples(struct profile_copier *copier, int64_t shift_ns) {
    profile_widen_slices(copier->to, profile_slice_ns(copier->from));
    for (uint32_t i = 0; i < profile_count(copier->from, TABLE_SAMPLES); i++) {
        struct sample sample = profile_sample(copier->from, i);
        sample.stack = profile_copier_stack(copier, sample.stack);
        sample.labels = profile_copier_labels(copier, sample.labels);
        if (__builtin_add_overflow(sample.offset_ns, shift_ns, &sample.offset_ns))
            sample.offset_ns = 0;
        profile_add_sample(copier->to, &sample);
    }
}
