/* native_code.h: the executable segments of the loaded libraries, and their unwind rules. The native module keeps the
 * table; handlers read it without a lock, and only under the guard, since a library can go at any time. */
#ifndef CPROF_SIGSAFE_WALK_NATIVE_CODE_H
#define CPROF_SIGSAFE_WALK_NATIVE_CODE_H
#include <libunwind.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MAX_NATIVE_SEGMENTS = 8192 };

struct native_segment {
    _Atomic uintptr_t begin, end; /* end is 0 in a free entry, and is written last */
    _Atomic uintptr_t eh_frame_header;
};

struct native_code {
    struct native_segment segments[MAX_NATIVE_SEGMENTS];
    _Atomic uint32_t count;
    _Atomic uint32_t generation; /* changes when a segment goes, which outdates every cached rule */

    uintptr_t program_entry;
    _Atomic uintptr_t thread_return; /* on musl, which has no unwind data: where a thread's function returns to */
    uintptr_t fiber_return;          /* where the function of a makecontext returns to, which follows no call */

    /* libunwind's remote API. Without an address space, frame pointers are followed instead. */
    unw_addr_space_t address_space;
    int (*init_remote)(unw_cursor_t *, unw_addr_space_t, void *);
    int (*step)(unw_cursor_t *);
    int (*get_reg)(unw_cursor_t *, int, unw_word_t *);
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int, void *);
};

extern struct native_code native_code;
extern unw_accessors_t unwind_rule_accessors;

/* The segment that holds this address, or NULL. */
const struct native_segment *native_code_find(uintptr_t pc);

/* A register plus an offset, or the word stored there. */
struct rule_term {
    int32_t offset;
    uint8_t base; /* a DWARF register, or one of those below */
    bool loads;
    int16_t addend; /* added after loading */
};
enum { RULE_UNKNOWN = 0xF0, RULE_UNDEFINED, RULE_SIGNAL_FRAME, RULE_BELOW_CALLER_SP };

/* How to get the caller's registers from the callee's. */
struct unwind_rule {
    struct rule_term sp, pc, fp;
};

struct unwind_entry {
    uintptr_t function, fde;
};

/* The last function with unwind data that begins at or before this address, or zeros. `segment` may be NULL. */
struct unwind_entry unwind_entry_find(const struct native_segment *segment, uintptr_t pc);
/* libunwind takes microseconds, and a short lock of its own with all signals blocked. */
struct unwind_rule unwind_rule_ask_library(const struct native_segment *segment, uintptr_t pc, uintptr_t fde);
/* That, unless the rule is a plain one. */
struct unwind_rule unwind_rule_derive(const struct native_segment *segment, uintptr_t pc);

#endif
