/* A virtual thread that resumes gets back only its top frames. The others stay in a list of StackChunk objects in the
 * heap, laid out as on a stack but with their links made relative (StackChunkFrameStream in HotSpot).
 *
 * A concurrent collector may move a chunk while we read it, and we cannot run its barriers. So the frames are kept only
 * if every one is sound and the last is Continuation.enter; otherwise the stack is marked as cut. */
#include "sigsafe/guard/guard.h"
#include "sigsafe/hotspot/code_site.h"
#include "sigsafe/hotspot/interpreted_frame.h"
#include "sigsafe/hotspot/java_reference.h"
#include "sigsafe/walk/walk.h"

enum { ENTRY_PARENT = 8, ENTRY_CONTINUATION = 16, MAX_CHUNKS = 4096 };

static uintptr_t follow_relative(uintptr_t base, uintptr_t slot) {
    return base + peek_word(slot) * WORD;
}

/* Returns false at a frame that makes no sense. */
static bool add_chunk(struct walk *walk, uintptr_t chunk) {
    uintptr_t frames = chunk + jvm_layout.continuation.frames;
    int32_t top = peek_i32(chunk + jvm_layout.continuation.sp), size = peek_i32(chunk + jvm_layout.continuation.size),
            bottom = peek_i32(chunk + jvm_layout.continuation.bottom);
    bottom = jvm_layout.continuation.bottom_is_argsize ? size - bottom : bottom;
    if (top < 0 || bottom < 0 || bottom > size)
        return false;
    uintptr_t end = frames + (uintptr_t)bottom * WORD, sp = frames + (uintptr_t)top * WORD, unextended_sp = sp;
    while (sp + 2 * WORD < end && !walk->done) {
        struct code_site site = code_site_of_return(frame_return_address(sp));
        if (site.kind == SITE_DEOPTIMISED)
            site = code_site_of_return(code_site_original_pc(&site, unextended_sp));
        /* One that waits for a monitor has left its carrier within a stub. */
        bool is_stub_on_top = site.kind == SITE_STUB && walk->count == 0;
        if ((site.kind == SITE_NMETHOD || is_stub_on_top) && site.can_be_returned_to && site.frame_bytes) {
            if (!is_stub_on_top)
                walk_add_compiled_frames(walk, &site);
            sp = unextended_sp += site.frame_bytes;
            continue;
        }
        uintptr_t fp = follow_relative(frame_link_address(sp), frame_link_address(sp));
        struct raw_frame frame;
        bool is_native;
        if (site.kind != SITE_INTERPRETER || fp <= sp || fp >= end ||
            !interpreted_frame_read(fp, 0, &frame, &is_native))
            return false;
        walk_add(walk, frame);
        uintptr_t locals = follow_relative(fp, fp - (uintptr_t)(jvm_layout.method.bytecode_pointer_slot - 1) * WORD);
        unextended_sp = follow_relative(fp, fp - CALLER_SP_SLOT * WORD);
        sp = locals + WORD >= end ? end : fp + 2 * WORD;
    }
    return true;
}

/* The ContinuationEntry at the bottom of the virtual thread's frames, or 0. A thawed frame's saved fp does not lead
 * there: it may be that of another carrier. */
static uintptr_t find_entry(const struct walk *walk) {
    if (!jvm_layout.continuation.innermost_entry) {
        uintptr_t stubs = code_blob_find(walk->at.pc);
        jvm_layout.continuation.innermost_entry =
            arch_find_continuation_entry(address_field_read(stubs, &jvm_layout.blob.code_begin),
                                         address_field_read(stubs, &jvm_layout.blob.code_end));
    }
    int32_t offset = jvm_layout.continuation.innermost_entry;
    uintptr_t entry = offset && walk->thread.address ? peek_word(walk->thread.address + offset) : 0;
    for (uintptr_t inner = 0; entry > inner && entry < walk->at.sp; entry = peek_word(entry + ENTRY_PARENT))
        inner = entry;
    return java_thread_stack_holds(&walk->thread, entry) && entry >= walk->at.sp ? entry : 0;
}

