#include "perfmap/code.h"

#include <errno.h>
#include <stdlib.h>

struct code *code_create(const void *start, uint32_t size) {
    struct code *code = malloc(sizeof *code);
    if (code)
        *code = (struct code){.start = (uintptr_t)start, .size = size, .references = 1};
    return code;
}

int code_keep_bytes(struct code *code) {
    code->detail = calloc(1, sizeof *code->detail);
    if (!code->detail)
        return -ENOMEM;
    buffer_append(&code->detail->bytes, (const void *)code->start, code->size);
    return code->detail->bytes.failed ? -ENOMEM : 0;
}

void code_drop_detail(struct code *code) {
    if (!code->detail)
        return;
    buffer_release(&code->detail->bytes);
    buffer_release(&code->detail->lines);
    free(code->detail);
    code->detail = NULL;
}

void code_release(struct code *code) {
    if (!code || --code->references > 0)
        return;
    code_drop_detail(code);
    free(code->names);
    free(code->pieces);
    free(code);
}

size_t code_weight(const struct code *code) {
    size_t detail = code->detail ? code->detail->bytes.capacity + code->detail->lines.capacity : 0;
    return sizeof *code + code->names_size + code->piece_count * sizeof *code->pieces + detail;
}
