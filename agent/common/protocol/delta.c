/* Numbers are base-128 varints, signed ones in two's complement; a text is its size and its bytes. In order: stream,
 * flags, the profile's description if fresh, start, duration, slice, notes; for each table the first new id, the count
 * and the entries; the count of samples and the samples. A slice of 1 ns means that these are the events of a log,
 * each of which ends with its virtual thread. With HAS_LINKS, each sample then has its trace link. */
#include "protocol/delta.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

enum { MAX_NOTES_BYTES = 65536, SLICE_OF_LOG_NS = 1 };
enum { IS_FRESH = 1, HAS_LINKS = 2 };

static void put(struct buffer *out, uint64_t number) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size++] = (uint8_t)number;
    buffer_append(out, bytes, size);
}

static void put_all(struct buffer *out, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        put(out, numbers[i]);
}
#define PUT(out, ...) put_all(out, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void put_text(struct buffer *out, const char *text) {
    put(out, strlen(text));
    buffer_append_text(out, text);
}

static void put_info(struct buffer *out, const struct profile_info *info) {
    put_text(out, info->event);
    PUT(out, info->value_count, info->default_value, info->period, info->is_snapshot);
    for (uint32_t i = 0; i <= info->value_count; i++) {
        const struct value_type *type = i < info->value_count ? &info->values[i] : &info->period_type;
        put_text(out, type->type);
        put_text(out, type->unit);
    }
}

static void put_entry(struct buffer *out, const struct profile *profile, enum profile_table table, uint32_t id) {
    if (table == TABLE_STRINGS) {
        put_text(out, profile_string(profile, id));
    } else if (table == TABLE_MAPPINGS) {
        struct mapping mapping = profile_mapping(profile, id);
        PUT(out, mapping.start, mapping.limit, mapping.file_offset, mapping.path, mapping.build_id);
    } else if (table == TABLE_FRAMES) {
        struct frame frame = profile_frame(profile, id);
        PUT(out, frame.address, frame.mapping, frame.name, frame.signature, frame.file, (uint32_t)frame.line,
            (uint32_t)frame.start_line, frame.kind, frame.inlined);
    } else if (table == TABLE_STACKS) {
        struct stack_node node = profile_stack(profile, id);
        PUT(out, id - 1 - node.caller, node.frame);
    } else {
        size_t count;
        const struct label *labels = profile_labels(profile, id, &count);
        put(out, count);
        for (size_t i = 0; i < count; i++)
            PUT(out, labels[i].number, labels[i].key, labels[i].text, labels[i].unit, labels[i].is_number);
    }
}

static bool any_has_link(const struct profile *profile, bool from_log) {
    for (uint32_t i = 0; i < profile_entry_count(profile, from_log); i++) {
        struct sample sample = profile_entry(profile, from_log, i);
        if (trace_link_is_set(&sample.link))
            return true;
    }
    return false;
}

void delta_encode(const struct profile *profile, uint32_t stream, struct delta_cursor *cursor, bool sends_log,
                  struct buffer *out) {
    const struct profile_info *info = profile_info(profile);
    bool fresh = cursor->sent[TABLE_STRINGS] == 0;
    bool from_log = sends_log && profile_log(profile), has_links = any_has_link(profile, from_log);
    PUT(out, stream, (fresh ? IS_FRESH : 0) | (has_links ? HAS_LINKS : 0));
    if (fresh)
        put_info(out, info);
    int64_t slice_ns = from_log ? SLICE_OF_LOG_NS : profile_slice_ns(profile);
    PUT(out, info->start_ns, info->duration_ns, slice_ns);
    put_text(out, profile_notes(profile));
    for (int table = 0; table < TABLE_SAMPLES; table++) {
        uint32_t first = fresh ? PROFILE_OVERFLOW + 1 : cursor->sent[table], end = profile_count(profile, table);
        PUT(out, first, end - first);
        for (uint32_t id = first; id < end; id++)
            put_entry(out, profile, table, id);
        cursor->sent[table] = end;
    }
    put(out, profile_entry_count(profile, from_log));
    for (uint32_t i = 0; i < profile_entry_count(profile, from_log); i++) {
        struct sample sample = profile_entry(profile, from_log, i);
        PUT(out, sample.stack, sample.labels, sample.offset_ns / slice_ns);
        put_all(out, (const uint64_t *)sample.values, info->value_count);
        if (from_log)
            put(out, (uint64_t)sample.virtual_thread);
        if (has_links)
            PUT(out, sample.link.trace_high, sample.link.trace_low, sample.link.span);
    }
}

