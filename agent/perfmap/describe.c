#include "perfmap/describe.h"

#include <jvmticmlr.h>
#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "base/text.h"
#include "perfmap/jitdump.h"
#include "perfmap/method_label.h"

enum { LONGEST_CHAIN = 8000, SHORTEST_NAME_FOR_PERF = 3 };

struct description {
    jvmtiEnv *jvmti;
    const struct description_style *style;
    jmethodID root;
    struct code *code;
    struct intern_table labels;      /* jmethodID to struct method_label */
    struct intern_table known_names; /* numbers the strings in `names` */
    uint32_t *name_offsets;          /* by those numbers */
    size_t offset_capacity, piece_capacity;
    struct buffer names, scratch;
    jmethodID last_line_method;
    int last_line;
    bool failed;
};

/* The label moves at the next call. */
static const struct method_label *label_of(struct description *description, jmethodID method) {
    static const struct method_label none;
    uint32_t count = description->labels.count, id = intern_add(&description->labels, &method, sizeof(jmethodID));
    if (id == INTERN_NONE) {
        description->failed = true;
        return &none;
    }
    struct method_label *label = intern_value(&description->labels, id);
    const struct description_style *style = description->style;
    if (id == count && method_label_read(label, description->jvmti, method, &style->names, style->with_detail) < 0)
        description->failed = true;
    return label;
}

static void append_label(struct description *description, const char *separator, jmethodID method) {
    buffer_append_text(&description->scratch, separator);
    buffer_append_text(&description->scratch, buffer_text(&label_of(description, method)->name));
}

/* Moves the name in `scratch` to `names`, unless it is there already, and returns its offset. */
static uint32_t keep_name(struct description *description) {
    struct buffer *name = &description->scratch;
    uint32_t count = description->known_names.count;
    uint32_t id = intern_add(&description->known_names, buffer_text(name), name->size);
    if (id == INTERN_NONE || array_reserve(&description->name_offsets, &description->offset_capacity, (size_t)id + 1,
                                           sizeof *description->name_offsets) < 0) {
        description->failed = true;
        return 0;
    }
    if (id == count) {
        description->name_offsets[id] = (uint32_t)description->names.size;
        buffer_append(&description->names, buffer_text(name), name->size + 1);
    }
    buffer_truncate(name, 0);
    return description->name_offsets[id];
}

/* The frames of a scope come innermost first. */
static uint32_t name_scope(struct description *description, const PCStackInfo *scope) {
    enum unfolding unfolding = description->style->names.unfolding;
    if (scope->numstackframes == 1 || (unfolding != UNFOLD_ALL && scope->methods[0] == description->root))
        return 0;
    if (unfolding == UNFOLD_ALL) {
        jint frame = scope->numstackframes - 1;
        append_label(description, "", scope->methods[frame--]);
        while (frame > 0 && description->scratch.size < LONGEST_CHAIN)
            append_label(description, "->", scope->methods[frame--]);
        append_label(description, frame > 0 ? "->...->" : "->", scope->methods[0]);
    } else {
        append_label(description, "", scope->methods[0]);
        if (unfolding == UNFOLD_IN_ROOT)
            append_label(description, " in ", description->root);
    }
    return keep_name(description);
}

static void add_piece(struct description *description, uint32_t end_offset, uint32_t name_offset) {
    struct code *code = description->code;
    if (code->piece_count > 0 && code->pieces[code->piece_count - 1].name_offset == name_offset)
        code->pieces[code->piece_count - 1].end_offset = end_offset;
    else if (array_reserve(&code->pieces, &description->piece_capacity, code->piece_count + 1, sizeof *code->pieces) <
             0)
        description->failed = true;
    else
        code->pieces[code->piece_count++] = (struct code_piece){end_offset, name_offset};
}

/* Code of a method without lines counts for the line that calls it. */
static void add_line(struct description *description, uint32_t offset, const PCStackInfo *scope) {
    for (jint frame = 0; frame < scope->numstackframes; frame++) {
        const struct method_label *label = label_of(description, scope->methods[frame]);
        int line = method_label_line(label, scope->bcis[frame]);
        if (line == 0 || label->path.size == 0)
            continue;
        if (line != description->last_line || scope->methods[frame] != description->last_line_method)
            jitdump_add_line(description->code->detail, description->code->start + offset, label->path.data, line);
        description->last_line = line;
        description->last_line_method = scope->methods[frame];
        return;
    }
}

static void add_scope(struct description *description, uint32_t offset, uint32_t end_offset, const PCStackInfo *scope) {
    if (description->style->names.unfolding != UNFOLD_NONE)
        add_piece(description, end_offset, name_scope(description, scope));
    if (description->style->with_detail)
        add_line(description, offset, scope);
}

