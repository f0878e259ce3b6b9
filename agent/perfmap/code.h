/* code.h: one block of generated code, a compiled method or a stub, with all that perf is told about it. */
#ifndef CPROF_PERFMAP_CODE_H
#define CPROF_PERFMAP_CODE_H
#include <stdint.h>

#include "base/buffer.h"

/* The bytes from the end of the piece before (or the block's start) up to end_offset bear one name. */
struct code_piece {
    uint32_t end_offset;
    uint32_t name_offset; /* in `names` */
};

/* What only the jitdump needs; it is dropped once it is written. */
struct code_detail {
    struct buffer bytes;
    struct buffer lines; /* see jitdump_add_line */
    uint64_t line_count;
};

struct code {
    uintptr_t start;
    uint32_t size;
    const void *method; /* only ever compared; NULL for a stub */
    char *names;        /* C strings; the first names the whole block, and all of it that no piece covers */
    size_t names_size;
    struct code_piece *pieces;
    size_t piece_count;
    struct code_detail *detail; /* or NULL */
    int64_t freed_ns;           /* when the JVM said that it has discarded the code; 0 until then */
    bool dumped;
    unsigned references;
};

/* Returns a block without names and with one reference, or NULL. */
struct code *code_create(const void *start, uint32_t size);
/* Copies the machine code into a new `detail`. Returns 0 or -ENOMEM. */
int code_keep_bytes(struct code *code);
void code_drop_detail(struct code *code);
/* Gives up a reference; the last one frees the block. Accepts NULL. */
void code_release(struct code *code);
/* The memory that the block takes, roughly. */
size_t code_weight(const struct code *code);

#endif
