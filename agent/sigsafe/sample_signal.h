/* sample_signal.h: the signals that take samples. Their handlers stay for good, because a signal may still be on its
 * way after sampling has stopped. One that cprof did not cause goes to the application's handler, if there is one. */
#ifndef CPROF_SIGSAFE_SAMPLE_SIGNAL_H
#define CPROF_SIGSAFE_SAMPLE_SIGNAL_H
#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#define CPU_SIGNAL SIGPROF
#define WALL_SIGNAL SIGVTALRM

/* Runs in the handler, with both signals blocked and errno saved. Returns whether the signal was cprof's. */
typedef bool sample_signal_claim(const siginfo_t *info, const ucontext_t *context);

/* Not for handlers. Call it again from time to time: it steps in front of a handler that the application has installed
 * since. Returns 0 or a negative errno value. */
int sample_signal_install(int number, sample_signal_claim *claim);
/* Whether the application has a handler of its own behind ours. */
bool sample_signal_is_shared(int number);
void sample_signal_fill_set(sigset_t *set);

#endif
