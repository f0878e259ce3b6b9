/* The memory limit is shared out: a quarter for samples, a quarter for labels, and what those two have not used, but at
 * most three quarters, for stacks and their names. Samples with a trace link may take a quarter of the samples' share.
 */
#include "profile/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "base/node_tree.h"
#include "base/text.h"

struct sample_key {
    uint32_t stack, labels;
    int64_t slice;
};

struct linked_key {
    struct sample_key sample;
    struct trace_link link;
};

struct profile {
    struct profile_info info;
    struct intern_table tables[TABLE_SAMPLES + 1]; /* but for the stacks */
    struct node_tree stacks;
    struct intern_table linked; /* further samples, apart so that the others pay nothing for links */
    unsigned link_halvings;
    size_t name_bytes;    /* of the strings, mappings, frames and labels */
    struct event_log log; /* its limit is 0 if none is kept */
    struct buffer notes, scratch;
    size_t limit_bytes, label_string_bytes;
    int64_t slice_ns, last_slice;
    int64_t unplaced[PROFILE_MAX_VALUES]; /* values for which not even a sample could be made; read as the last one */
    bool has_unplaced, overflowed;
};

static size_t table_bytes(const struct profile *profile, enum profile_table table) {
    return intern_bytes(&profile->tables[table]);
}

static size_t sample_bytes(const struct profile *profile) {
    return table_bytes(profile, TABLE_SAMPLES) + intern_bytes(&profile->linked);
}

size_t profile_bytes(const struct profile *profile) {
    return profile->name_bytes + node_tree_bytes(&profile->stacks) + sample_bytes(profile);
}

static bool stacks_have_room(const struct profile *profile) {
    return profile->name_bytes + node_tree_bytes(&profile->stacks) < profile->limit_bytes / 4 * 3;
}

static bool labels_have_room(const struct profile *profile) {
    return table_bytes(profile, TABLE_LABELS) + profile->label_string_bytes < profile->limit_bytes / 4 &&
           stacks_have_room(profile);
}

static uint32_t add(struct profile *profile, enum profile_table table, const void *key, size_t size,
                    bool (*has_room)(const struct profile *)) {
    bool may_grow = has_room(profile);
    profile->name_bytes -= table_bytes(profile, table);
    uint32_t id =
        may_grow ? intern_add(&profile->tables[table], key, size) : intern_find(&profile->tables[table], key, size);
    profile->name_bytes += table_bytes(profile, table);
    if (id != INTERN_NONE)
        return id;
    profile->overflowed = true;
    return PROFILE_OVERFLOW;
}

static bool add_reserved_ids(struct profile *profile) {
    struct intern_table *tables = profile->tables;
    const struct mapping mappings[] = {{0}, {.path = PROFILE_OVERFLOW}};
    const struct frame frames[] = {{0}, {.name = PROFILE_OVERFLOW, .kind = FRAME_MARKER}};
    const struct label thread = {.key = PROFILE_OVERFLOW + 1, .text = PROFILE_OVERFLOW};
    const char *strings[] = {"", "[overflow]", LABEL_THREAD};
    bool added = true;
    for (uint32_t id = 0; id < COUNT_OF(strings); id++)
        added &= intern_add(&tables[TABLE_STRINGS], strings[id], strlen(strings[id])) == id;
    for (uint32_t id = 0; id <= PROFILE_OVERFLOW; id++) {
        added &= intern_add(&tables[TABLE_MAPPINGS], &mappings[id], sizeof mappings[id]) == id;
        added &= intern_add(&tables[TABLE_FRAMES], &frames[id], sizeof frames[id]) == id;
        added &= node_tree_append(&profile->stacks, (struct tree_node){0, id}) == id;
        added &= intern_add(&tables[TABLE_LABELS], &thread, id * sizeof thread) == id;
    }
    for (int table = 0; table < TABLE_SAMPLES; table++)
        profile->name_bytes += table_bytes(profile, table);
    return added;
}

int profile_create(const struct profile_info *info, size_t limit_bytes, struct profile **out) {
    if (info->value_count == 0 || info->value_count > PROFILE_MAX_VALUES || info->default_value >= info->value_count)
        return -EINVAL;
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return -ENOMEM;
    profile->info = *info;
    profile->limit_bytes = limit_bytes ? limit_bytes : SIZE_MAX;
    profile->slice_ns = PROFILE_FIRST_SLICE_NS;
    profile->tables[TABLE_MAPPINGS].key_size = sizeof(struct mapping);
    profile->tables[TABLE_FRAMES].key_size = sizeof(struct frame);
    profile->tables[TABLE_SAMPLES].key_size = sizeof(struct sample_key);
    profile->tables[TABLE_SAMPLES].value_size = info->value_count * sizeof(int64_t);
    profile->linked.key_size = sizeof(struct linked_key);
    profile->linked.value_size = profile->tables[TABLE_SAMPLES].value_size;
    if (!add_reserved_ids(profile)) {
        profile_destroy(profile);
        return -ENOMEM;
    }
    *out = profile;
    return 0;
}

