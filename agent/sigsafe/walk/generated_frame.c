/* One step of our own walker through the interpreter, a compiled method or a stub. */
#include "sigsafe/hotspot/code_cache.h"
#include "sigsafe/hotspot/code_site.h"
#include "sigsafe/hotspot/interpreted_frame.h"
#include "sigsafe/hotspot/known_calls.h"
#include "sigsafe/hotspot/scope.h"
#include "sigsafe/walk/incomplete_frame.h"
#include "sigsafe/walk/walk.h"

/* Returns false if AsyncGetCallTrace has done the rest. */
static bool begin_java_frame(struct walk *walk, bool is_native, bool is_complete) {
    /* AsyncGetCallTrace knows nothing of the JVM's frames between two Java frames, as when a class is initialised.
     * Where its stacks and ours share a profile they must look alike, so only those below a native method stay. */
    if (walk->upcall_begin && !is_native && walk->mode != WALK_VM)
        walk->count = walk->upcall_begin;
    walk->upcall_begin = 0;
    return !(is_complete && walk->agct_is_due && walk_with_agct(walk));
}

/* A Java method is called by generated code alone. */
static void move_to_java_caller(struct walk *walk, struct machine_frame caller) {
    if (walk->done)
        return;
    if (!code_cache_contains(caller.pc) || caller.sp < walk->at.sp || caller.sp >= walk->thread.stack_high)
        walk_end(walk, BROKEN("return-address"));
    walk_move(walk, caller);
}

static void step_interpreted(struct walk *walk) {
    struct machine_frame caller;
    /* Without a frame, the interpreter also calls math routines and the search for an exception's handler. */
    bool may_be_incomplete = walk->interrupted || (walk->count > 0 && walk->frames[walk->count - 1].kind <= RAW_STUB &&
                                                   !walk->upcall_begin && !java_thread_anchor(&walk->thread).sp);
    /* A frame is never its own caller: JDK 21's call_VM may leave its return address in the link register. */
    if (may_be_incomplete && incomplete_interpreter_caller(walk, &caller) &&
        (caller.pc != walk->at.pc || caller.sp != walk->at.sp || caller.fp != walk->at.fp)) {
        walk_add_address(walk, RAW_STUB);
        if (!code_cache_contains(caller.pc))
            walk_end(walk, BROKEN("interpreter"));
        walk_move(walk, caller);
        return;
    }
    uintptr_t fp = walk->at.fp, live_bcp = walk->context ? context_bytecode_pointer(walk->context) : 0;
    struct raw_frame frame;
    bool is_native;
    if (!java_thread_stack_holds(&walk->thread, fp) || !interpreted_frame_read(fp, live_bcp, &frame, &is_native)) {
        walk_end(walk, BROKEN("interpreter"));
        return;
    }
    uint32_t position = walk->count;
    walk->at.sp = walk->at.sp < fp ? walk->at.sp : fp - interpreted_frame_fixed_bytes();
    if (!begin_java_frame(walk, is_native, true)) {
        if (live_bcp && position < walk->count) /* AsyncGetCallTrace sees only the frame's stale bytecode pointer */
            walk->frames[position].bci = frame.bci;
        return;
    }
    walk_add(walk, frame);
    move_to_java_caller(walk, interpreted_frame_caller(fp));
}

void walk_add_compiled_frames(struct walk *walk, const struct code_site *site) {
    uint32_t room = walk->capacity - walk->count, count = code_site_frames(site, walk->frames + walk->count, room);
    walk->count += count < room ? count : room;
    if (count > room)
        walk_end(walk, TRUNCATED);
}

/* Continuation.doYield has frozen the frames, and is about to load the carrier's sp from the thread. Or the JVM is
 * moving the anchor there, and has stored its sp but not yet its pc. */
static bool is_leaving_continuation(const struct walk *walk, const struct code_site *site) {
    return site->is_native && (walk->interrupted ? arch_find_continuation_entry(walk->at.pc, walk->at.pc + WORD) != 0
                                                 : walk_is_at_continuation_entry(walk));
}

