/* java_api.h: the native methods of the class cprof.Agent. */
#ifndef CPROF_SESSION_JAVA_API_H
#define CPROF_SESSION_JAVA_API_H
#include <jni.h>
#include <stdbool.h>

#include "base/error.h"

/* Makes the agent ready for requests. It is not called for labels alone, because on JDK 21 the mere existence of a
 * JVMTI environment slows virtual threads down. */
typedef int java_api_join(JavaVM *vm, struct error *error);

/* Registers them, unless the class is of another version. Returns whether it did. */
bool java_api_bind(JNIEnv *jni, jclass agent, jint version, java_api_join *join);

/* For a request that has no launcher to tell: its warnings go to standard error. */
struct request;
void request_log_notices(const struct request *request);

#endif
