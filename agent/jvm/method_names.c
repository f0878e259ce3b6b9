/* JVMTI can crash on the id of an unloaded method up to JDK 17 (JDK-8268364), and no guard can jump out of it. So names
 * are copied from HotSpot's own structures, and kept only if the method is the same before and after. */
#include "jvm/method_names.h"

#include <string.h>

#include "jvm/jvm.h"
#include "jvm/method_lookup.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/hotspot/java_method.h"

enum { HAS_LINE_TABLE = 1, LONG_LINE_ENTRY = 0xFF, MAX_LINE_ENTRIES = 65536 };

struct reading {
    const struct raw_frame *frame;
    enum method_facts facts;
    struct method_name *out;
    bool succeeded;
};

/* Only the copy can fault, and by then the buffer is in order. */
static void append_symbol(struct buffer *out, uintptr_t symbol) {
    size_t length = peek_u16(symbol + jvm_layout.method.symbol_length);
    char *bytes = buffer_extend(out, length);
    for (size_t i = 0; bytes && i < length; i++)
        bytes[i] = (char)peek_u8(symbol + jvm_layout.method.symbol_bytes + i);
}

/* Between the class's name and the method's: starts the file with the package, and spells a hidden class's suffix as
 * Class.getName does. */
static void finish_class_name(struct method_name *out, char hidden_mark) {
    char *name = out->name.data, *slash = name ? strrchr(name, '/') : NULL;
    if (slash)
        buffer_append(&out->file, name, (size_t)(slash + 1 - name));
    char *mark = name ? strrchr(name, hidden_mark) : NULL;
    if (mark && mark[1] == '0' && mark[2] == 'x')
        *mark = '/';
    buffer_append_char(&out->name, '.');
}

struct line_search {
    int32_t bci, best_bci;
};

static void consider_line(struct line_search *search, int32_t start_bci, int32_t line, struct method_name *out) {
    if (!out->start_line || line < out->start_line)
        out->start_line = line;
    if (start_bci <= search->bci && start_bci >= search->best_bci) {
        search->best_bci = start_bci;
        out->line = line;
    }
}

static struct line_search begin_line_search(const struct raw_frame *frame) {
    return (struct line_search){frame->bci == RAW_NO_BCI ? 0 : frame->bci, 0};
}

static int32_t take_signed(uintptr_t *at) {
    uint32_t zigzag = unsigned5_take(at);
    return (int32_t)((zigzag >> 1) ^ -(zigzag & 1));
}

/* The table follows the bytecodes: a byte of two small steps, or an escape and two numbers, up to a zero. */
static void read_lines(uintptr_t body, const struct raw_frame *frame, struct method_name *out) {
    if (!(peek_u16(body + jvm_layout.method.flags) & HAS_LINE_TABLE))
        return;
    uintptr_t at = body + jvm_layout.method.bytecodes + peek_u16(body + jvm_layout.method.code_size);
    struct line_search search = begin_line_search(frame);
    uint32_t bci = 0, line = 0;
    for (uint32_t steps, left = MAX_LINE_ENTRIES; left > 0 && (steps = peek_u8(at++)) != 0; left--) {
        bci += steps == LONG_LINE_ENTRY ? (uint32_t)take_signed(&at) : steps >> 3;
        line += steps == LONG_LINE_ENTRY ? (uint32_t)take_signed(&at) : steps & 7;
        consider_line(&search, (int32_t)bci, (int32_t)line, out);
    }
}

static uintptr_t method_of(const struct raw_frame *frame) {
    return frame->kind == RAW_METHOD_ID ? method_behind_id(frame->id) : frame->id;
}

static void read_names(const struct method_parts *parts, struct method_name *out) {
    append_symbol(&out->name, parts->class_name);
    finish_class_name(out, '+');
    append_symbol(&out->name, parts->name);
    append_symbol(&out->signature, pool_symbol(parts->pool, parts->body + jvm_layout.method.signature_index));
    /* The class's pool, because an intrinsic such as linkToStatic has a tiny one of its own. */
    uintptr_t pool = peek_word(parts->holder + jvm_layout.method.holder_pool);
    uintptr_t source_index =
        (jvm_layout.method.source_index_is_in_pool ? pool : parts->holder) + jvm_layout.method.source_index;
    if (peek_u16(source_index))
        append_symbol(&out->file, pool_symbol(pool, source_index));
    else
        buffer_truncate(&out->file, 0);
}

