/* stack_namer.h: turns raw samples into the stacks and labels of one profile. For the agent's thread. */
#ifndef CPROF_SESSION_SAMPLING_STACK_NAMER_H
#define CPROF_SESSION_SAMPLING_STACK_NAMER_H
#include <jni.h>

#include "profile/profile.h"
#include "sigsafe/record/raw_sample.h"

struct stack_namer;

/* What a profile keeps of a stack. The less, the more stacks fold together, and the less each costs. */
struct frame_detail {
    uint16_t depth; /* a stack that another profile wanted deeper is cut */
    bool has_tiers; /* without, all Java frames are plain, as they are from AsyncGetCallTrace */
    bool has_lines;
};

/* The profile must outlive it. Returns 0 and the caller owns *out, or -ENOMEM. */
int stack_namer_create(struct profile *profile, struct frame_detail detail, struct stack_namer **out);
void stack_namer_destroy(struct stack_namer *namer);
/* For when addresses may have come to mean something else. */
void stack_namer_forget(struct stack_namer *namer);

/* Sets the sample's stack, labels and link. Native and kernel frames get an address and a mapping, but no name.
 * `jni` is NULL if the agent's thread could not attach to the JVM. */
void stack_namer_name(struct stack_namer *namer, JNIEnv *jni, const struct raw_sample *raw, struct sample *sample);

/* Whether a class of this JVM has ever been unloaded before its sampled method was named. */
bool stack_namer_has_missed_a_name(void);

#endif