static void step_incomplete_nmethod(struct walk *walk, struct code_site *site) {
    struct machine_frame caller = {0};
    bool found = incomplete_frame_caller(walk, site, &caller);
    if (found && walk->at.pc >= address_field_read(site->blob, &jvm_layout.nmethod.stubs) && !site->is_native &&
        site->frame_bytes &&
        caller.sp < walk->at.sp + site->frame_bytes + (walk->at.sp + WORD == caller.sp ? WORD : 0) &&
        code_blob_find(caller.pc) == site->blob) {
        /* One of the method's own trampolines, on top of its frame. */
        walk_move(walk, caller);
        return;
    }
    bool is_complete =
        found && caller.sp == walk->at.sp + site->frame_bytes && walk->at.pc >= code_blob_body(site->blob);
    if (found && caller.sp < walk->at.sp + site->frame_bytes)
        site->scope = 0; /* in the prologue or epilogue, no inlined method is running */
    if (walk->interrupted && site->scope && scope_is_doubtful(site->blob, walk->at.pc)) {
        site->scope = 0;
        walk->agct_is_due = false;
        walk_add(walk, raw_marker(DOUBTFUL));
    }
    walk->is_imprecise |= !site->is_native && site->compile_id <= jvm_layout.nmethod.last_imprecise_id;
    if (!begin_java_frame(walk, site->is_native, is_complete))
        return;
    walk_add_compiled_frames(walk, site);
    if (found)
        move_to_java_caller(walk, caller);
    else if (!walk->done && !(is_leaving_continuation(walk, site) && walk_out_of_thaw(walk)))
        walk_end(walk, BROKEN("compiled"));
}

static void step_nmethod(struct walk *walk, struct code_site *site) {
    /* A native wrapper keeps a frame pointer, and its frame has its fixed size whenever an anchor names it. */
    bool is_complete = !walk->interrupted && site->frame_bytes && (site->is_safepoint || site->is_native);
    if (is_complete && !site->is_safepoint) {
        uintptr_t caller_sp = walk->at.sp + site->frame_bytes;
        is_complete = code_site_of_return(frame_return_address(caller_sp)).can_be_returned_to;
    }
    if (!is_complete) {
        step_incomplete_nmethod(walk, site);
    } else if (begin_java_frame(walk, site->is_native, true)) {
        uint32_t first = walk->count;
        walk_add_compiled_frames(walk, site);
        if (site->is_safepoint && !walk->done)
            known_calls_add(walk->at.pc, site, walk->frames + first, walk->count - first);
        move_to_java_caller(walk, frame_caller_at(walk->at.sp + site->frame_bytes));
    }
}

/* To deoptimise, the JVM describes the frames that are to replace a compiled one, removes that, and builds them in its
 * place. Returns that description while it is in use. */
static uintptr_t replacement_frames(const struct walk *walk, uintptr_t blob) {
    bool deoptimises = walk->thread.address && (code_blob_name_begins(blob, "DeoptimizationBlob") ||
                                                code_blob_name_begins(blob, "UncommonTrapBlob"));
    return deoptimises ? peek_word(walk->thread.address + jvm_layout.thread.vframe_array) : 0;
}

/* They are linked by now, but not yet filled in. */
static void add_replacement_frames(struct walk *walk, uintptr_t description) {
    walk->agct_is_due = false;
    uintptr_t element = description + jvm_layout.deopt.first_frame;
    for (int32_t left = peek_i32(description + jvm_layout.deopt.frame_count); left > 0 && !walk->done; left--) {
        int32_t bci = peek_i32(element + jvm_layout.deopt.bci);
        walk_add(walk, method_frame(peek_word(element + jvm_layout.deopt.method), RAW_INTERPRETED,
                                    bci < 0 ? 0 : (uint16_t)bci));
        if (code_is_interpreter(walk->at.pc) && java_thread_stack_holds(&walk->thread, walk->at.fp))
            move_to_java_caller(walk, interpreted_frame_caller(walk->at.fp));
        else
            walk_end(walk, BROKEN("deoptimising"));
        element += jvm_layout.deopt.frame_size;
    }
}

