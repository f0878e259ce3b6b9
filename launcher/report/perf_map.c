#include "report/perf_map.h"

#include "format/frame_name.h"
#include "format/frame_tags.h"
#include "report/input.h"
#include "symbols/scan.h"

static int add_line(struct input *input, const struct line *line, struct symbol_table *table) {
    const char *at = line->text;
    uint64_t start, size;
    if (!scan_hex(&at, &start) || !scan_hex(&at, &size) || size > UINT32_MAX || (*at != ' ' && *at != '\t'))
        return input_reject(input, line, "not a line of a perf map, 'START SIZE name'");
    if (table->names.size >= SYMBOL_NAMES_MAX_BYTES)
        return input_reject(input, line, "the names exceed the limit of %u MB", SYMBOL_NAMES_MAX_BYTES >> 20);
    struct symbol symbol = {.start = start, .size = (uint32_t)size, .name = table->names.size % SYMBOL_NAMES_MAX_BYTES};
    scan_blanks(&at);
    buffer_append(&table->names, at, strlen(at) + 1);
    if (table->names.failed || symbol_table_add(table, symbol) < 0)
        return error_set(input->error, ENOMEM, "out of memory");
    return 0;
}

int perf_map_read(int fd, struct symbol_table *table, struct error *error) {
    struct input input;
    struct line line;
    size_t known = table->count;
    int result = input_open(&input, fd, 0, error);
    while (result == 0 && (result = input_line(&input, &line)) > 0)
        result = add_line(&input, &line, table);
    input_close(&input);
    if (result == 0 && table->count == known)
        return error_set(error, EINVAL, "the perf map is empty");
    return result == 0 && symbol_table_sort(table) < 0 ? error_set(error, ENOMEM, "out of memory") : result;
}

/* Appends "a.B.run" or "a/B.run" for perf-map-agent's "La/B;::run" and "a.B::run", and for jcmd's "void a.B.run(int)".
 * Of "INLINED in ROOT" and "ROOT->INLINED" it takes the method that was compiled. */
static void append_method(struct buffer *out, const char *name) {
    const char *root = strstr(name, " in "), *arrow = strstr(name, "->");
    name = root ? root + strlen(" in ") : name;
    const char *end = strchrnul(name, '(');
    end = arrow && arrow > name && arrow < end ? arrow : end;
    const char *space = *end == '(' ? memrchr(name, ' ', (size_t)(end - name)) : NULL;
    name = space ? space + 1 : name;
    const char *colons = memmem(name, (size_t)(end - name), "::", 2);
    if (colons) {
        bool is_descriptor = name[0] == 'L' && colons[-1] == ';';
        buffer_append(out, name + is_descriptor, (size_t)(colons - name) - (is_descriptor ? 2 : 0));
        buffer_append_char(out, '.');
        name = colons + 2;
    }
    buffer_append(out, name, (size_t)(end - name));
}

void perf_map_name_frame(struct profile *profile, const char *name, struct frame *frame) {
    struct buffer method = {0};
    append_method(&method, name);
    const char *dot = strrchr(buffer_text(&method), '.');
    size_t package_size = dot ? frame_class_start(method.data, (size_t)(dot - method.data)) : 0;
    for (size_t i = 0; i < package_size; i++)
        if (method.data[i] == '.')
            method.data[i] = '/';
    struct frame shaped = frame_from_collapsed(profile, buffer_text(&method), method.size);
    frame->kind = frame_is_java(shaped.kind) ? FRAME_JAVA : FRAME_STUB;
    frame->name = frame_is_java(shaped.kind) ? shaped.name : profile_add_string(profile, name);
    buffer_release(&method);
}
