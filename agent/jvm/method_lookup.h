/* method_lookup.h: from a jmethodID to its Method. Nothing else may take an id for a pointer. */
#ifndef CPROF_JVM_METHOD_LOOKUP_H
#define CPROF_JVM_METHOD_LOOKUP_H
#include <jni.h>
#include <stdint.h>

/* Needs JVM_METHOD_OF_ID, and the guard. */
static inline uintptr_t method_behind_id(uintptr_t id) {
    return *(const volatile uintptr_t *)id;
}

/* On any JDK with JVM_METHODS, for a method of a class that stays loaded. `holder` is a local reference to the class
 * that declares it. Returns 0 if it cannot be found. */
uintptr_t method_lookup(jclass holder, jmethodID id);
/* The Klass behind a local reference to the class of that name, or 0. */
uintptr_t class_lookup(jclass class, const char *name);

#endif
