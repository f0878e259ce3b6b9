#include "perfmap/method_label.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

/* A class file allows 65535 bytes for each part of a name, and an unfolded map repeats a name on many lines. */
enum { LONGEST_PART = 500 };

static void deallocate(jvmtiEnv *jvmti, void *memory) {
    if (memory)
        (*jvmti)->Deallocate(jvmti, memory);
}

static void append_part(struct buffer *out, const char *text, size_t size) {
    size_t kept = size < LONGEST_PART ? size : LONGEST_PART;
    while (kept < size && kept > 0 && (text[kept] & 0xC0) == 0x80)
        kept--;
    text_append_printable(out, text, kept);
    if (kept < size)
        buffer_append_text(out, "...");
}

static void append_class(struct buffer *out, const char *signature, bool dotted) {
    size_t size = strlen(signature), start = out->size;
    if (!dotted || size < 2 || signature[0] != 'L') {
        append_part(out, signature, size);
        return;
    }
    append_part(out, signature + 1, size - 1 - (signature[size - 1] == ';'));
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == '/')
            out->data[i] = '.';
}

static void append_path(struct buffer *out, const char *class_signature, const char *file) {
    const char *slash = strrchr(class_signature, '/');
    if (slash)
        append_part(out, class_signature + 1, (size_t)(slash - class_signature));
    append_part(out, file, strlen(file));
}

static void read_source(struct method_label *label, jvmtiEnv *jvmti, jmethodID method, jclass holder,
                        const char *class_signature, bool in_name) {
    char *file;
    /* Native methods have no lines, and classes may be compiled without them. */
    if ((*jvmti)->GetLineNumberTable(jvmti, method, &label->line_count, &label->lines) != JVMTI_ERROR_NONE) {
        label->lines = NULL;
        label->line_count = 0;
    }
    if (label->line_count == 0 || (*jvmti)->GetSourceFileName(jvmti, holder, &file) != JVMTI_ERROR_NONE)
        return;
    append_path(&label->path, class_signature, file);
    if (in_name) {
        buffer_append_char(&label->name, '(');
        append_part(&label->name, file, strlen(file));
        buffer_printf(&label->name, ":%d)", method_label_line(label, 0));
    }
    deallocate(jvmti, file);
}

int method_label_read(struct method_label *label, jvmtiEnv *jvmti, jmethodID method, const struct perfmap_style *style,
                      bool with_lines) {
    char *class_signature = NULL, *name = NULL, *signature = NULL;
    jclass holder;
    if (method && (*jvmti)->GetMethodDeclaringClass(jvmti, method, &holder) == JVMTI_ERROR_NONE &&
        (*jvmti)->GetClassSignature(jvmti, holder, &class_signature, NULL) == JVMTI_ERROR_NONE &&
        (*jvmti)->GetMethodName(jvmti, method, &name, style->signatures ? &signature : NULL, NULL) ==
            JVMTI_ERROR_NONE) {
        append_class(&label->name, class_signature, style->dotted_classes);
        buffer_append_text(&label->name, "::");
        if (strcmp(class_signature, "Ljava/lang/invoke/MethodHandle;") == 0)
            label->method_handle_prefix = label->name.size;
        append_part(&label->name, name, strlen(name));
        if (signature)
            append_part(&label->name, signature, strlen(signature));
        if (with_lines || style->source_positions)
            read_source(label, jvmti, method, holder, class_signature, style->source_positions);
    } else {
        buffer_append_text(&label->name, "[unknown Java method]");
    }
    deallocate(jvmti, class_signature);
    deallocate(jvmti, name);
    deallocate(jvmti, signature);
    return label->name.failed || label->path.failed ? -ENOMEM : 0;
}

int method_label_line(const struct method_label *label, jint bytecode_index) {
    const jvmtiLineNumberEntry *best = NULL;
    jlocation location = bytecode_index > 0 ? bytecode_index : 0;
    /* A class file may list its lines in any order. */
    for (jint i = 0; i < label->line_count; i++) {
        const jvmtiLineNumberEntry *entry = &label->lines[i];
        if (entry->start_location <= location && (!best || entry->start_location > best->start_location))
            best = entry;
    }
    return best ? best->line_number : 0;
}

void method_label_release(struct method_label *label, jvmtiEnv *jvmti) {
    buffer_release(&label->name);
    buffer_release(&label->path);
    deallocate(jvmti, label->lines);
}
