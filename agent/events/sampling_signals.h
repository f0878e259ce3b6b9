/* sampling_signals.h: what a source that samples by signal owes the application. */
#ifndef CPROF_EVENTS_SAMPLING_SIGNALS_H
#define CPROF_EVENTS_SAMPLING_SIGNALS_H
#include "base/error.h"
#include "sigsafe/sample_signal.h"

/* sample_signal_install, for a source's start; it also keeps the sampling signals away from fork. */
int sampling_signals_take(int number, sample_signal_claim *claim, struct error *error);

#endif
