#include "events/sampling_signals.h"

#include <pthread.h>
#include <string.h>

static _Thread_local sigset_t mask_before_fork;

/* Older kernels start a fork over when a signal arrives, so one that takes longer than the interval would never end. */
static void block_for_fork(void) {
    sigset_t signals;
    sample_signal_fill_set(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, &mask_before_fork);
}

static void unblock_after_fork(void) {
    pthread_sigmask(SIG_SETMASK, &mask_before_fork, NULL);
}

static void protect_fork(void) {
    pthread_atfork(block_for_fork, unblock_after_fork, unblock_after_fork);
}

int sampling_signals_take(int number, sample_signal_claim *claim, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, protect_fork);
    int result = sample_signal_install(number, claim);
    return result < 0 ? error_set(error, -result, "cannot handle signal %d: %s", number, strerror(-result)) : 0;
}
