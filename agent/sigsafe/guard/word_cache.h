/* word_cache.h: a direct-mapped cache from one word to three, shared by all threads without a lock. The key is stored
 * folded with the value, so an entry that two writers have torn matches no key, and no access needs an order.
 * Key 0 is not allowed. */
#ifndef CPROF_SIGSAFE_GUARD_WORD_CACHE_H
#define CPROF_SIGSAFE_GUARD_WORD_CACHE_H
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "sigsafe/guard/memory.h"

enum { WORD_CACHE_BITS = 13, WORD_CACHE_VALUE_WORDS = 3 };

struct word_cache {
    _Alignas(64) _Atomic uint64_t entries[1 << WORD_CACHE_BITS][WORD_CACHE_VALUE_WORDS + 1];
};

static inline uint64_t word_cache_fold(const uint64_t words[WORD_CACHE_VALUE_WORDS]) {
    return words[0] ^ (words[1] << 21 | words[1] >> 43) ^ (words[2] << 42 | words[2] >> 22);
}

static inline _Atomic uint64_t *word_cache_entry(struct word_cache *cache, uint64_t key) {
    return cache->entries[hash_word(key) >> (64 - WORD_CACHE_BITS)];
}

static inline bool word_cache_get(struct word_cache *cache, uint64_t key, void *value) {
    _Atomic uint64_t *entry = word_cache_entry(cache, key);
    const uint64_t words[] = {atomic_load_explicit(&entry[1], memory_order_relaxed),
                              atomic_load_explicit(&entry[2], memory_order_relaxed),
                              atomic_load_explicit(&entry[3], memory_order_relaxed)};
    memcpy(value, words, sizeof words);
    return (atomic_load_explicit(&entry[0], memory_order_relaxed) ^ word_cache_fold(words)) == key;
}

static inline void word_cache_put(struct word_cache *cache, uint64_t key, const void *value) {
    _Atomic uint64_t *entry = word_cache_entry(cache, key);
    uint64_t words[WORD_CACHE_VALUE_WORDS];
    memcpy(words, value, sizeof words);
    atomic_store_explicit(&entry[0], key ^ word_cache_fold(words), memory_order_relaxed);
    for (int i = 0; i < WORD_CACHE_VALUE_WORDS; i++)
        atomic_store_explicit(&entry[i + 1], words[i], memory_order_relaxed);
}

#define WORD_CACHE_HOLDS(type) _Static_assert(sizeof(type) == WORD_CACHE_VALUE_WORDS * WORD, "must fill an entry")

#endif