void profile_destroy(struct profile *profile) {
    if (!profile)
        return;
    for (int table = 0; table <= TABLE_SAMPLES; table++)
        intern_clear(&profile->tables[table]);
    node_tree_release(&profile->stacks);
    intern_clear(&profile->linked);
    event_log_clear(&profile->log);
    buffer_release(&profile->notes);
    buffer_release(&profile->scratch);
    free(profile);
}

const struct profile_info *profile_info(const struct profile *profile) {
    return &profile->info;
}

void profile_set_time(struct profile *profile, int64_t start_ns, int64_t duration_ns) {
    profile->info.start_ns = start_ns;
    profile->info.duration_ns = duration_ns;
}

const char *profile_notes(const struct profile *profile) {
    return buffer_text(&profile->notes);
}

void profile_set_notes(struct profile *profile, const char *lines) {
    buffer_truncate(&profile->notes, 0);
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        text_append_printable(&profile->notes, lines, length);
        buffer_append_char(&profile->notes, '\n');
        lines += length + (lines[length] == '\n');
    }
    if (profile->notes.failed) /* readers count on whole lines */
        buffer_release(&profile->notes);
}

void profile_add_notes(struct profile *profile, const char *lines) {
    struct intern_table seen = {0};
    struct buffer merged = {0};
    const char *sources[] = {profile_notes(profile), lines};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        for (const char *line = sources[i]; *line;) {
            size_t length = strcspn(line, "\n");
            uint32_t known = seen.count;
            if (intern_add(&seen, line, length) >= known)
                buffer_printf(&merged, "%.*s\n", (int)length, line);
            line += length + (line[length] == '\n');
        }
    }
    profile_set_notes(profile, buffer_text(&merged));
    buffer_release(&merged);
    intern_clear(&seen);
}

static uint32_t add_text(struct profile *profile, const char *bytes, size_t size,
                         bool (*has_room)(const struct profile *)) {
    struct buffer *valid = &profile->scratch;
    buffer_truncate(valid, 0);
    text_append_utf8(valid, bytes, size);
    if (!valid->failed)
        return add(profile, TABLE_STRINGS, valid->data, valid->size, has_room);
    buffer_release(valid);
    profile->overflowed = true;
    return PROFILE_OVERFLOW;
}

uint32_t profile_add_bytes(struct profile *profile, const char *bytes, size_t size) {
    return add_text(profile, bytes, size, stacks_have_room);
}

uint32_t profile_add_string(struct profile *profile, const char *text) {
    return profile_add_bytes(profile, text, strlen(text));
}

uint32_t profile_add_label_string(struct profile *profile, const char *text) {
    size_t before = table_bytes(profile, TABLE_STRINGS);
    uint32_t id = add_text(profile, text, strlen(text), labels_have_room);
    profile->label_string_bytes += table_bytes(profile, TABLE_STRINGS) - before;
    return id;
}

uint32_t profile_add_mapping(struct profile *profile, const struct mapping *mapping) {
    if (mapping->path == PROFILE_OVERFLOW || mapping->build_id == PROFILE_OVERFLOW)
        return PROFILE_OVERFLOW;
    return add(profile, TABLE_MAPPINGS, mapping, sizeof *mapping, stacks_have_room);
}

uint32_t profile_add_frame(struct profile *profile, const struct frame *frame) {
    if (frame->name == PROFILE_OVERFLOW || frame->mapping == PROFILE_OVERFLOW)
        return PROFILE_OVERFLOW;
    return add(profile, TABLE_FRAMES, frame, sizeof *frame, stacks_have_room);
}

uint32_t profile_add_named_frame(struct profile *profile, enum frame_kind kind, const char *name) {
    return profile_add_frame(profile, &(struct frame){.kind = kind, .name = profile_add_string(profile, name)});
}

uint32_t profile_add_new_stack(struct profile *profile, uint32_t caller, uint32_t frame) {
    if (caller == PROFILE_OVERFLOW || frame == PROFILE_OVERFLOW)
        return PROFILE_OVERFLOW;
    uint32_t id =
        stacks_have_room(profile) ? node_tree_append(&profile->stacks, (struct tree_node){caller, frame}) : NODE_NONE;
    profile->overflowed |= id == NODE_NONE;
    return id == NODE_NONE ? PROFILE_OVERFLOW : id;
}

