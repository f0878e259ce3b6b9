#include "sigsafe/walk/native_frame.h"

#include "sigsafe/arch.h"
#include "sigsafe/guard/guard.h"
#include "sigsafe/guard/word_cache.h"
#include "sigsafe/hotspot/code_cache.h"
#include "sigsafe/walk/native_code.h"

enum { LARGEST_FRAME_BYTES = 16 << 20, GENERATION_SHIFT = 48, PREFETCHED_FRAMES = 32 };

struct native_code native_code;

WORD_CACHE_HOLDS(struct unwind_rule);
static struct word_cache rules;

const struct native_segment *native_code_find(uintptr_t pc) {
    for (uint32_t i = 0, count = native_code.count; i < count; i++)
        if (pc < native_code.segments[i].end && pc >= native_code.segments[i].begin)
            return &native_code.segments[i];
    return NULL;
}

bool native_code_contains(uintptr_t pc) {
    return native_code_find(pc) != NULL;
}

/* Relaxed: a stale value is no worse than that of a moment ago, and what a rule leads to is read under the guard. */
static uint64_t rule_key(uintptr_t pc) {
    return pc ^ (uint64_t)atomic_load_explicit(&native_code.generation, memory_order_relaxed) << GENERATION_SHIFT;
}

void native_frame_prefetch(struct machine_frame frame, uintptr_t stack_high) {
    __builtin_prefetch(word_cache_entry(&rules, rule_key(frame.pc)));
    for (int left = PREFETCHED_FRAMES; left > 0 && frame.fp >= frame.sp && frame.fp < stack_high - 2 * WORD; left--) {
        frame = frame_caller_by_pointer(frame.fp);
        __builtin_prefetch(word_cache_entry(&rules, rule_key(frame.pc - 1)));
    }
}

static struct unwind_rule find_rule(uintptr_t pc) {
    struct unwind_rule rule;
    uint64_t key = rule_key(pc);
    if (key && word_cache_get(&rules, key, &rule))
        return rule;
    const struct native_segment *segment = native_code_find(pc);
    if (!segment)
        return (struct unwind_rule){.sp.base = RULE_UNKNOWN};
    rule = unwind_rule_derive(segment, pc);
    word_cache_put(&rules, key, &rule);
    return rule;
}

struct evaluation {
    struct machine_frame callee;
    const ucontext_t *context;
    uintptr_t caller_sp;
};

/* Yields 0 where it cannot tell. Wrong unwind data must not end the walk with a fault, since Java frames may follow. */
static uintptr_t evaluate(const struct evaluation *from, struct rule_term term) {
    uintptr_t base = term.base == DWARF_SP                   ? from->callee.sp
                     : term.base == DWARF_FP                 ? from->callee.fp
                     : term.base == RULE_BELOW_CALLER_SP     ? from->caller_sp
                     : term.base < DWARF_PC && from->context ? context_dwarf_register(from->context, term.base)
                                                             : 0;
    uintptr_t value = base ? base + (uintptr_t)(intptr_t)term.offset : 0;
    if (!term.loads || !value)
        return value;
    return guard_read_word(value, &value) ? value + (uintptr_t)(intptr_t)term.addend : 0;
}

static void check_follows_call(void *context) {
    uintptr_t *pc = context;
    if (!arch_follows_call(*pc))
        *pc = 0;
}

/* Where a call pushes nothing, the saved fp and pc may lie anywhere in a frame. Unwind data says how far above sp. */
static uintptr_t deduce_sp(struct machine_frame frame) {
    if (CALL_PUSHED_BYTES)
        return frame.sp;
    struct rule_term saved_fp = find_rule(frame.pc - 1).fp;
    uintptr_t sp = frame.fp - (uintptr_t)(intptr_t)saved_fp.offset;
    return saved_fp.base == DWARF_SP && saved_fp.loads && sp > frame.sp ? sp : frame.sp;
}

enum native_step native_frame_follow_pointer(struct machine_frame *frame, bool changes_stack) {
    struct machine_frame caller = {.sp = frame->fp + 2 * WORD};
    if ((!changes_stack && frame->fp - frame->sp > LARGEST_FRAME_BYTES) || frame->fp % WORD != 0 ||
        !guard_read_word(frame->fp, &caller.fp) || !guard_read_word(frame->fp + WORD, &caller.pc))
        return NATIVE_LOST;
    caller.pc = arch_plain_address(caller.pc);
    /* An fp that the code has merely left alone leads past the Java frame that called it. */
    if (!native_code_contains(caller.pc) || !guard_run(check_follows_call, &caller.pc))
        return NATIVE_LOST;
    /* A goroutine begins with no frame pointer, and a return address that is made up. */
    if (!caller.pc)
        return caller.fp ? NATIVE_LOST : NATIVE_ROOT;
    *frame = (struct machine_frame){caller.pc, deduce_sp(caller), caller.fp};
    return NATIVE_CALLER;
}

enum native_step native_frame_step(struct machine_frame *frame, bool interrupted, const ucontext_t *context) {
    if (frame->pc - native_code.program_entry < START_BYTES || (IS_MUSL && frame->pc == native_code.thread_return))
        return NATIVE_ROOT; /* old toolchains do not say so in their unwind data */
    struct unwind_rule rule = find_rule(frame->pc - !interrupted);
    if (rule.sp.base == RULE_SIGNAL_FRAME) {
        *frame = context_frame(context_of_signal_frame(frame->sp));
        return NATIVE_INTERRUPTED;
    }
    /* A leaf may have its return address in a register, and of a waiting thread only pc and sp are known. */
    if (rule.sp.base == RULE_UNKNOWN || (rule.pc.base < DWARF_PC && !rule.pc.loads && !context))
        return NATIVE_NO_RULE;
    if (rule.pc.base == RULE_UNDEFINED)
        return NATIVE_ROOT;
    struct evaluation from = {*frame, context, 0};
    from.caller_sp = evaluate(&from, rule.sp);
    struct machine_frame caller = {arch_plain_address(evaluate(&from, rule.pc)), from.caller_sp,
                                   evaluate(&from, rule.fp)};
    /* Only a signal's frame stores both sp and pc. Its handler may have run on another stack. */
    bool is_signal_frame = rule.sp.loads && rule.pc.base == DWARF_SP;
    if (!caller.pc || (!is_signal_frame && (caller.sp < frame->sp || caller.sp - frame->sp > LARGEST_FRAME_BYTES)))
        return NATIVE_LOST;
    *frame = caller;
    return is_signal_frame ? NATIVE_INTERRUPTED : NATIVE_CALLER;
}