static const jvmtiCompiledMethodLoadInlineRecord *find_scopes(const jvmtiCompiledMethodLoadRecordHeader *record) {
    while (record && record->kind != JVMTI_CMLR_INLINE_INFO)
        record = record->next;
    return (const jvmtiCompiledMethodLoadInlineRecord *)record;
}

/* HotSpot records a scope at the address that follows its instructions, where a call would return to. So a scope
 * covers the bytes before its pc, not those after it. */
static void add_scopes(struct description *description, const jvmtiCompiledMethodLoadInlineRecord *record) {
    struct code *code = description->code;
    uint32_t offset = 0;
    for (jint i = 0; i < record->numpcs && !description->failed; i++) {
        const PCStackInfo *scope = &record->pcinfo[i];
        uintptr_t end_offset = (uintptr_t)scope->pc - code->start;
        if (end_offset > offset && end_offset <= code->size && scope->numstackframes > 0) {
            add_scope(description, offset, (uint32_t)end_offset, scope);
            offset = (uint32_t)end_offset;
        }
    }
    jint entry = 0;
    PCStackInfo root = {.numstackframes = 1, .methods = &description->root, .bcis = &entry};
    if (offset < code->size)
        add_scope(description, offset, code->size, &root);
    /* perf ends a line table at its last entry. */
    if (description->style->with_detail && code->detail->line_count > 0) {
        description->last_line = 0;
        add_line(description, code->size, &root);
    }
}

/* The JVM's linkTo and invokeBasic stubs are compiled methods without scopes. They all come with the id of the first
 * method of MethodHandle, so its name would be wrong for most of them. */
static void name_root(struct description *description, bool has_scopes) {
    append_label(description, "", description->root);
    size_t prefix = label_of(description, description->root)->method_handle_prefix;
    if (prefix > 0 && !has_scopes) {
        buffer_truncate(&description->scratch, prefix);
        buffer_append_text(&description->scratch, "[intrinsic]");
    }
}

static struct code *begin_code(const void *start, uint32_t size, const struct description_style *style) {
    struct code *code = code_create(start, size);
    if (code && style->with_detail && code_keep_bytes(code) < 0) {
        code_release(code);
        return NULL;
    }
    return code;
}

/* Names last as long as the map, so they get a copy without the buffer's slack. */
static struct code *finish_code(struct code *code, struct buffer *names, bool failed) {
    if (!failed && !names->failed && !(code->detail && code->detail->lines.failed))
        code->names = malloc(names->size);
    if (code->names) {
        memcpy(code->names, names->data, names->size);
        code->names_size = names->size;
    } else {
        code_release(code);
        code = NULL;
    }
    buffer_release(names);
    return code;
}

struct code *describe_method(jvmtiEnv *jvmti, const struct compiled_method *compiled,
                             const struct description_style *style) {
    struct description description = {
        .jvmti = jvmti,
        .style = style,
        .root = compiled->method,
        .code = begin_code(compiled->start, compiled->size, style),
        .labels = {.key_size = sizeof(jmethodID), .value_size = sizeof(struct method_label)}};
    if (!description.code)
        return NULL;
    description.code->method = compiled->method;
    const jvmtiCompiledMethodLoadInlineRecord *scopes = find_scopes(compiled->compile_info);
    bool has_scopes = scopes && scopes->numpcs > 0;
    name_root(&description, has_scopes);
    if (has_scopes && (style->with_detail || style->names.unfolding != UNFOLD_NONE)) {
        keep_name(&description);
        add_scopes(&description, scopes);
    } else {
        buffer_append(&description.names, buffer_text(&description.scratch), description.scratch.size + 1);
    }

    bool failed = description.failed || description.scratch.failed;
    for (uint32_t id = 0; id < description.labels.count; id++)
        method_label_release(intern_value(&description.labels, id), jvmti);
    intern_clear(&description.labels);
    intern_clear(&description.known_names);
    free(description.name_offsets);
    buffer_release(&description.scratch);
    return finish_code(description.code, &description.names, failed);
}

struct code *describe_stub(const char *name, const void *start, uint32_t size, const struct description_style *style) {
    struct code *code = begin_code(start, size, style);
    if (!code)
        return NULL;
    struct buffer names = {0};
    if (name)
        text_append_printable(&names, name, strlen(name));
    if (names.size < SHORTEST_NAME_FOR_PERF)
        buffer_append_text(&names, "[stub]");
    buffer_append_char(&names, '\0');
    return finish_code(code, &names, false);
}
