/* guard.h: turns a fault in our own reads, or in AsyncGetCallTrace, into a result. Every other SIGSEGV and SIGBUS goes
 * on to the JVM untouched. */
#ifndef CPROF_SIGSAFE_GUARD_H
#define CPROF_SIGSAFE_GUARD_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Once, after the JVM has installed its handlers and outside any handler; there is no way back. Returns 0 or a negative
 * errno value. */
int guard_install(void);
/* Not for handlers. A library that removes a handler of its own may put back the one that it found before we came: this
 * steps in front of that again. It leaves any other alone, which may be passing faults on to us. */
void guard_keep(void);
/* Returns false if `work` faulted and was abandoned, so it must hold no lock and own nothing. Calls may nest. SIGSEGV
 * and SIGBUS must be unblocked. */
bool guard_run(void (*work)(void *), void *context);
bool guard_read_word(uintptr_t address, uintptr_t *out);

#endif
