/* signal_chain.h: sharing a signal with whoever had it before. */
#ifndef CPROF_SIGSAFE_SIGNAL_CHAIN_H
#define CPROF_SIGSAFE_SIGNAL_CHAIN_H
#include <signal.h>
#include <stdbool.h>

/* glibc's own sigaction. The JDK's libjsig replaces the usual name, and would put us behind the JVM's handler. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *previous); // NOLINT: glibc's name

/* Returns false if that action is no function. */
static inline bool signal_chain_call(const struct sigaction *action, int number, siginfo_t *info, void *context) {
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN)
        return false;
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
    return true;
}

#endif
