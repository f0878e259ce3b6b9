/* modules.h: the libraries loaded in this process. For the agent's thread alone. */
#ifndef CPROF_NATIVE_MODULES_H
#define CPROF_NATIVE_MODULES_H
#include <stdint.h>

/* One executable segment, in whole pages as the kernel maps it. */
struct module {
    uintptr_t start, limit, file_offset;
    char build_id[2 * 32 + 1];
    char path[1024];
};

/* Brings the table that signal handlers read up to date; cheap if nothing has changed. Returns a number that changes
 * whenever a library has come or gone. */
uint64_t modules_refresh(void);
/* The module at this address, or the last one that was there, or NULL. Lent until the next refresh. */
const struct module *modules_find(uintptr_t address);

#endif
