/* known_calls.h: most of a stack is compiled frames at calls that were seen before. Use it under the guard. */
#ifndef CPROF_SIGSAFE_HOTSPOT_KNOWN_CALLS_H
#define CPROF_SIGSAFE_HOTSPOT_KNOWN_CALLS_H
#include "sigsafe/hotspot/code_site.h"

/* For a return address that is a safepoint, with all its methods. */
void known_calls_add(uintptr_t pc, const struct code_site *site, const struct raw_frame *methods, uint32_t count);
/* Begins to fetch what is known of the return addresses from `sp` on. Returns how far it has looked. */
uintptr_t known_calls_prefetch(uintptr_t sp, uintptr_t stack_high);
/* From the return address at `at`, writes the methods of a run of known calls, moves `at` to the first frame that needs
 * more care, and returns how many it wrote. It keeps `prefetched` ahead of itself. */
uint32_t known_calls_follow(struct machine_frame *at, uintptr_t stack_high, uintptr_t *prefetched,
                            struct raw_frame *frames, uint32_t room);

#endif