/* The entry lies just below the frame pointer of enterSpecial. */
static void move_to_carrier(struct walk *walk, uintptr_t entry) {
    walk_add(walk, method_frame(jvm_layout.continuation.enter_special_method, RAW_COMPILED, RAW_NO_BCI));
    walk_move(walk, frame_caller_by_pointer(entry + jvm_layout.continuation.entry_bytes));
}

bool walk_is_at_continuation_entry(const struct walk *walk) {
    return jvm_layout.can[JVM_CONTINUATIONS] && find_entry(walk) == walk->at.sp;
}

bool walk_out_of_thaw(struct walk *walk) {
    uintptr_t entry = jvm_layout.can[JVM_CONTINUATIONS] ? find_entry(walk) : 0;
    if (!entry)
        return false;
    walk->agct_is_due = false;
    move_to_carrier(walk, entry);
    return true;
}

struct recovery {
    struct walk *walk;
    bool complete;
    uintptr_t chunk;
};

/* ZGC gives out the memory of what it has moved while references of a bad colour still lead there, so one may lead to
 * a newer chunk of another thread. That has another Continuation, by a reference of a newer colour. */
static bool may_be_anothers(uintptr_t field, uintptr_t chunk, uintptr_t continuation) {
    uintptr_t bad_mask = jvm_layout.continuation.bad_mask ? peek_word(jvm_layout.continuation.bad_mask) : 0;
    uintptr_t colour = peek_word(field) & bad_mask, owner_field = chunk + jvm_layout.continuation.owner;
    return chunk && colour && colour != (peek_word(owner_field) & bad_mask) &&
           ((java_reference_read(owner_field) ^ continuation) & jvm_layout.continuation.offset_mask) != 0;
}

static bool add_chunks(struct walk *walk, uintptr_t chunk) {
    for (int left = MAX_CHUNKS; chunk && !walk->done; left--) {
        uintptr_t field = chunk + jvm_layout.continuation.parent, parent = java_reference_read(field);
        if (left == 0 || !add_chunk(walk, chunk) ||
            may_be_anothers(field, parent, java_reference_read(chunk + jvm_layout.continuation.owner)))
            return false;
        chunk = parent;
    }
    return walk->done || (walk->count > 0 && walk->frames[walk->count - 1].id == jvm_layout.continuation.enter_method);
}

static void recover(void *context) {
    struct recovery *recovery = context;
    struct walk *walk = recovery->walk;
    uintptr_t entry = find_entry(walk);
    if (!entry)
        return;
    uintptr_t continuation = peek_word(entry + ENTRY_CONTINUATION), field = continuation + jvm_layout.continuation.tail;
    uintptr_t tail = java_reference_read(field);
    if (may_be_anothers(field, tail, continuation) || !add_chunks(walk, tail))
        return;
    move_to_carrier(walk, entry);
    recovery->complete = true;
}

void walk_frozen_frames(struct walk *walk) {
    struct recovery recovery = {.walk = walk};
    uint32_t thawed_count = walk->count;
    walk->agct_is_due = false;
    if (jvm_layout.can[JVM_CONTINUATIONS])
        guard_run(recover, &recovery);
    if (!recovery.complete) {
        walk->count = thawed_count;
        walk_end(walk, TRUNCATED);
    }
}

static void recover_unmounted(void *context) {
    struct recovery *recovery = context;
    recovery->complete = add_chunks(recovery->walk, recovery->chunk);
}

bool walk_unmounted_frames(struct walk *walk, uintptr_t chunk) {
    struct recovery recovery = {.walk = walk, .chunk = chunk};
    walk_begin(walk, (struct walk_start){0});
    guard_run(recover_unmounted, &recovery);
    if (!recovery.complete) {
        walk->count = 0;
        walk_end(walk, BROKEN("frozen"));
    }
    return recovery.complete;
}
