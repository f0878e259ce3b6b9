/* guard.h: turns a fault in our own reads, or in AsyncGetCallTrace, into a result. Every other SIGSEGV and SIGBUS goes
 * on to the JVM untouched. */
#ifndef CPROF_SIGSAFE_GUARD_GUARD_H
#define CPROF_SIGSAFE_GUARD_GUARD_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* After the JVM has installed its handlers, and again from time to time: it goes in front of any handler that has come
 * since, which might take our fault for a crash. There is no way back. Returns 0 or a negative errno value. */
int guard_install(void);
/* The same before a walk, for the price of one system call. */
bool guard_is_in_front(void);
/* Returns false if `work` faulted and was abandoned, so it must hold no lock and own nothing. Calls may nest. SIGSEGV
 * and SIGBUS must be unblocked. */
bool guard_run(void (*work)(void *), void *context);
bool guard_read_word(uintptr_t address, uintptr_t *out);
/* Asks the kernel about a word. For an address that is only a guess: the guard is no help at a moment when a library
 * has reset SIGSEGV, so faults must stay rare. */
bool guard_can_read(uintptr_t address);

#endif
