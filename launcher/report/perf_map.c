#include "report/perf_map.h"

#include "format/frame_name.h"
#include "format/frame_tags.h"
#include "report/input.h"
#include "symbols/scan.h"

static int add_line(struct input *input, const struct line *line, struct symbol_table *table) {
    const char *at = line->text;
    uint64_t start, size;
    if (!scan_hex(&at, &start) || !scan_hex(&at, &size) || size > UINT32_MAX || (*at != ' ' && *at != '\t') ||
        strcspn(line->text, "\r") < line->size)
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
    int result = input_open(&input, fd, 0, error);
    while (result == 0 && (result = input_line(&input, &line)) > 0)
        result = add_line(&input, &line, table);
    input_close(&input);
    return result == 0 && symbol_table_sort(table) < 0 ? error_set(error, ENOMEM, "out of memory") : result;
}

/* Appends what stands for a method in "a.B.run", in jcmd's "void a.B.run(int)" or in perf-map-agent's "La/B;::run". */
static void append_method(struct buffer *out, const char *name) {
    const char *end = name + strcspn(name, "("), *colons = strstr(name, "::");
    const char *space = *end ? memrchr(name, ' ', (size_t)(end - name)) : NULL;
    if (!colons || colons > end || colons == name || space) {
        name = space ? space + 1 : name;
        buffer_append(out, name, (size_t)(end - name));
        return;
    }
    bool is_descriptor = name[0] == 'L' && colons[-1] == ';';
    if (is_descriptor || memchr(name, '.', (size_t)(colons - name)) || memchr(name, '/', (size_t)(colons - name))) {
        buffer_append(out, name + is_descriptor, (size_t)(colons - name) - 2 * (size_t)is_descriptor);
        buffer_printf(out, ".%.*s", (int)(end - colons - 2), colons + 2);
    }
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
