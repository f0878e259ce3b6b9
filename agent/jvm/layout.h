/* layout.h: fills in jvm_layout. Every difference between the structures of two JDKs is in layout.c. */
#ifndef CPROF_JVM_LAYOUT_H
#define CPROF_JVM_LAYOUT_H
#include <jni.h>
#include <stdint.h>

/* On a Java thread, with the guard installed. Returns NULL, or the first thing that this JVM does not have. */
const char *layout_discover(JNIEnv *jni);
/* The kernel's id of a platform thread, or 0 if it has ended or cannot be told. */
int32_t layout_thread_id(JNIEnv *jni, jobject thread);

#endif
