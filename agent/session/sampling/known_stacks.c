#include "session/sampling/known_stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum { FEWEST_ENTRIES = 256, MOST_ENTRIES = 1 << 15, FETCHED_AHEAD = 12 };

struct __attribute__((packed)) known_stack {
    uint64_t hash;
    uint32_t stack;
};

static struct known_stack *entry_of(const struct known_stacks *known, uint64_t hash) {
    return &known->entries[hash & (known->entry_count - 1)];
}

static void grow_if_crowded(struct known_stacks *known) {
    if (known->added_count < known->entry_count / 2 || known->entry_count == MOST_ENTRIES)
        return;
    struct known_stacks grown = *known;
    grown.entry_count = known->entry_count ? known->entry_count * 2 : FEWEST_ENTRIES;
    if (!(grown.entries = calloc(grown.entry_count, sizeof *grown.entries)))
        return;
    for (size_t i = 0; known->entries && i < known->entry_count; i++)
        if (known->entries[i].stack)
            *entry_of(&grown, known->entries[i].hash) = known->entries[i];
    free(known->entries);
    *known = grown;
}

static uint64_t extend_hash(uint64_t hash, const struct raw_frame *frame) {
    uint64_t words[2];
    memcpy(words, frame, sizeof words);
    __uint128_t product = (__uint128_t)(words[0] ^ 0x2545F4914F6CDD1DU) * (words[1] ^ 0xD6E8FEB86659FD93U);
    hash = (hash ^ (uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

bool known_stacks_find(struct known_stacks *known, const struct raw_frame *frames, size_t count, uint32_t *stack,
                       size_t *unknown_count) {
    grow_if_crowded(known);
    if (!known->entries || array_reserve(&known->hashes, &known->hash_capacity, count, sizeof *known->hashes) < 0)
        return false;
    uint64_t hash = 1;
    for (size_t i = count; i-- > 0;) {
        hash = known->hashes[i] = extend_hash(hash, &frames[i]);
        if (i < FETCHED_AHEAD)
            __builtin_prefetch(entry_of(known, hash));
    }
    size_t index = 0;
    for (*stack = 0; index < count; index++) {
        if (index + FETCHED_AHEAD < count)
            __builtin_prefetch(entry_of(known, known->hashes[index + FETCHED_AHEAD]));
        const struct known_stack *entry = entry_of(known, known->hashes[index]);
        if (entry->hash == known->hashes[index] && (*stack = entry->stack))
            break;
    }
    *unknown_count = index;
    return true;
}

void known_stacks_add(struct known_stacks *known, size_t index, uint32_t stack) {
    *entry_of(known, known->hashes[index]) = (struct known_stack){known->hashes[index], stack};
    known->added_count++;
}

void known_stacks_release(struct known_stacks *known) {
    free(known->entries);
    free(known->hashes);
    *known = (struct known_stacks){0};
}
