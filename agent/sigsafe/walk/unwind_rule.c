/* libunwind steps through one frame of a simulated thread, whose registers and stack hold values that say where they
 * came from. What it computes for the caller is then the rule itself, good for every later visit to that address.
 *
 * Such a value has a tag in its top byte and a biased addend in its low 28 bits. One that was loaded from the simulated
 * stack keeps the addend of its address in the 28 bits between. */
#include "sigsafe/arch.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/walk/native_code.h"
#include "sigsafe/walk/plain_rule.h"

enum {
    TAG_REGISTER = 0x20,
    TAG_LOADED = 0x40,
    TAG_LOADED_TWICE = 0x60,
    REGISTER_MASK = 0x1F,
    TAG_SHIFT = 56,
    FIELD_BITS = 28
};
#define BIAS (UINT64_C(1) << (FIELD_BITS - 1))
#define FIELD_MASK ((UINT64_C(1) << FIELD_BITS) - 1)

/* What linkers write at the start of .eh_frame_hdr: version 1, then the encodings of a pointer, a count and the table.
 */
enum { USUAL_HEADER = 0x3B031B01, HEADER_COUNT = 8, HEADER_TABLE = 12, TABLE_ENTRY_BYTES = 8 };

struct query {
    const struct native_segment *segment;
    uintptr_t pc, fde;
    bool found;
};

