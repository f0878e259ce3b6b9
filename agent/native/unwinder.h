/* unwinder.h: loads libunwind, for good, and hands it to the walker. */
#ifndef CPROF_NATIVE_UNWINDER_H
#define CPROF_NATIVE_UNWINDER_H
#include "base/error.h"

/* Takes the copy in the folder `cprof` beside the agent, or else the system's. Does nothing once it has succeeded.
 * Without it, native frames are walked by their frame pointers. */
int unwinder_load(struct error *error);

#endif
