#include "harness/unit.h"
#include "session/sampling/known_stacks.h"

enum { DEEPEST = 9, BRANCHES = 4, SEARCHES = 100000 };

/* A stack's id spells its frames, so a wrong one shows. The frames differ in one field each. */
TEST(a_stack_is_found_with_its_own_id_or_not_at_all) {
    static const struct raw_frame choices[BRANCHES] = {{.id = 8}, {.id = 16}, {8, .bci = 1}, {8, .fingerprint = 1}};
    struct known_stacks known = {0};
    size_t all_count = 0, all_unknown_count = 0;
    uint64_t seed = 1;
    for (int search = 0; search < SEARCHES; search++) {
        struct raw_frame frames[DEEPEST];
        size_t count = test_random(&seed) % (DEEPEST + 1), unknown_count;
        uint32_t ids[DEEPEST + 1], stack;
        ids[count] = 0;
        for (size_t i = count; i-- > 0;) {
            uint32_t choice = (uint32_t)(test_random(&seed) % BRANCHES);
            frames[i] = choices[choice];
            ids[i] = ids[i + 1] * BRANCHES + choice + 1;
        }
        assert_true(known_stacks_find(&known, frames, count, &stack, &unknown_count));
        assert_int_equal(stack, ids[unknown_count]);
        for (size_t i = 0; i < unknown_count; i++)
            known_stacks_add(&known, i, ids[i]);
        all_count += count;
        all_unknown_count += unknown_count;
    }
    assert_true(all_unknown_count < all_count / 5);
    known_stacks_release(&known);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stack_is_found_with_its_own_id_or_not_at_all)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
