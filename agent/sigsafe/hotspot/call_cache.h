/* call_cache.h: for a return address in compiled code, all that a walk needs of its frame, in adjacent cache lines.
 *
 * A walk waits for memory and for little else, so the place of an entry follows from the address alone and can be
 * fetched ahead. Threads share it as they do a word_cache: an entry that has been torn, or overwritten in part by a
 * neighbour, does not match its key. */
#ifndef CPROF_SIGSAFE_HOTSPOT_CALL_CACHE_H
#define CPROF_SIGSAFE_HOTSPOT_CALL_CACHE_H
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "sigsafe/guard/memory.h"
#include "sigsafe/record/raw_sample.h"

enum { CALL_CACHE_BITS = 14, CALL_CACHE_LINE_WORDS = 8, CALL_CACHE_MAX_METHODS = 32, CALL_HEADER_WORDS = 3 };

struct call_cache {
    _Alignas(64) _Atomic uint64_t words[(CALL_CACHE_LINE_WORDS << CALL_CACHE_BITS) + 2 * CALL_CACHE_MAX_METHODS];
};

struct known_call {
    uintptr_t blob;
    int32_t compile_id;
    uint16_t frame_words, method_count;
};
_Static_assert(sizeof(struct known_call) == 2 * WORD && sizeof(struct raw_frame) == 2 * WORD, "are pairs of words");

static inline _Atomic uint64_t *call_cache_entry(struct call_cache *cache, uintptr_t pc) {
    return &cache->words[(hash_word(pc) >> (64 - CALL_CACHE_BITS)) * CALL_CACHE_LINE_WORDS];
}

static inline void call_cache_prefetch(struct call_cache *cache, uintptr_t pc) {
    __builtin_prefetch(call_cache_entry(cache, pc));
    __builtin_prefetch(call_cache_entry(cache, pc) + CALL_CACHE_LINE_WORDS);
}

static inline uint64_t call_cache_fold(uint64_t check, const uint64_t pair[2]) {
    return hash_word((check << 27 | check >> 37) ^ pair[0]) + pair[1];
}

static inline uint64_t call_cache_load(_Atomic uint64_t *from, void *to, uint64_t check) {
    const uint64_t pair[] = {atomic_load_explicit(&from[0], memory_order_relaxed),
                             atomic_load_explicit(&from[1], memory_order_relaxed)};
    memcpy(to, &pair[0], WORD);
    memcpy((char *)to + WORD, &pair[1], WORD);
    return call_cache_fold(check, pair);
}

static inline uint64_t call_cache_store(_Atomic uint64_t *to, const void *from, uint64_t check) {
    uint64_t pair[2];
    memcpy(pair, from, sizeof pair);
    atomic_store_explicit(&to[0], pair[0], memory_order_relaxed);
    atomic_store_explicit(&to[1], pair[1], memory_order_relaxed);
    return call_cache_fold(check, pair);
}

/* It misses if the methods need more room, and may write to that room even if it misses. */
static inline bool call_cache_get(struct call_cache *cache, uintptr_t pc, struct known_call *call,
                                  struct raw_frame *methods, uint32_t room) {
    _Atomic uint64_t *entry = call_cache_entry(cache, pc);
    uint64_t check = call_cache_load(entry + 1, call, pc);
    if (call->method_count > CALL_CACHE_MAX_METHODS || call->method_count > room)
        return false;
    for (size_t i = 0; i < call->method_count; i++)
        check = call_cache_load(entry + CALL_HEADER_WORDS + 2 * i, &methods[i], check);
    return check == atomic_load_explicit(entry, memory_order_relaxed);
}

static inline void call_cache_put(struct call_cache *cache, uintptr_t pc, const struct known_call *call,
                                  const struct raw_frame *methods) {
    _Atomic uint64_t *entry = call_cache_entry(cache, pc);
    uint64_t check = call_cache_store(entry + 1, call, pc);
    for (size_t i = 0; i < call->method_count; i++)
        check = call_cache_store(entry + CALL_HEADER_WORDS + 2 * i, &methods[i], check);
    atomic_store_explicit(entry, check, memory_order_relaxed);
}

#endif
