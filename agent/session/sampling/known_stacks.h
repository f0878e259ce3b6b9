/* known_stacks.h: a cache from raw frames, from the root up to any depth, to the profile's stack of them.
 *
 * The key is a hash of 64 bits. All of a sample's follow from its frames alone, so they are fetched from memory
 * together, where a way down the profile's tree would wait at every frame. */
#ifndef CPROF_SESSION_SAMPLING_KNOWN_STACKS_H
#define CPROF_SESSION_SAMPLING_KNOWN_STACKS_H
#include <stdbool.h>

#include "sigsafe/record/raw_sample.h"

/* Starts as {0}. */
struct known_stacks {
    struct known_stack *entries;
    size_t entry_count, added_count;
    uint64_t *hashes; /* of the last search: from the root up to each frame */
    size_t hash_capacity;
};

/* Takes frames leaf first. Gives the deepest stack that it knows, or 0, and how many frames lie beyond that. Returns
 * false without memory. */
bool known_stacks_find(struct known_stacks *known, const struct raw_frame *frames, size_t count, uint32_t *stack,
                       size_t *unknown_count);
/* The stack that ends in that frame of the last search. */
void known_stacks_add(struct known_stacks *known, size_t index, uint32_t stack);
void known_stacks_release(struct known_stacks *known);

#endif
