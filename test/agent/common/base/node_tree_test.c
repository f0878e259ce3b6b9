#include <string.h>

#include "base/node_tree.h"
#include "harness/unit.h"

TEST(every_pair_keeps_the_id_that_it_got_first) {
    enum { KEYS = 4, NODES = 20000 };
    static uint32_t expected[NODES + 8][KEYS];
    memset(expected, 0xFF, sizeof expected);
    struct node_tree tree = {0};
    assert_int_equal(node_tree_append(&tree, (struct tree_node){0, NODE_NONE}), 0);
    for (uint64_t seed = 1; tree.count < NODES;) {
        uint32_t parent = (uint32_t)(test_random(&seed) % tree.count);
        for (uint64_t left = test_random(&seed) % 8; left > 0; left--) {
            struct tree_node node = {parent, (uint32_t)(test_random(&seed) % KEYS)};
            uint32_t *id = &expected[parent][node.key];
            assert_int_equal(node_tree_find(&tree, node), *id);
            if (*id == NODE_NONE) {
                *id = tree.count;
                assert_int_equal(node_tree_append(&tree, node), *id);
            }
            parent = *id;
        }
    }
    assert_in_range(tree.branch_count, NODES / 10, NODES / 2);
    node_tree_release(&tree);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_pair_keeps_the_id_that_it_got_first)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