uint32_t profile_add_stack(struct profile *profile, uint32_t caller, uint32_t frame) {
    uint32_t id = node_tree_find(&profile->stacks, (struct tree_node){caller, frame});
    return id == NODE_NONE ? profile_add_new_stack(profile, caller, frame) : id;
}

uint32_t profile_add_labels(struct profile *profile, const struct label *labels, size_t count) {
    if (count <= PROFILE_MAX_LABELS)
        return add(profile, TABLE_LABELS, labels, count * sizeof *labels, labels_have_room);
    profile->overflowed = true;
    return PROFILE_OVERFLOW;
}

static int64_t add_saturating(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? -INT64_MAX : INT64_MAX) : sum;
}

/* With INTERN_NONE, the values go to the sample of last resort. */
static void accumulate(struct profile *profile, const struct intern_table *table, uint32_t id, const int64_t *values) {
    int64_t *sums = id == INTERN_NONE ? profile->unplaced : intern_value(table, id);
    if (id == INTERN_NONE)
        profile->has_unplaced = profile->overflowed = true;
    for (uint32_t i = 0; i < profile->info.value_count; i++)
        sums[i] = add_saturating(sums[i], values[i]);
}

static bool keeps_link(const struct profile *profile, const struct trace_link *link) {
    return trace_link_is_set(link) && trace_link_is_among(link, profile->link_halvings);
}

/* Builds one of the two tables of samples anew, with wider slices, and without the links that are no longer kept. */
static void regroup(struct profile *profile, struct intern_table *table, int doublings) {
    struct intern_table old = *table;
    *table = (struct intern_table){.key_size = old.key_size, .value_size = old.value_size};
    for (uint32_t id = 0; id < old.count; id++) {
        struct linked_key key = {0};
        memcpy(&key, intern_key(&old, id, NULL), old.key_size);
        key.sample.slice >>= doublings;
        struct intern_table *to = keeps_link(profile, &key.link) ? &profile->linked : &profile->tables[TABLE_SAMPLES];
        accumulate(profile, to, intern_add(to, &key, to->key_size), intern_value(&old, id));
    }
    intern_clear(&old);
}

void profile_widen_slices(struct profile *profile, int64_t slice_ns) {
    int doublings = 0;
    for (; profile->slice_ns < slice_ns && profile->slice_ns <= INT64_MAX / 2; doublings++)
        profile->slice_ns *= 2;
    if (doublings == 0 || profile->last_slice == 0)
        return;
    profile->last_slice >>= doublings;
    regroup(profile, &profile->tables[TABLE_SAMPLES], doublings);
    regroup(profile, &profile->linked, doublings);
}

void profile_keep_log(struct profile *profile, size_t limit_bytes) {
    if (!profile->info.is_snapshot && profile->info.value_count <= EVENT_MAX_VALUES)
        profile->log.limit = event_log_limit_for(limit_bytes);
    profile->log.weight_index = profile->info.default_value;
}

struct logged_event event_of_sample(const struct sample *sample, uint32_t value_count) {
    struct logged_event event = {sample->offset_ns,      sample->stack, sample->labels, {0},
                                 sample->virtual_thread, sample->link};
    memcpy(event.values, sample->values, value_count * sizeof *event.values);
    return event;
}

static void add_to_log(struct profile *profile, const struct sample *sample) {
    struct logged_event event = event_of_sample(sample, profile->info.value_count);
    event.offset_ns = event.offset_ns > 0 ? event.offset_ns : 0;
    if (!event_log_add(&profile->log, &event))
        profile->log.limit = 0; /* the sums will have to do */
}

/* The last third of the room is kept for stacks without their labels, so that threads which come and go cannot crowd
 * out the stacks. */
bool profile_add_sample(struct profile *profile, const struct sample *sample) {
    if (profile->log.limit)
        add_to_log(profile, sample);
    struct intern_table *samples = &profile->tables[TABLE_SAMPLES];
    size_t limit_bytes = profile->limit_bytes / 4, labelled_bytes = limit_bytes / 3 * 2;
    while (keeps_link(profile, &sample->link) && intern_bytes(&profile->linked) > limit_bytes / 4) {
        profile->link_halvings++;
        regroup(profile, &profile->linked, 0);
    }
    while (sample_bytes(profile) >= labelled_bytes && profile->last_slice > 0 && profile->slice_ns <= INT64_MAX / 2)
        profile_widen_slices(profile, profile->slice_ns * 2);

    int64_t slice = sample->offset_ns > 0 ? sample->offset_ns / profile->slice_ns : 0;
    struct sample_key key = {sample->stack, sample->labels, slice};
    uint32_t id;
    if (sample_bytes(profile) < labelled_bytes) {
        samples = keeps_link(profile, &sample->link) ? &profile->linked : samples;
        id = intern_add(samples, &(struct linked_key){key, sample->link}, samples->key_size);
        if (slice > profile->last_slice)
            profile->last_slice = slice;
    } else {
        /* All of time is one slice by now: it grows to take this sample in. */
        profile_widen_slices(profile, add_saturating(sample->offset_ns, 1));
        key.slice = 0;
        profile->overflowed |= keeps_link(profile, &sample->link);
        if ((id = intern_find(samples, &key, sizeof key)) == INTERN_NONE) {
            profile->overflowed |= key.labels != 0;
            key.labels = key.labels ? PROFILE_OVERFLOW : 0;
            id = sample_bytes(profile) < limit_bytes ? intern_add(samples, &key, sizeof key)
                                                     : intern_find(samples, &key, sizeof key);
        }
    }
    accumulate(profile, samples, id, sample->values);
    return id != INTERN_NONE;
}

