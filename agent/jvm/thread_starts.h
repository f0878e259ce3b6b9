/* thread_starts.h: tells of each Java thread that starts or attaches, on that thread, before it runs Java code. */
#ifndef CPROF_JVM_THREAD_STARTS_H
#define CPROF_JVM_THREAD_STARTS_H
#include <jni.h>
#include <stdint.h>

#include "sigsafe/record/own_name.h"

struct java_identity {
    char name[THREAD_NAME_SIZE]; /* empty if it is not known */
    uintptr_t java_thread;
    jweak reference; /* whoever keeps it sets this to NULL */
};

/* It may not call the JVM. */
typedef void java_thread_listener(struct java_identity *identity, int32_t tid);

/* For the agent's thread. `starts` may still be called after thread_starts_ignore. `runs` is told at once of the
 * threads that are there already. */
void thread_starts_follow(JNIEnv *jni, java_thread_listener *starts, java_thread_listener *runs);
void thread_starts_ignore(JNIEnv *jni);

#endif
