/* walk.h: one stack, from a machine frame to the thread's root. */
#ifndef CPROF_SIGSAFE_WALK_WALK_H
#define CPROF_SIGSAFE_WALK_WALK_H
#include <stdatomic.h>

#include "sigsafe/walk/walk_state.h"

/* In WALK_COMPARE, samples that both walkers took to the root. */
struct walk_comparison {
    _Atomic uint64_t compared, different_methods, different_bytecodes;
};
extern struct walk_comparison walk_comparison;

/* Walks the current thread. It always gives a result, faults included. */
void walk_stack(struct walk *walk, struct walk_start start);
/* The frames of a virtual thread that is not mounted, from its newest StackChunk on. If they fail their checks, it
 * gives a marker alone and returns false. */
bool walk_unmounted_frames(struct walk *walk, uintptr_t chunk);

/* The rest is for the files that make up the walker. */

void walk_add_compiled_frames(struct walk *walk, const struct code_site *site);
/* Clears the result and sets the position, on no thread yet. */
void walk_begin(struct walk *walk, struct walk_start start);
/* Goes on from the position, with our own walker alone, until the walk is done. */
void walk_on(struct walk *walk);
/* Adds the frame of generated code at the position, and moves to its caller. */
void walk_generated_frame(struct walk *walk);
/* Offers the rest of the stack, from the complete Java frame at the position, to AsyncGetCallTrace. Returns whether the
 * walk is done. */
bool walk_with_agct(struct walk *walk);
extern EAGER_THREAD_LOCAL bool walk_has_met_upcall;
/* For a JVM whose frames we cannot read. */
void walk_with_agct_alone(struct walk *walk);
/* At the return barrier of a virtual thread: adds its frozen frames, and moves on to the carrier's. */
void walk_frozen_frames(struct walk *walk);
/* In the stub that thaws frames. They are not on the stack yet and may have left the heap, so this moves on to the
 * carrier's. Returns false if those cannot be found. */
bool walk_out_of_thaw(struct walk *walk);
bool walk_is_at_continuation_entry(const struct walk *walk);

#endif
