/* Linked as the agent is, so that malloc and its kin go through large_blocks.c. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/unit.h"

enum { BLOCKS = 16, STEPS = 5000, LARGEST_BYTES = 100 << 10, MODEST_BYTES = 20 << 10 };

static void assert_filled(const unsigned char *bytes, size_t size, unsigned char value) {
    assert_true(size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0));
}

TEST(blocks_keep_their_bytes_and_calloc_gives_zeros) {
    uint64_t seed = 1;
    struct {
        unsigned char *bytes;
        size_t size;
    } blocks[BLOCKS] = {0};
    for (int step = 0; step < STEPS; step++) {
        size_t index = test_random(&seed) % BLOCKS, size = 1 + test_random(&seed) % LARGEST_BYTES;
        unsigned char *bytes = blocks[index].bytes, mark = (unsigned char)(index + 1);
        assert_filled(bytes, blocks[index].size, mark);
        if (test_random(&seed) % 2) {
            free(bytes);
            assert_non_null(bytes = calloc(1, size));
            assert_filled(bytes, size, 0);
        } else {
            assert_non_null(bytes = realloc(bytes, size));
            assert_filled(bytes, size < blocks[index].size ? size : blocks[index].size, mark);
        }
        blocks[index].bytes = memset(bytes, mark, size);
        blocks[index].size = size;
    }
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i].bytes);
}

static int count_still_mapped_after_free(size_t size) {
    void *volatile blocks[BLOCKS];
    uintptr_t pages[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = malloc(size);
        pages[i] = (uintptr_t)blocks[i] & -(uintptr_t)getpagesize();
    }
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    int count = 0;
    for (int i = 0; i < BLOCKS; i++)
        count += msync((void *)pages[i], 1, MS_ASYNC) == 0;
    return count;
}

TEST(only_a_few_small_mappings_outlive_their_blocks) {
    assert_int_equal(count_still_mapped_after_free(MODEST_BYTES), 4);
    assert_int_equal(count_still_mapped_after_free(LARGEST_BYTES), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_keep_their_bytes_and_calloc_gives_zeros),
                                       cmocka_unit_test(only_a_few_small_mappings_outlive_their_blocks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