static void read_method(void *context) {
    struct reading *reading = context;
    struct method_parts parts = method_parts(method_of(reading->frame));
    uint32_t fingerprint = method_fingerprint(&parts);
    if (reading->frame->kind != RAW_METHOD_ID && fingerprint != reading->frame->fingerprint)
        return;
    if (reading->facts == METHOD_NAMES_AND_LINES)
        read_names(&parts, reading->out);
    read_lines(parts.body, reading->frame, reading->out);
    reading->succeeded = method_frame(method_of(reading->frame), RAW_COMPILED, 0).fingerprint == fingerprint;
}

static void reset(struct method_name *name) {
    buffer_truncate(&name->name, 0);
    buffer_truncate(&name->signature, 0);
    buffer_truncate(&name->file, 0);
    name->line = name->start_line = 0;
}

bool method_names_read(const struct raw_frame *frame, enum method_facts facts, struct method_name *out) {
    struct reading reading = {frame, facts, out, false};
    reset(out);
    guard_run(read_method, &reading);
    return reading.succeeded;
}

static void ask_for_source(jclass holder, const struct raw_frame *frame, struct method_name *out) {
    jvmtiEnv *jvmti = jvm.jvmti;
    (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_get_line_numbers = 1, .can_get_source_file_name = 1});
    char *file = NULL;
    if ((*jvmti)->GetSourceFileName(jvmti, holder, &file) == JVMTI_ERROR_NONE)
        buffer_append_text(&out->file, file);
    else
        buffer_truncate(&out->file, 0);
    jvmtiLineNumberEntry *lines = NULL;
    jint count = 0;
    struct line_search search = begin_line_search(frame);
    (*jvmti)->GetLineNumberTable(jvmti, (jmethodID)frame->id, &count, &lines);
    for (jint i = 0; i < count; i++)
        consider_line(&search, (int32_t)lines[i].start_location, lines[i].line_number, out);
    jvm_deallocate(file);
    jvm_deallocate(lines);
}

/* For JDKs later than those that crash. */
static bool ask_jvmti(JNIEnv *jni, const struct raw_frame *frame, struct method_name *out) {
    jvmtiEnv *jvmti = jvm.jvmti;
    jmethodID id = (jmethodID)frame->id;
    jclass holder = NULL;
    char *type = NULL, *name = NULL, *signature = NULL;
    reset(out);
    bool found = id && (*jvmti)->GetMethodDeclaringClass(jvmti, id, &holder) == JVMTI_ERROR_NONE &&
                 (*jvmti)->GetClassSignature(jvmti, holder, &type, NULL) == JVMTI_ERROR_NONE &&
                 (*jvmti)->GetMethodName(jvmti, id, &name, &signature, NULL) == JVMTI_ERROR_NONE;
    if (found) {
        buffer_append(&out->name, type + 1, strlen(type) - 2); /* between L and ; */
        finish_class_name(out, '.');
        buffer_append_text(&out->name, name);
        buffer_append_text(&out->signature, signature);
        ask_for_source(holder, frame, out);
    }
    jvm_deallocate(type);
    jvm_deallocate(name);
    jvm_deallocate(signature);
    (*jni)->DeleteLocalRef(jni, holder);
    return found;
}

bool method_names_need_jni(const struct raw_frame *frame) {
    return frame->kind == RAW_METHOD_ID && !jvm_layout.can[JVM_METHOD_OF_ID];
}

bool method_names_find(JNIEnv *jni, const struct raw_frame *frame, enum method_facts facts, struct method_name *out) {
    return method_names_need_jni(frame) ? ask_jvmti(jni, frame, out) : method_names_read(frame, facts, out);
}

void method_name_release(struct method_name *name) {
    buffer_release(&name->name);
    buffer_release(&name->signature);
    buffer_release(&name->file);
}