static bool find_stub_caller(struct walk *walk, const struct code_site *site, struct machine_frame *caller) {
    if (!walk->interrupted && site->frame_bytes) {
        *caller = frame_caller_at(walk->at.sp + site->frame_bytes);
        struct code_site above = code_site_of_return(caller->pc);
        /* A fault in compiled code, such as a null check, enters a stub with the faulting instruction's address. */
        if (above.can_be_returned_to || above.kind == SITE_NMETHOD)
            return true;
    }
    return incomplete_frame_caller(walk, site, caller);
}

static void step_stub(struct walk *walk, const struct code_site *site) {
    if (walk->count > 0 || walk->interrupted) /* otherwise it is only the way by which a JVMTI event came */
        walk_add_address(walk, RAW_STUB);
    if (walk->done || (code_blob_holds_continuation_stubs(site->blob) && walk_out_of_thaw(walk)))
        return;
    walk_has_met_upcall |= code_blob_name_begins(site->blob, "upcall_stub");
    struct machine_frame caller;
    uintptr_t replacements = replacement_frames(walk, site->blob);
    /* The stub's own instructions take frames off the stack and put them on: only its calls are at a known place. */
    if (replacements && walk->interrupted) {
        walk_end(walk, BROKEN("deoptimising"));
    } else if (!find_stub_caller(walk, site, &caller)) {
        walk_end(walk, BROKEN("stub"));
    } else {
        walk_move(walk, caller);
        if (replacements && code_is_interpreter(caller.pc))
            add_replacement_frames(walk, replacements);
    }
}

static void step_entry(struct walk *walk) {
    uintptr_t fp = walk->at.fp;
    uintptr_t wrapper = java_thread_stack_holds(&walk->thread, fp) ? peek_word(fp - CALL_WRAPPER_SLOT * WORD) : 0;
    if (wrapper <= fp || !java_thread_stack_holds(&walk->thread, wrapper)) {
        walk_end(walk, BROKEN("entry"));
        return;
    }
    walk->anchor = anchor_read(wrapper + jvm_layout.anchor.in_call_wrapper);
    /* The native frames that started the thread say nothing, unless there are no others. */
    bool has_frames = walk->count > 0 && walk->frames[walk->count - 1].kind >= RAW_METHOD_ID;
    if (!walk->anchor.sp && has_frames) {
        walk_end(walk, NULL);
        return;
    }
    walk->upcall_begin = has_frames ? walk->count : 0;
    walk_move(walk, frame_caller_by_pointer(fp));
}

void walk_generated_frame(struct walk *walk) {
    if (!walk->agct_is_due && java_thread_stack_holds(&walk->thread, walk->at.sp)) {
        if (walk->interrupted)
            walk->prefetched = known_calls_prefetch(walk->at.sp, walk->thread.stack_high);
        else if (!walk->upcall_begin)
            walk->count += known_calls_follow(&walk->at, walk->thread.stack_high, &walk->prefetched,
                                              walk->frames + walk->count, walk->capacity - walk->count);
    }
    struct code_site site =
        walk->interrupted ? code_site_of_instruction(walk->at.pc) : code_site_of_return(walk->at.pc);
    if (site.kind == SITE_DEOPTIMISED) {
        walk_move(walk, (struct machine_frame){code_site_original_pc(&site, walk->at.sp), walk->at.sp, walk->at.fp});
        uintptr_t blob = site.blob;
        site = code_site_of_return(walk->at.pc);
        if (site.blob != blob)
            site.kind = SITE_NONE;
    }
    if (site.kind != SITE_STUB && !walk->thread.address)
        site.kind = SITE_NONE;
    switch (site.kind) {
    case SITE_INTERPRETER:
        step_interpreted(walk);
        break;
    case SITE_NMETHOD:
        step_nmethod(walk, &site);
        break;
    case SITE_STUB:
        step_stub(walk, &site);
        break;
    case SITE_ENTRY:
        step_entry(walk);
        break;
    case SITE_BARRIER:
        walk_frozen_frames(walk);
        break;
    default:
        walk_end(walk, BROKEN("no-code"));
    }
}
