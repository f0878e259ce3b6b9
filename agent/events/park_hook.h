/* park_hook.h: puts a function in the place of the native method Unsafe.park. For the agent's thread. */
#ifndef CPROF_EVENTS_PARK_HOOK_H
#define CPROF_EVENTS_PARK_HOOK_H
#include <jni.h>
#include <stdbool.h>

typedef void JNICALL park_function(JNIEnv *jni, jobject unsafe, jboolean is_absolute, jlong time);

/* What the hook must call: the JVM's own function, or another agent's hook. */
extern park_function *_Atomic park_original;

/* Compiled callers follow at once. Returns false if this JVM does not allow it. */
bool park_hook_install(JNIEnv *jni, park_function *hook);
/* Threads that are parked go on to return through the hook. */
void park_hook_remove(JNIEnv *jni, park_function *hook);

#endif
