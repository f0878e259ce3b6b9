/* A stack is a chain of segments: native frames, Java frames, native frames that called those, and so on. Each time
 * Java code calls out, HotSpot records the frame in an anchor, so a failure among native frames loses only those. */
#include "sigsafe/walk/walk.h"

#include <signal.h>

#include "sigsafe/guard/guard.h"
#include "sigsafe/hotspot/code_cache.h"
#include "sigsafe/walk/incomplete_frame.h"
#include "sigsafe/walk/native_code.h"
#include "sigsafe/walk/native_frame.h"

/* Steps that add no frame, such as entry frames, must not go on for ever on a corrupt stack. */
enum { SPARE_STEPS = 64 };

static void move_to_anchor(struct walk *walk) {
    struct machine_frame anchor = walk->anchor;
    walk->anchor.sp = 0;
    if (!java_thread_stack_holds(&walk->thread, anchor.sp)) {
        walk_end(walk, BROKEN("anchor"));
        return;
    }
    /* A stub sets the anchor a few instructions before its call stores the return address. */
    if (!anchor.pc && walk->at.sp == anchor.sp && code_cache_contains(walk->at.pc))
        return;
    if (!anchor.pc)
        anchor.pc = frame_return_address(anchor.sp);
    walk_move(walk, anchor);
    if (!code_cache_contains(anchor.pc))
        walk_end(walk, BROKEN("anchor"));
}

static bool is_on_other_stack(const struct walk *walk) {
    return walk->at.sp < walk->thread.stack_low || walk->at.sp >= walk->thread.stack_high;
}

struct emulation {
    struct walk *walk;
    struct machine_frame *caller;
    bool found;
};

static void emulate_native_code(void *context) {
    struct emulation *emulation = context;
    emulation->found =
        incomplete_frame_caller(emulation->walk, &(struct code_site){.kind = SITE_STUB}, emulation->caller);
}

/* Such code is mostly hand-written, like a stub, and often keeps no frame pointer. */
static enum native_step step_without_rule(struct walk *walk, struct machine_frame *caller) {
    struct emulation emulation = {walk, caller, false};
    if (jvm_layout.can[JVM_FRAMES] && native_code_contains(walk->at.pc))
        guard_run(emulate_native_code, &emulation);
    /* Go's frame pointers lead from a goroutine back to the thread that called it. */
    bool changes_stack = is_on_other_stack(walk) && java_thread_stack_holds(&walk->thread, walk->at.fp);
    return emulation.found ? NATIVE_CALLER : native_frame_follow_pointer(caller, changes_stack);
}

static bool is_return_address(uintptr_t pc) {
    return (code_cache_contains(pc) || native_code_contains(pc)) && arch_follows_call(pc);
}

static void deduce_frame_pointer(void *context) {
    struct walk *walk = context;
    uintptr_t function = unwind_entry_find(native_code_find(walk->at.pc), walk->at.pc - !walk->interrupted).function;
    walk->at.fp = arch_deduce_frame_pointer(&walk->emulator, function, walk->at, is_return_address);
}

static enum native_step step_native(struct walk *walk, struct machine_frame *caller) {
    *caller = walk->at;
    enum native_step step = native_frame_step(caller, walk->interrupted, walk->context);
    /* Of a waiting thread only pc and sp are known, until a frame has saved fp. Where a call pushes nothing, even a
     * leaf needs it. */
    if (!walk->at.fp && (step == NATIVE_LOST || (step == NATIVE_NO_RULE && !CALL_PUSHED_BYTES && !walk->context)) &&
        guard_run(deduce_frame_pointer, walk)) {
        *caller = walk->at;
        step = native_frame_step(caller, walk->interrupted, walk->context);
    }
    return step == NATIVE_NO_RULE ? step_without_rule(walk, caller) : step;
}

/* musl calls main from a function that has no unwind data and never returns. */
static bool has_left_main(const struct walk *walk) {
    return IS_MUSL && walk->count > 1 && walk->frames[walk->count - 2].kind == RAW_NATIVE &&
           native_code_find(walk->frames[walk->count - 2].id) == native_code_find(native_code.program_entry) &&
           native_code_find(walk->at.pc) == native_code_find(native_code.thread_return);
}

/* Nothing on a fiber's stack says who switched to it, but the thread's last Java frame is known. */
static void leave_native_frames(struct walk *walk, enum native_step step) {
    if (!walk->anchor.sp) {
        walk_end(walk, step == NATIVE_ROOT ? NULL : BROKEN("native"));
        return;
    }
    walk_add(walk, raw_marker(step == NATIVE_ROOT && is_on_other_stack(walk) ? STACK_SWITCH : BROKEN("native")));
    move_to_anchor(walk);
}