struct unwind_entry unwind_entry_find(const struct native_segment *segment, uintptr_t pc) {
    struct unwind_entry entry = {0};
    uintptr_t header = segment ? segment->eh_frame_header : 0;
    uintptr_t high = header && peek_i32(header) == USUAL_HEADER ? (uint32_t)peek_i32(header + HEADER_COUNT) : 0;
    for (uintptr_t low = 0; low < high;) {
        uintptr_t middle = (low + high) / 2, row = header + HEADER_TABLE + middle * TABLE_ENTRY_BYTES;
        /* Either way, the next row is on its way while this one is waited for. */
        __builtin_prefetch((const char *)row - (high - low) / 4 * TABLE_ENTRY_BYTES);
        __builtin_prefetch((const char *)row + (high - low) / 4 * TABLE_ENTRY_BYTES);
        uintptr_t function = header + (uintptr_t)(intptr_t)peek_i32(row);
        if (function <= pc) {
            entry = (struct unwind_entry){function, header + (uintptr_t)(intptr_t)peek_i32(row + 4)};
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return entry;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int with_rules, void *context) {
    struct query *query = context;
    uintptr_t header = query->segment->eh_frame_header, encodings, count;
    unw_dyn_info_t table = {.format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table.start_ip = query->segment->begin;
    table.end_ip = query->segment->end;
    if (pc != query->pc || pc < table.start_ip || pc >= table.end_ip || !header ||
        !guard_read_word(header, &encodings) || (uint32_t)encodings != USUAL_HEADER ||
        !guard_read_word(header + HEADER_COUNT, &count))
        return -UNW_EINVAL;
    table.u.rti.segbase = header;
    table.u.rti.table_data = header + HEADER_TABLE;
    table.u.rti.table_len = (uint32_t)count; /* in words, and an entry is one */
    query->found = native_code.search_table(space, pc, &table, info, with_rules, context) == 0;
    return query->found ? 0 : -UNW_EINVAL; /* with UNW_ENOINFO, libunwind would guess */
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context) {
    (void)space, (void)info, (void)context;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context) {
    (void)space, (void)context;
    *address = 0;
    return -UNW_ENOINFO;
}

struct reading {
    uintptr_t fde, address, word;
};

static void read_unwind_data(void *context) {
    struct reading *reading = context;
    reading->word = arch_plain_unwind_data(reading->fde, reading->address, peek_word(reading->address));
}

/* Faults end here, because nothing may jump out of libunwind. */
static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes, void *context) {
    (void)space;
    uint64_t tag = address >> TAG_SHIFT;
    if (writes || tag >= TAG_LOADED_TWICE)
        return -UNW_EINVAL;
    if (tag < TAG_REGISTER) {
        struct reading reading = {((struct query *)context)->fde, address, 0};
        bool is_read = guard_run(read_unwind_data, &reading);
        *value = reading.word;
        return is_read ? 0 : -UNW_EINVAL;
    }
    *value = (tag + TAG_LOADED - TAG_REGISTER) << TAG_SHIFT | (address & FIELD_MASK) << FIELD_BITS | BIAS;
    return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes, void *context) {
    (void)space;
    if (writes || number < 0 || number > DWARF_PC)
        return -UNW_EBADREG;
    *value = number == DWARF_PC ? ((struct query *)context)->pc : (uint64_t)(TAG_REGISTER + number) << TAG_SHIFT | BIAS;
    return 0;
}

unw_accessors_t unwind_rule_accessors = {.find_proc_info = find_proc_info,
                                         .put_unwind_info = put_unwind_info,
                                         .get_dyn_info_list_addr = get_dyn_info_list_addr,
                                         .access_mem = access_mem,
                                         .access_reg = access_reg};

static struct rule_term read_term(unw_cursor_t *cursor, int number) {
    unw_word_t value = 0;
    if (native_code.get_reg(cursor, number, &value) != 0 || value == 0)
        return (struct rule_term){.base = RULE_UNDEFINED};
    uint64_t tag = value >> TAG_SHIFT, kind = tag & ~(uint64_t)REGISTER_MASK;
    int32_t low = (int32_t)((value & FIELD_MASK) - BIAS), middle = (int32_t)((value >> FIELD_BITS & FIELD_MASK) - BIAS);
    if (kind == TAG_REGISTER)
        return (struct rule_term){.base = tag & REGISTER_MASK, .offset = low};
    if (kind == TAG_LOADED && low == (int16_t)low)
        return (struct rule_term){.base = tag & REGISTER_MASK, .offset = middle, .loads = true, .addend = (int16_t)low};
    /* A function that realigns its stack loads its caller's sp, and finds the rest from there. */
    if (kind == TAG_LOADED_TWICE)
        return (struct rule_term){.base = RULE_BELOW_CALLER_SP, .offset = middle, .loads = true};
    return (struct rule_term){.base = RULE_UNKNOWN};
}

struct unwind_rule unwind_rule_ask_library(const struct native_segment *segment, uintptr_t pc, uintptr_t fde) {
    struct unwind_rule rule = {.sp.base = RULE_UNKNOWN};
    struct query query = {.segment = segment, .pc = pc, .fde = fde};
    unw_cursor_t cursor;
    if (!native_code.address_space || native_code.init_remote(&cursor, native_code.address_space, &query) != 0 ||
        native_code.step(&cursor) < 0 || !query.found)
        return rule;
    rule.sp = read_term(&cursor, DWARF_SP);
    rule.pc = read_term(&cursor, UNW_REG_IP);
    rule.fp = read_term(&cursor, DWARF_FP);
    if (rule.pc.base == RULE_BELOW_CALLER_SP)
        rule.pc.offset -= rule.sp.addend;
    if (rule.fp.base == RULE_BELOW_CALLER_SP)
        rule.fp.offset -= rule.sp.addend;
    return rule;
}

struct attempt {
    const struct native_segment *segment;
    uintptr_t pc;
    struct unwind_entry entry;
    struct unwind_rule rule;
    bool has_rule;
};

static void try_without_library(void *context) {
    struct attempt *attempt = context;
    attempt->rule = (struct unwind_rule){.sp.base = RULE_SIGNAL_FRAME};
    attempt->has_rule = arch_is_signal_return(attempt->pc);
    attempt->entry = unwind_entry_find(attempt->segment, attempt->pc);
    attempt->has_rule = attempt->has_rule || plain_rule_read(attempt->entry, attempt->pc, &attempt->rule);
}

struct unwind_rule unwind_rule_derive(const struct native_segment *segment, uintptr_t pc) {
    struct attempt attempt = {.segment = segment, .pc = pc};
    guard_run(try_without_library, &attempt);
    return attempt.has_rule ? attempt.rule : unwind_rule_ask_library(segment, pc, attempt.entry.fde);
}
