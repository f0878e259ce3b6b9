#include <pthread.h>

#include "harness/unit.h"
#include "sigsafe/guard/word_cache.h"
#include "sigsafe/hotspot/call_cache.h"

enum { THREADS = 4, ROUNDS = 200000, KEYS = 3 };

static struct word_cache cache;
static uint64_t keys[KEYS];
static _Atomic int hits, wrong_hits;

static void value_of(uint64_t key, uint64_t value[WORD_CACHE_VALUE_WORDS]) {
    for (int i = 0; i < WORD_CACHE_VALUE_WORDS; i++)
        value[i] = hash_word(key + (uint64_t)i) ^ hash_word(key) >> 29;
}

/* All go to the first entry. */
static void choose_keys(void) {
    uint64_t key = 1;
    for (int i = 0; i < KEYS; keys[i++] = key++)
        while (hash_word(key) >> (64 - WORD_CACHE_BITS) != 0)
            key++;
}

static void *get_and_put(void *number) {
    uint64_t seed = (uintptr_t)number;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t key = keys[test_random(&seed) % KEYS], right[WORD_CACHE_VALUE_WORDS], found[WORD_CACHE_VALUE_WORDS];
        value_of(key, right);
        if (word_cache_get(&cache, key, found))
            atomic_fetch_add_explicit(memcmp(found, right, sizeof right) ? &wrong_hits : &hits, 1,
                                      memory_order_relaxed);
        else
            word_cache_put(&cache, key, right);
    }
    return NULL;
}

TEST(threads_that_fight_over_an_entry_get_their_own_value_or_none) {
    choose_keys();
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, get_and_put, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong_hits, 0);
    assert_true(hits > 0);
}

/* A weakly ordered CPU may show a reader any mixture of the words of two writers. */
TEST(every_mixture_of_two_entries_is_a_miss) {
    enum { WORDS = WORD_CACHE_VALUE_WORDS + 1 };
    choose_keys();
    uint64_t entries[2][WORDS], value[WORD_CACHE_VALUE_WORDS];
    for (int writer = 0; writer < 2; writer++) {
        value_of(keys[writer], value);
        word_cache_put(&cache, keys[writer], value);
        for (int i = 0; i < WORDS; i++)
            entries[writer][i] = cache.entries[0][i];
    }
    for (int mixture = 0; mixture < 1 << WORDS; mixture++) {
        for (int i = 0; i < WORDS; i++)
            cache.entries[0][i] = entries[mixture >> i & 1][i];
        assert_int_equal(word_cache_get(&cache, keys[0], value), mixture == 0);
        assert_int_equal(word_cache_get(&cache, keys[1], value), mixture == (1 << WORDS) - 1);
    }
}

static struct call_cache calls;

static void put_call(uintptr_t pc, uint16_t count) {
    struct raw_frame methods[CALL_CACHE_MAX_METHODS];
    for (uint16_t i = 0; i < count; i++)
        methods[i] = (struct raw_frame){.id = pc + i, .bci = (uint16_t)pc};
    call_cache_put(&calls, pc, &(struct known_call){pc, (int32_t)pc, 4, count}, methods);
}

static bool has_call(uintptr_t pc, uint32_t room) {
    struct known_call call;
    struct raw_frame methods[CALL_CACHE_MAX_METHODS];
    if (!call_cache_get(&calls, pc, &call, methods, room))
        return false;
    assert_true(call.blob == pc && call.method_count > 0);
    for (uint16_t i = 0; i < call.method_count; i++)
        assert_int_equal(methods[i].id, pc + i);
    return true;
}

static uintptr_t address_after(uintptr_t pc, const _Atomic uint64_t *entry) {
    while (call_cache_entry(&calls, ++pc) != entry)
        continue;
    return pc;
}

TEST(a_call_is_a_miss_if_it_is_torn_or_a_neighbour_has_overwritten_its_end) {
    enum { METHODS = 3, WORDS = CALL_HEADER_WORDS + 2 * METHODS };
    _Atomic uint64_t *entry = call_cache_entry(&calls, 1);
    const uintptr_t pcs[] = {1, address_after(1, entry)};
    uint64_t entries[2][WORDS];
    for (int writer = 0; writer < 2; writer++) {
        put_call(pcs[writer], METHODS);
        for (int i = 0; i < WORDS; i++)
            entries[writer][i] = entry[i];
    }
    for (int mixture = 0; mixture < 1 << WORDS; mixture++) {
        for (int i = 0; i < WORDS; i++)
            entry[i] = entries[mixture >> i & 1][i];
        assert_int_equal(has_call(pcs[0], METHODS), mixture == 0);
        assert_int_equal(has_call(pcs[1], METHODS), mixture == (1 << WORDS) - 1);
    }
    assert_false(has_call(pcs[1], METHODS - 1));
    put_call(address_after(1, entry + CALL_CACHE_LINE_WORDS), 1);
    assert_false(has_call(pcs[1], METHODS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_fight_over_an_entry_get_their_own_value_or_none),
        cmocka_unit_test(every_mixture_of_two_entries_is_a_miss),
        cmocka_unit_test(a_call_is_a_miss_if_it_is_torn_or_a_neighbour_has_overwritten_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
