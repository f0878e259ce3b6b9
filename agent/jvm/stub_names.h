/* stub_names.h: names for generated code that is no Java method. For the agent's thread. */
#ifndef CPROF_JVM_STUB_NAMES_H
#define CPROF_JVM_STUB_NAMES_H
#include <stdint.h>

enum { STUB_NAME_SIZE = 96 };

void stub_names_find(uintptr_t address, char name[STUB_NAME_SIZE]);

#endif