void profile_clear_samples(struct profile *profile) {
    intern_clear(&profile->tables[TABLE_SAMPLES]);
    intern_clear(&profile->linked);
    profile->link_halvings = 0;
    event_log_clear(&profile->log);
    memset(profile->unplaced, 0, sizeof profile->unplaced);
    profile->has_unplaced = false;
    profile->slice_ns = PROFILE_FIRST_SLICE_NS;
    profile->last_slice = 0;
}

uint32_t profile_count(const struct profile *profile, enum profile_table table) {
    if (table == TABLE_STACKS)
        return profile->stacks.count;
    return profile->tables[table].count + (table == TABLE_SAMPLES ? profile->linked.count + profile->has_unplaced : 0);
}

const char *profile_string(const struct profile *profile, uint32_t id) {
    return intern_key(&profile->tables[TABLE_STRINGS], id, NULL);
}

struct mapping profile_mapping(const struct profile *profile, uint32_t id) {
    return *(const struct mapping *)intern_key(&profile->tables[TABLE_MAPPINGS], id, NULL);
}

struct frame profile_frame(const struct profile *profile, uint32_t id) {
    return *(const struct frame *)intern_key(&profile->tables[TABLE_FRAMES], id, NULL);
}

struct stack_node profile_stack(const struct profile *profile, uint32_t id) {
    return (struct stack_node){profile->stacks.nodes[id].parent, profile->stacks.nodes[id].key};
}

const struct label *profile_labels(const struct profile *profile, uint32_t id, size_t *count) {
    const struct label *labels = intern_key(&profile->tables[TABLE_LABELS], id, count);
    *count /= sizeof *labels;
    return labels;
}

const struct label *profile_find_label(const struct profile *profile, uint32_t labels, const char *key) {
    size_t count;
    const struct label *set = profile_labels(profile, labels, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(profile_string(profile, set[i].key), key) == 0)
            return &set[i];
    return NULL;
}

struct sample profile_sample(const struct profile *profile, uint32_t index) {
    const struct intern_table *samples = &profile->tables[TABLE_SAMPLES];
    if (index == samples->count + profile->linked.count)
        return (struct sample){.stack = PROFILE_OVERFLOW, .labels = PROFILE_OVERFLOW, .values = profile->unplaced};
    struct trace_link link = {0};
    if (index >= samples->count) {
        index -= samples->count;
        samples = &profile->linked;
        link = ((const struct linked_key *)intern_key(samples, index, NULL))->link;
    }
    const struct sample_key *key = intern_key(samples, index, NULL);
    return (struct sample){key->stack, key->labels, key->slice * profile->slice_ns, intern_value(samples, index),
                           0,          link};
}

const struct event_log *profile_log(const struct profile *profile) {
    return profile->log.limit ? &profile->log : NULL;
}

uint32_t profile_entry_count(const struct profile *profile, bool from_log) {
    return from_log && profile->log.limit ? (uint32_t)profile->log.count : profile_count(profile, TABLE_SAMPLES);
}

struct sample profile_entry(const struct profile *profile, bool from_log, uint32_t index) {
    if (!from_log || !profile->log.limit)
        return profile_sample(profile, index);
    return sample_of_event(&profile->log.events[index]);
}

unsigned profile_link_halvings(const struct profile *profile) {
    return profile->link_halvings;
}

int64_t profile_slice_ns(const struct profile *profile) {
    return profile->slice_ns;
}

int64_t profile_total(const struct profile *profile, uint32_t value_index) {
    int64_t total = 0;
    for (uint32_t i = 0; i < profile_count(profile, TABLE_SAMPLES); i++)
        total = add_saturating(total, profile_sample(profile, i).values[value_index]);
    return total;
}

bool profile_overflowed(const struct profile *profile) {
    return profile->overflowed;
}
