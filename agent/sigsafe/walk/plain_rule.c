/* DWARF 5, section 6.4, in the form of .eh_frame. Only the frame pointer and the return address are followed. */
#include "sigsafe/walk/plain_rule.h"

#include "sigsafe/arch.h"

enum { ADVANCE = 0x40, OFFSET = 0x80, RESTORE = 0xC0, OPERAND_MASK = 0x3F };
enum { NOP, ADVANCE_1 = 2, ADVANCE_2, ADVANCE_4, OFFSET_EXTENDED, RESTORE_EXTENDED };
enum { REMEMBER_STATE = 0xA, RESTORE_STATE, DEF_CFA, DEF_CFA_REGISTER, DEF_CFA_OFFSET };
enum { NEGATE_RA_STATE = 0x2D, ARGS_SIZE };
enum { RELATIVE_32 = 0x1B };
enum { MAX_REMEMBERED = 4, MAX_RECORD_BYTES = 1 << 16, MAX_OFFSET = 1 << 26 };

/* Where the registers are saved counts from the CFA; 0 if they still hold the caller's values. */
struct row {
    int64_t cfa_register, cfa_offset, saved_fp, saved_pc;
};

struct program {
    uintptr_t at, end, location, pc;
    int64_t code_unit, data_unit, pc_register;
    struct row row, initial, remembered[MAX_REMEMBERED];
    int remembered_count;
};

/* Of LEB128, no more than fits in 28 bits: what is longer puts the program past its end. */
static int64_t take_number(struct program *program, bool is_signed) {
    int64_t value = 0;
    for (int shift = 0; shift < 28; shift += 7) {
        uint8_t byte = peek_u8(program->at++);
        value |= (int64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return is_signed && byte & 0x40 ? value - (INT64_C(0x80) << shift) : value;
    }
    program->at = program->end + 1;
    return 0;
}

static uintptr_t take_bytes(struct program *program, int count) {
    uintptr_t value = 0;
    for (int i = 0; i < count; i++)
        value |= (uintptr_t)peek_u8(program->at++) << 8 * i;
    return value;
}

static bool save(struct program *program, int64_t number) {
    int64_t offset = take_number(program, false) * program->data_unit;
    if (number == DWARF_FP)
        program->row.saved_fp = offset;
    if (number == program->pc_register)
        program->row.saved_pc = offset;
    return offset != 0 && number != DWARF_SP;
}

static bool restore(struct program *program, int64_t number) {
    if (number == DWARF_FP)
        program->row.saved_fp = program->initial.saved_fp;
    if (number == program->pc_register)
        program->row.saved_pc = program->initial.saved_pc;
    return true;
}

static bool advance(struct program *program, uintptr_t units) {
    program->location += units * (uintptr_t)program->code_unit;
    return true;
}

static bool execute(struct program *program, uint8_t operation) {
    switch (operation >= ADVANCE ? operation & ~OPERAND_MASK : operation) {
    case ADVANCE:
        return advance(program, operation & OPERAND_MASK);
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        return advance(program, take_bytes(program, 1 << (operation - ADVANCE_1)));
    case OFFSET:
        return save(program, operation & OPERAND_MASK);
    case OFFSET_EXTENDED:
        return save(program, take_number(program, false));
    case RESTORE:
        return restore(program, operation & OPERAND_MASK);
    case RESTORE_EXTENDED:
        return restore(program, take_number(program, false));
    case REMEMBER_STATE:
        if (program->remembered_count == MAX_REMEMBERED)
            return false;
        program->remembered[program->remembered_count++] = program->row;
        return true;
    case RESTORE_STATE:
        if (program->remembered_count == 0)
            return false;
        program->row = program->remembered[--program->remembered_count];
        return true;
    case DEF_CFA:
        program->row.cfa_register = take_number(program, false);
        program->row.cfa_offset = take_number(program, false);
        return true;
    case DEF_CFA_REGISTER:
        program->row.cfa_register = take_number(program, false);
        return true;
    case DEF_CFA_OFFSET:
        program->row.cfa_offset = take_number(program, false);
        return true;
    case ARGS_SIZE:
        take_number(program, false);
        return true;
    default:
        return operation == NOP || operation == NEGATE_RA_STATE; /* every return address is stripped anyway */
    }
}

static bool run(struct program *program) {
    while (program->at < program->end && program->location <= program->pc)
        if (!execute(program, peek_u8(program->at++)))
            return false;
    return program->at <= program->end;
}

static bool open_record(struct program *program, uintptr_t record) {
    program->at = record;
    uintptr_t size = take_bytes(program, 4);
    program->end = program->at + size;
    return size < MAX_RECORD_BYTES;
}

/* Its augmentation must be "zR", with a personality routine and language data between the two in C++. */
static bool run_cie(struct program *program, uintptr_t cie) {
    if (!open_record(program, cie) || take_bytes(program, 4) != 0 || take_bytes(program, 1) != 1 ||
        take_bytes(program, 1) != 'z')
        return false;
    program->at += peek_u8(program->at) == 'P';
    program->at += peek_u8(program->at) == 'L';
    if (take_bytes(program, 2) != 'R')
        return false;
    program->code_unit = take_number(program, false);
    program->data_unit = take_number(program, true);
    program->pc_register = (int64_t)take_bytes(program, 1);
    uintptr_t augmentation_bytes = (uintptr_t)take_number(program, false);
    program->at += augmentation_bytes;
    return program->at <= program->end && peek_u8(program->at - 1) == RELATIVE_32 && run(program);
}

static bool is_small(int64_t offset) {
    return offset > -MAX_OFFSET && offset < MAX_OFFSET;
}

static struct rule_term term_of(const struct row *row, int64_t saved, int64_t number) {
    struct rule_term loaded = {(int32_t)(row->cfa_offset + saved), (uint8_t)row->cfa_register, true, 0};
    return saved ? loaded : (struct rule_term){.base = (uint8_t)number};
}

bool plain_rule_read(struct unwind_entry entry, uintptr_t pc, struct unwind_rule *rule) {
    struct program program = {.location = entry.function, .pc = pc, .row.cfa_register = DWARF_PC};
    if (!entry.fde || !run_cie(&program, entry.fde + 4 - (uint32_t)peek_i32(entry.fde + 4)) ||
        !open_record(&program, entry.fde))
        return false;
    program.initial = program.row;
    program.at += 8; /* the way to the CIE, and the function's address */
    uintptr_t code_bytes = take_bytes(&program, 4), augmentation_bytes = (uintptr_t)take_number(&program, false);
    program.at += augmentation_bytes;
    const struct row *row = &program.row;
    if (pc - entry.function >= code_bytes || !run(&program) || row->cfa_register >= DWARF_PC ||
        program.pc_register > DWARF_PC || (!row->saved_pc && program.pc_register == DWARF_PC) ||
        !is_small(row->cfa_offset) || !is_small(row->saved_fp) || !is_small(row->saved_pc))
        return false;
    *rule = (struct unwind_rule){{.offset = (int32_t)row->cfa_offset, .base = (uint8_t)row->cfa_register},
                                 term_of(row, row->saved_pc, program.pc_register),
                                 term_of(row, row->saved_fp, DWARF_FP)};
    return true;
}
