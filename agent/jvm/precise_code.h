/* precise_code.h: by default, compiled code records which inlined method it belongs to only at calls and safepoints. */
#ifndef CPROF_JVM_PRECISE_CODE_H
#define CPROF_JVM_PRECISE_CODE_H

/* Turns DebugNonSafepoints on, for good, unless the user has turned it off; and notes in jvm_layout which compilations
 * came too early for it. From Agent_OnLoad, or with the layout known. */
void precise_code_request(void);

#endif
