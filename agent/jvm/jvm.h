/* jvm.h: the JVM that the agent lives in, and its JVMTI environment.
 *
 * Once any environment exists, HotSpot reports each mount and unmount of a virtual thread to itself, until it exits. So
 * where there can be virtual threads, the agent makes none until a feature cannot do without. */
#ifndef CPROF_JVM_JVM_H
#define CPROF_JVM_JVM_H
#include <jvmti.h>
#include <stdbool.h>

#include "base/error.h"
#include "sigsafe/hotspot/jvm_layout.h"

enum { FIRST_JDK_WITH_VIRTUAL_THREADS = 20, NEWEST_TESTED_JDK = 27 };
enum { THREAD_IN_NATIVE = 4 }; /* a value of JavaThread::_thread_state */

struct jvm {
    JavaVM *vm;
    jvmtiEnv *_Atomic jvmti;       /* NULL before jvm_open_jvmti */
    int version;                   /* 8, 11, 17... */
    jvmtiEventCallbacks callbacks; /* set yours, then call jvm_listen */
    /* For each capability that was probed in vain: the first thing that this JVM does not have. */
    const char *missing[JVM_CAPABILITY_COUNT];
    _Atomic bool is_dying; /* it is ending in no orderly way, and a call into it may never return */
};
extern struct jvm jvm;

/* From Agent_OnLoad or Agent_OnAttach; any number of times, but one at a time. */
int jvm_connect(JavaVM *vm, struct error *error);
/* From Agent_OnLoad or a Java thread; any number of times. It switches callbacks.VMDeath on. */
int jvm_open_jvmti(struct error *error);
/* Switches an event on or off for all threads. Returns whether the JVM agreed. */
bool jvm_listen(jvmtiEvent event, bool on);
void jvm_deallocate(void *memory);
/* One in libjvm.so. */
const void *jvm_address(void);
/* A local reference to the current java.lang.Thread, which may be a virtual one; or NULL. */
jobject jvm_current_thread(JNIEnv *jni);

#endif
