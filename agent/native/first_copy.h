/* first_copy.h: a copy of the agent that is loaded from another path gets its own statics and would install a second
 * set of handlers. So every copy hands its work to the one that was loaded first. */
#ifndef CPROF_NATIVE_FIRST_COPY_H
#define CPROF_NATIVE_FIRST_COPY_H

/* That exported function in the earliest library that has it, or NULL. */
void *first_copy_of(const char *symbol);

#endif
