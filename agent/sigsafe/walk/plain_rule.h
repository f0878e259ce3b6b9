/* plain_rule.h: the unwind rules that compilers write for nearly all code, read without libunwind. A running function
 * is seldom met twice at one address, and libunwind takes ten times as long, with system calls. Use it under the guard.
 */
#ifndef CPROF_SIGSAFE_WALK_PLAIN_RULE_H
#define CPROF_SIGSAFE_WALK_PLAIN_RULE_H
#include "sigsafe/walk/native_code.h"

/* Returns false if the FDE does not cover `pc`, or needs more than registers and offsets. */
bool plain_rule_read(struct unwind_entry entry, uintptr_t pc, struct unwind_rule *rule);

#endif
