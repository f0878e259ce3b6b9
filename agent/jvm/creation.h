/* creation.h: the moment when the JVM has been created and is about to run main, without JVMTI's VMInit. */
#ifndef CPROF_JVM_CREATION_H
#define CPROF_JVM_CREATION_H
#include <stdbool.h>

/* From Agent_OnLoad. Returns false if VMInit has to tell instead. `created` may block and call the JVM. */
bool creation_await(void (*created)(void));

#endif
