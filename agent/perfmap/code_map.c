#include "perfmap/code_map.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "base/files.h"

enum { WRITE_SIZE = 64 << 10 };

/* What is left of a block: newer code may have taken either end of it, or its middle. */
struct code_range {
    uintptr_t start, end;
    struct code *code;
};

/* Ranges that overlap compare as equal. The tree holds no two such, so a search finds one that the key overlaps. */
static int compare_ranges(const void *left, const void *right) {
    const struct code_range *a = left, *b = right;
    return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct code_range *find_overlap(const struct code_map *map, uintptr_t start, uintptr_t end) {
    struct code_range key = {start, end, NULL};
    struct code_range *const *found = tfind(&key, &map->tree, compare_ranges);
    return found ? *found : NULL;
}

static int add_range(struct code_map *map, uintptr_t start, uintptr_t end, struct code *code) {
    struct code_range *range = malloc(sizeof *range);
    if (!range)
        return -ENOMEM;
    *range = (struct code_range){start, end, code};
    if (!tsearch(range, &map->tree, compare_ranges)) {
        free(range);
        return -ENOMEM;
    }
    code->references++; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns the range */
    return 0;
}

static void destroy_range(void *range) {
    code_release(((struct code_range *)range)->code);
    free(range);
}

/* Takes start..end out of a range that overlaps it. Shrinking a range in place keeps the tree in order. */
static int cut_range(struct code_map *map, struct code_range *range, uintptr_t start, uintptr_t end) {
    uintptr_t old_end = range->end;
    if (range->start < start) {
        range->end = start;
        return old_end > end ? add_range(map, end, old_end, range->code) : 0;
    }
    if (old_end > end) {
        range->start = end;
    } else {
        tdelete(range, &map->tree, compare_ranges);
        destroy_range(range);
    }
    return 0;
}

struct code *code_map_find(const struct code_map *map, uintptr_t address) {
    struct code_range *range = find_overlap(map, address, address + 1);
    return range ? range->code : NULL;
}

int code_map_add(struct code_map *map, struct code *code, int64_t *vacant_ns) {
    uintptr_t end = code->start + code->size;
    *vacant_ns = 0;
    for (struct code_range *old; (old = find_overlap(map, code->start, end));) {
        int64_t freed_ns = old->code->freed_ns ? old->code->freed_ns : INT64_MAX;
        if (freed_ns > *vacant_ns)
            *vacant_ns = freed_ns;
        if (cut_range(map, old, code->start, end) < 0)
            return -ENOMEM;
    }
    return add_range(map, code->start, end, code);
}

struct writing {
    struct buffer lines;
    int fd;
    int result;
    int64_t line_count;
};

static void flush_lines(struct writing *writing) {
    if (writing->result == 0)
        writing->result =
            writing->lines.failed ? -ENOMEM : file_write_all(writing->fd, writing->lines.data, writing->lines.size);
    buffer_truncate(&writing->lines, 0);
}

/* A live map is written over and over, and printf would take most of that time. */
static char *prepend_hex(char *text, uintptr_t number) {
    *--text = ' ';
    do
        *--text = "0123456789abcdef"[number & 15];
    while (number >>= 4);
    return text;
}

static void write_line(struct writing *writing, uintptr_t start, uintptr_t end, const char *name) {
    char numbers[2 * sizeof "ffffffffffffffff"], *numbers_end = numbers + sizeof numbers;
    const char *first = prepend_hex(prepend_hex(numbers_end, end - start), start);
    buffer_append(&writing->lines, first, (size_t)(numbers_end - first));
    buffer_append_text(&writing->lines, name);
    buffer_append_char(&writing->lines, '\n');
    writing->line_count++;
    if (writing->lines.size >= WRITE_SIZE)
        flush_lines(writing);
}

static void write_range(struct writing *writing, const struct code_range *range) {
    const struct code *code = range->code;
    uintptr_t at = range->start;
    for (size_t i = 0; i < code->piece_count && at < range->end; i++) {
        uintptr_t end = code->start + code->pieces[i].end_offset;
        if (end > at) {
            write_line(writing, at, end < range->end ? end : range->end, code->names + code->pieces[i].name_offset);
            at = end;
        }
    }
    if (at < range->end)
        write_line(writing, at, range->end, code->names);
}

/* twalk passes its visitor no context, and glibc 2.17 lacks twalk_r. */
static struct writing *current_writing;

static void visit_range(const void *node, VISIT visit, int depth) {
    (void)depth;
    if (visit == postorder || visit == leaf)
        write_range(current_writing, *(struct code_range *const *)node);
}

int64_t code_map_write(const struct code_map *map, int fd) {
    struct writing writing = {.fd = fd};
    current_writing = &writing;
    twalk(map->tree, visit_range);
    current_writing = NULL;
    flush_lines(&writing);
    buffer_release(&writing.lines);
    return writing.result < 0 ? writing.result : writing.line_count;
}

void code_map_clear(struct code_map *map) {
    tdestroy(map->tree, destroy_range);
    map->tree = NULL;
}