/* Once `failed` is set, every read yields 0. */
struct reader {
    const uint8_t *at, *end;
    struct profile *mirror;
    size_t limit_bytes;
    bool has_links, failed;
};

static uint64_t get(struct reader *reader, uint64_t largest) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && reader->at < reader->end && !reader->failed; shift += 7) {
        uint8_t byte = *reader->at++;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80 && number <= largest)
            return number;
        if (byte < 0x80)
            break;
    }
    reader->failed = true;
    return 0;
}

static uint32_t get_id(struct reader *reader, enum profile_table table) {
    return (uint32_t)get(reader, profile_count(reader->mirror, table) - 1);
}

static const char *get_text(struct reader *reader, size_t largest, size_t *size) {
    *size = get(reader, largest);
    if (*size > (size_t)(reader->end - reader->at)) {
        reader->failed = true;
        *size = 0;
    }
    reader->at += *size;
    return (const char *)reader->at - *size;
}

static void get_name(struct reader *reader, char name[PROFILE_NAME_SIZE]) {
    size_t size;
    const char *text = get_text(reader, PROFILE_NAME_SIZE - 1, &size);
    memcpy(name, text, size);
    name[size] = '\0';
    reader->failed |= strspn(name, TEXT_PLAIN_CHARACTERS) != size;
}

static void get_info(struct reader *reader, struct profile_info *info) {
    get_name(reader, info->event);
    info->value_count = (uint32_t)get(reader, PROFILE_MAX_VALUES);
    info->default_value = (uint32_t)get(reader, PROFILE_MAX_VALUES);
    info->period = (int64_t)get(reader, INT64_MAX);
    info->is_snapshot = get(reader, 1);
    for (uint32_t i = 0; i <= info->value_count; i++) {
        struct value_type *type = i < info->value_count ? &info->values[i] : &info->period_type;
        get_name(reader, type->type);
        get_name(reader, type->unit);
    }
}

static uint32_t get_mapping(struct reader *reader) {
    struct mapping mapping;
    mapping.start = get(reader, UINT64_MAX);
    mapping.limit = get(reader, UINT64_MAX);
    mapping.file_offset = get(reader, UINT64_MAX);
    mapping.path = get_id(reader, TABLE_STRINGS);
    mapping.build_id = get_id(reader, TABLE_STRINGS);
    return profile_add_mapping(reader->mirror, &mapping);
}

static uint32_t get_frame(struct reader *reader) {
    struct frame frame = {0};
    frame.address = get(reader, UINT64_MAX);
    frame.mapping = get_id(reader, TABLE_MAPPINGS);
    frame.name = get_id(reader, TABLE_STRINGS);
    frame.signature = get_id(reader, TABLE_STRINGS);
    frame.file = get_id(reader, TABLE_STRINGS);
    frame.line = (int32_t)get(reader, UINT32_MAX);
    frame.start_line = (int32_t)get(reader, UINT32_MAX);
    frame.kind = (uint32_t)get(reader, FRAME_KIND_COUNT - 1);
    frame.inlined = (uint32_t)get(reader, 1);
    return profile_add_frame(reader->mirror, &frame);
}

static uint32_t get_labels(struct reader *reader) {
    struct label labels[PROFILE_MAX_LABELS];
    size_t count = get(reader, PROFILE_MAX_LABELS);
    for (size_t i = 0; i < count; i++) {
        labels[i].number = (int64_t)get(reader, UINT64_MAX);
        labels[i].key = get_id(reader, TABLE_STRINGS);
        labels[i].text = get_id(reader, TABLE_STRINGS);
        labels[i].unit = get_id(reader, TABLE_STRINGS);
        labels[i].is_number = (uint32_t)get(reader, 1);
    }
    return profile_add_labels(reader->mirror, labels, count);
}

/* Returns the id that the mirror gave the entry. */
static uint32_t get_entry(struct reader *reader, enum profile_table table) {
    if (table == TABLE_STRINGS) {
        size_t size;
        const char *text = get_text(reader, SIZE_MAX, &size);
        return profile_add_bytes(reader->mirror, text, size);
    }
    if (table == TABLE_STACKS) {
        uint32_t caller = profile_count(reader->mirror, TABLE_STACKS) - 1 - get_id(reader, TABLE_STACKS);
        return profile_add_new_stack(reader->mirror, caller, get_id(reader, TABLE_FRAMES));
    }
    return table == TABLE_MAPPINGS ? get_mapping(reader)
           : table == TABLE_FRAMES ? get_frame(reader)
                                   : get_labels(reader);
}

