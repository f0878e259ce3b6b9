/* walk_state.h: the frames of a walk so far, and its position. */
#ifndef CPROF_SIGSAFE_WALK_WALK_STATE_H
#define CPROF_SIGSAFE_WALK_WALK_STATE_H
#include "sigsafe/arch.h"
#include "sigsafe/hotspot/code_site.h"
#include "sigsafe/hotspot/java_thread.h"
#include "sigsafe/hotspot/jvm_layout.h"
#include "sigsafe/record/raw_sample.h"
#include "sigsafe/walk/emulator.h"

#define TRUNCATED "[truncated]"
#define STACK_SWITCH "[stack switch]"
#define DOUBTFUL "[doubtful]"
#define BROKEN(reason) "[broken:" reason "]"

enum { MAX_KERNEL_FRAMES = 64 };

enum walk_mode { WALK_AGCT_FIRST, WALK_VM, WALK_COMPARE };

/* Where a walk begins: at a signal's context; or, without one, at a frame that is making a call; or, with neither, at
 * the thread's last Java frame, as suits a JVMTI event. */
struct walk_start {
    const ucontext_t *context;
    struct machine_frame frame;
};

struct walk {
    /* Set by the owner. */
    enum walk_mode mode;
    uint32_t capacity;
    struct raw_frame *frames;
    struct agct_frame *agct_frames; /* capacity + 1 */
    void *side_stack_top;

    /* The result, leaf first. */
    uint32_t count;
    const char *cut; /* NULL for a whole stack; otherwise the marker that takes the place of its root */
    bool is_imprecise;
    bool is_guarded; /* a fault could be survived */

    /* The position. */
    bool done, agct_is_due;
    struct java_thread thread;
    struct machine_frame at;
    bool interrupted;          /* `at` is an instruction about to run, not a return address */
    const ucontext_t *context; /* all registers, while `at` is the first frame */
    const ucontext_t *first_context;
    struct machine_frame anchor; /* the Java frame that the native frames ahead lead to; sp is 0 for none */
    uint32_t upcall_begin;       /* where the native frames below the last Java frame begin; 0 for nowhere */
    uintptr_t prefetched;        /* how far up the stack the known calls have been fetched */
    struct emulator emulator;

    uint64_t kernel_pcs[MAX_KERNEL_FRAMES]; /* for the owner */
};

static inline void walk_end(struct walk *walk, const char *cut) {
    walk->done = true;
    walk->cut = cut;
}

static inline void walk_add(struct walk *walk, struct raw_frame frame) {
    if (walk->count < walk->capacity)
        walk->frames[walk->count++] = frame;
    else
        walk_end(walk, TRUNCATED);
}

static inline void walk_add_address(struct walk *walk, enum raw_kind kind) {
    walk_add(walk, (struct raw_frame){.id = walk->at.pc - !walk->interrupted, .kind = (uint8_t)kind});
}

static inline void walk_move(struct walk *walk, struct machine_frame caller) {
    walk->at = caller;
    walk->interrupted = false;
    walk->context = NULL;
}

#endif
