/* code_map.h: which block of code was last seen at each address. Discarded code stays, for the samples that were taken
 * in it, until newer code takes its bytes. So no ranges overlap, and their number follows the size of the code cache.
 * Not thread-safe. */
#ifndef CPROF_PERFMAP_CODE_MAP_H
#define CPROF_PERFMAP_CODE_MAP_H
#include "perfmap/code.h"

/* Starts as {0}. */
struct code_map {
    void *tree; /* of struct code_range, for tsearch */
};

/* Returns the block that holds this address, or NULL. */
struct code *code_map_find(const struct code_map *map, uintptr_t address);
/* Takes a reference to `code`, whose size is not 0. *vacant_ns becomes the time at which the last of the code that it
 * displaces was freed: 0 if there was none, INT64_MAX if some was never said to be. Returns 0 or -ENOMEM. */
int code_map_add(struct code_map *map, struct code *code, int64_t *vacant_ns);
/* Writes perf's "START SIZE name" lines, in the order of their addresses. Returns their number, or a negative errno
 * value. */
int64_t code_map_write(const struct code_map *map, int fd);
void code_map_clear(struct code_map *map);

#endif