static void get_tables(struct reader *reader) {
    for (int table = 0; table < TABLE_SAMPLES; table++) {
        uint64_t id = get(reader, INT32_MAX), end = id + get(reader, INT32_MAX);
        for (; id < end && !reader->failed; id++)
            if (get_entry(reader, table) != id)
                reader->failed = true;
    }
}

static void get_samples(struct reader *reader, int64_t slice_ns) {
    profile_clear_samples(reader->mirror);
    profile_widen_slices(reader->mirror, slice_ns);
    if (slice_ns == SLICE_OF_LOG_NS)
        profile_keep_log(reader->mirror, reader->limit_bytes);
    else
        slice_ns = profile_slice_ns(reader->mirror);
    for (uint64_t left = get(reader, UINT32_MAX); left > 0 && !reader->failed; left--) {
        int64_t values[PROFILE_MAX_VALUES];
        struct sample sample = {.values = values};
        sample.stack = get_id(reader, TABLE_STACKS);
        sample.labels = get_id(reader, TABLE_LABELS);
        sample.offset_ns = (int64_t)get(reader, (uint64_t)(INT64_MAX / 2 / slice_ns)) * slice_ns;
        for (uint32_t i = 0; i < profile_info(reader->mirror)->value_count; i++)
            values[i] = (int64_t)get(reader, INT64_MAX);
        if (slice_ns == SLICE_OF_LOG_NS)
            sample.virtual_thread = (int64_t)get(reader, INT64_MAX);
        if (reader->has_links) {
            sample.link.trace_high = get(reader, UINT64_MAX);
            sample.link.trace_low = get(reader, UINT64_MAX);
            sample.link.span = get(reader, UINT64_MAX);
        }
        profile_add_sample(reader->mirror, &sample);
    }
}

static void get_body(struct reader *reader) {
    int64_t start_ns = (int64_t)get(reader, INT64_MAX / 2), duration_ns = (int64_t)get(reader, INT64_MAX / 2);
    int64_t slice_ns = (int64_t)get(reader, INT64_MAX / 4);
    profile_set_time(reader->mirror, start_ns, duration_ns);
    size_t size;
    const char *text = get_text(reader, MAX_NOTES_BYTES, &size);
    struct buffer notes = {0};
    buffer_append(&notes, text, size);
    profile_set_notes(reader->mirror, buffer_text(&notes));
    buffer_release(&notes);
    get_tables(reader);
    get_samples(reader, slice_ns);
}

int delta_decode(struct delta_decoder *decoder, const void *bytes, size_t size, struct delta *out,
                 struct error *error) {
    struct reader reader = {.at = bytes, .end = (const uint8_t *)bytes + size, .limit_bytes = decoder->limit_bytes};
    out->stream = (uint32_t)get(&reader, DELTA_MAX_STREAMS - 1);
    uint64_t flags = get(&reader, IS_FRESH | HAS_LINKS);
    out->is_fresh = flags & IS_FRESH;
    reader.has_links = flags & HAS_LINKS;
    struct profile **mirror = &decoder->mirrors[out->stream];
    if (out->is_fresh) {
        struct profile_info info = {0};
        get_info(&reader, &info);
        profile_destroy(*mirror);
        *mirror = NULL;
        /* Tables arrive in another order than they grew in, so the mirror needs slack to take all that the sender did.
         */
        if (!reader.failed && profile_create(&info, decoder->limit_bytes * 2, mirror) == -ENOMEM)
            return error_set(error, ENOMEM, "out of memory for the agent's samples");
    }
    out->profile = reader.mirror = *mirror;
    if (*mirror)
        get_body(&reader);
    if (!*mirror || reader.failed || reader.at != reader.end)
        return error_set(error, EPROTO, "the agent sent a malformed or oversized profile (at byte %td of %zu)",
                         reader.at - (const uint8_t *)bytes, size);
    return 0;
}

void delta_decoder_release(struct delta_decoder *decoder) {
    for (size_t i = 0; i < DELTA_MAX_STREAMS; i++) {
        profile_destroy(decoder->mirrors[i]);
        decoder->mirrors[i] = NULL;
    }
}
