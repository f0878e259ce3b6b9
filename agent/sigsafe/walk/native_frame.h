/* native_frame.h: one step up through native code. Use it under the guard. */
#ifndef CPROF_SIGSAFE_WALK_NATIVE_FRAME_H
#define CPROF_SIGSAFE_WALK_NATIVE_FRAME_H
#include <stdbool.h>

#include "sigsafe/arch.h"

enum native_step {
    NATIVE_CALLER,
    NATIVE_INTERRUPTED, /* that was a signal's frame, so the new pc is no return address */
    NATIVE_ROOT,
    NATIVE_NO_RULE, /* the code has no unwind data, or that needs a register that is not known */
    NATIVE_LOST,
};

/* Moves the frame to its caller. `context` holds the frame's other registers, or is NULL. */
enum native_step native_frame_step(struct machine_frame *frame, bool interrupted, const ucontext_t *context);
/* The last resort. The frame is moved only to what looks like a caller. */
enum native_step native_frame_follow_pointer(struct machine_frame *frame, bool changes_stack);
bool native_code_contains(uintptr_t pc);
/* Begins to fetch the rules of the callers, as far as frame pointers lead to them. Use it under the guard. */
void native_frame_prefetch(struct machine_frame frame, uintptr_t stack_high);

#endif
