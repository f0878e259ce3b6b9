/* libunwind is the oracle, over the code of this program and its libraries. */
#include <string.h>

#include "harness/unit.h"
#include "native/modules.h"
#include "native/unwinder.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/guard/memory.h"
#include "sigsafe/walk/plain_rule.h"

enum { ADDRESSES = 30000, CORRUPTIONS = 20000, COPIED_BYTES = 256 };

static int set_up(void **state) {
    (void)state;
    struct error error;
    modules_refresh();
    return unwinder_load(&error);
}

/* cmocka installs its own handler for each test. */
static void put_guard_in_front(void) {
    assert_int_equal(guard_install(), 0);
}

static uintptr_t any_address(const struct native_segment *segment, uint64_t *seed) {
    return segment->begin + test_random(seed) % (segment->end - segment->begin);
}

TEST(a_plain_rule_is_the_one_that_libunwind_finds_and_few_are_not_plain) {
    put_guard_in_front();
    int plain_count = 0, other_count = 0;
    uint64_t seed = 1;
    for (int i = 0; i < ADDRESSES; i++) {
        const struct native_segment *segment = &native_code.segments[(uint32_t)i % native_code.count];
        uintptr_t pc = any_address(segment, &seed);
        struct unwind_entry entry = unwind_entry_find(segment, pc);
        struct unwind_rule ours, theirs = unwind_rule_ask_library(segment, pc, entry.fde);
        if (plain_rule_read(entry, pc, &ours)) {
            assert_memory_equal(&ours, &theirs, sizeof ours);
            plain_count++;
        } else {
            other_count += theirs.sp.base != RULE_UNKNOWN;
        }
    }
    assert_true(plain_count > ADDRESSES / 4 && other_count < plain_count / 10);
}

struct reading {
    struct unwind_entry entry;
    uintptr_t pc;
    struct unwind_rule rule;
    bool is_plain;
};

static void read_rule(void *context) {
    struct reading *reading = context;
    reading->is_plain = plain_rule_read(reading->entry, reading->pc, &reading->rule);
}

TEST(corrupt_unwind_data_gives_no_rule_or_one_of_known_registers) {
    const struct native_segment *segment = native_code_find((uintptr_t)read_rule);
    put_guard_in_front();
    static uint8_t copy[2 * COPIED_BYTES];
    int plain_count = 0;
    uint64_t seed = 1;
    for (int i = 0; i < CORRUPTIONS; i++) {
        struct reading reading = {.pc = any_address(segment, &seed)};
        reading.entry = unwind_entry_find(segment, reading.pc);
        if (!reading.entry.fde)
            continue;
        uintptr_t fde = reading.entry.fde, cie = fde + 4 - (uint32_t)peek_i32(fde + 4);
        for (int at = 0; at < COPIED_BYTES; at++) {
            copy[at] = at < 4 + peek_i32(cie) ? peek_u8(cie + at) : 0;
            copy[COPIED_BYTES + at] = at < 4 + peek_i32(fde) ? peek_u8(fde + at) : 0;
        }
        memcpy(copy + COPIED_BYTES + 4, &(uint32_t){COPIED_BYTES + 4}, 4);
        for (uint64_t left = 1 + test_random(&seed) % 4; left > 0; left--)
            copy[test_random(&seed) % 2 * COPIED_BYTES + test_random(&seed) % 48] = (uint8_t)test_random(&seed);
        reading.entry.fde = (uintptr_t)copy + COPIED_BYTES;
        guard_run(read_rule, &reading);
        plain_count += reading.is_plain;
        assert_true(!reading.is_plain || (reading.rule.sp.base < RULE_UNKNOWN && reading.rule.pc.base < RULE_UNKNOWN));
    }
    assert_in_range(plain_count, CORRUPTIONS / 50, CORRUPTIONS - CORRUPTIONS / 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_rule_is_the_one_that_libunwind_finds_and_few_are_not_plain),
        cmocka_unit_test(corrupt_unwind_data_gives_no_rule_or_one_of_known_registers),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
