/* method_ids.h: AsyncGetCallTrace needs ClassLoad events, and reports only methods that already have a jmethodID. Ids
 * are made a few classes at a time, while our own walker, which needs none, covers for them. For the agent's thread. */
#ifndef CPROF_JVM_METHOD_IDS_H
#define CPROF_JVM_METHOD_IDS_H
#include <jni.h>

void method_ids_start(JNIEnv *jni);
/* Does a few milliseconds of what is left. */
void method_ids_tick(JNIEnv *jni);
void method_ids_stop(JNIEnv *jni);

#endif
