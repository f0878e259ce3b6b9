/* vm_structs.h: the tables in which HotSpot describes its own structures, for debuggers. */
#ifndef CPROF_JVM_VM_STRUCTS_H
#define CPROF_JVM_VM_STRUCTS_H
#include <stdbool.h>
#include <stdint.h>

/* Takes any address in libjvm.so. Returns false if that is no HotSpot. */
bool vm_structs_open(const void *address_in_jvm);
void *vm_structs_symbol(const char *name);

/* A name is "Type::field", or several of them between '|' for JDKs that differ. */

/* The field's offset, or -1. */
int32_t vm_structs_offset(const char *names);
/* A static field's address, or 0. */
uintptr_t vm_structs_address(const char *names);
/* The field's C++ type, or "". */
const char *vm_structs_type(const char *names);
/* A type's size, or -1. */
int32_t vm_structs_size(const char *type);
/* Where the value of a -XX flag is, or NULL. is_default may be NULL. */
void *vm_structs_flag(const char *name, bool *is_default);

#endif
