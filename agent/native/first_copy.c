#include "native/first_copy.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

struct search {
    int skipped;
    char path[PATH_MAX];
};

/* Opening a library runs the loader, which must not happen under its lock: the callback only copies a name. */
static int copy_next_name(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    if (!strstr(library->dlpi_name, "cprof") || search->skipped-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return 1;
}

void *first_copy_of(const char *symbol) {
    void *function = NULL;
    struct search search = {0};
    for (int index = 0; !function && dl_iterate_phdr(copy_next_name, &search); search.skipped = ++index) {
        void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            function = dlsym(library, symbol);
            dlclose(library);
        }
    }
    return function;
}