static void walk_native_frame(struct walk *walk) {
    if (walk->at.pc == native_code.fiber_return) {
        leave_native_frames(walk, NATIVE_ROOT);
        return;
    }
    walk_add_address(walk, RAW_NATIVE);
    if (walk->done)
        return;
    struct machine_frame caller;
    enum native_step step = has_left_main(walk) ? NATIVE_ROOT : step_native(walk, &caller);
    if (step == NATIVE_CALLER) {
        walk_move(walk, caller);
    } else if (step == NATIVE_INTERRUPTED) {
        walk->context = walk->first_context = context_of_signal_frame(walk->at.sp);
        walk->at = caller;
        walk->interrupted = true;
    } else {
        leave_native_frames(walk, step);
    }
}

/* The JVM's own code calls some stubs, such as those for copying and for flushing caches. */
static bool is_stub_among_native_frames(const struct walk *walk) {
    if (code_is_interpreter(walk->at.pc) || walk->at.sp + 4 * WORD >= walk->anchor.sp)
        return false;
    uintptr_t blob = code_blob_find(walk->at.pc);
    return blob && code_blob_frame_bytes(blob) == 0 && !code_blob_is_nmethod(blob);
}

void walk_on(struct walk *walk) {
    for (uint32_t steps = 2 * walk->capacity + SPARE_STEPS; !walk->done; steps--) {
        if (steps == 0)
            walk_end(walk, BROKEN("loop"));
        else if (!code_cache_contains(walk->at.pc))
            walk_native_frame(walk);
        else if (!jvm_layout.can[JVM_FRAMES])
            walk_with_agct_alone(walk);
        else if (walk->anchor.sp && !is_stub_among_native_frames(walk))
            move_to_anchor(walk);
        else
            walk_generated_frame(walk);
    }
}

static void find_thread(void *context) {
    struct walk *walk = context;
    if (java_thread_current(&walk->thread))
        walk->anchor = java_thread_anchor(&walk->thread);
}

static void walk_from_start(void *context) {
    struct walk *walk = context;
    if (!walk->at.pc && !walk->context) {
        if (walk->anchor.sp)
            move_to_anchor(walk);
        else
            walk_end(walk, NULL);
    }
    if (!code_cache_contains(walk->at.pc) && java_thread_stack_holds(&walk->thread, walk->at.sp))
        native_frame_prefetch(walk->at, java_thread_stack_holds(&walk->thread, walk->anchor.sp)
                                            ? walk->anchor.sp
                                            : walk->thread.stack_high);
    walk_on(walk);
}

static bool faults_are_blocked(const ucontext_t *context) {
    return sigismember(&context->uc_sigmask, SIGSEGV) || sigismember(&context->uc_sigmask, SIGBUS);
}

void walk_begin(struct walk *walk, struct walk_start start) {
    walk->count = walk->upcall_begin = 0;
    walk->prefetched = 0;
    walk->is_imprecise = false;
    walk->cut = NULL;
    walk->done = false;
    /* It is made for signals. At an event every frame is complete, and our walker needs no second opinion. */
    walk->agct_is_due = walk->mode == WALK_COMPARE || (walk->mode == WALK_AGCT_FIRST && start.context);
    walk->thread = (struct java_thread){0};
    walk->anchor = (struct machine_frame){0};
    walk->context = walk->first_context = start.context;
    walk->interrupted = start.context != NULL;
    walk->at = start.context ? context_frame(start.context) : start.frame;
}

void walk_stack(struct walk *walk, struct walk_start start) {
    walk_begin(walk, start);
    walk->is_guarded = !(start.context && faults_are_blocked(start.context)) && guard_is_in_front();
    if (!walk->is_guarded) {
        /* The guard would not work: the kernel answers a blocked fault by killing the process. */
        if (walk->at.pc)
            walk_add_address(walk, code_cache_contains(walk->at.pc) ? RAW_STUB : RAW_NATIVE);
        walk_end(walk, BROKEN("signals-blocked"));
        return;
    }
    /* This reads past the end of a thread's record if it is no Java thread; a fault says the same. */
    guard_run(find_thread, walk);
    if (!guard_run(walk_from_start, walk))
        walk_end(walk, BROKEN("fault"));
}
