/* Slots change only inside dl_iterate_phdr, whose lock keeps each library mapped and the writers apart. */
#include "native/import_hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "native/imports.h"
#include "native/x86_dlsym_hook.h"

static const struct import_hook *hooks;
static size_t hook_count;
static _Atomic pid_t hooked_process; /* 0 while nothing is to be hooked */
static _Atomic uint64_t hooked_loads;

struct visit {
    const struct dl_phdr_info *library;
    bool has_other_binding;
};

static bool library_holds(const struct dl_phdr_info *library, const void *address) {
    for (const Elf64_Phdr *header = library->dlpi_phdr; header < library->dlpi_phdr + library->dlpi_phnum; header++)
        if (header->p_type == PT_LOAD && (uintptr_t)address - library->dlpi_addr - header->p_vaddr < header->p_memsz)
            return true;
    return false;
}

static const struct import_hook *find_hook(const char *name) {
    static const struct import_hook lookups = {"dlsym", (void *)dlsym_hook, &dlsym_original};
    for (const struct import_hook *hook = hooks; hook < hooks + hook_count; hook++)
        if (name[0] == hook->name[0] && strcmp(name, hook->name) == 0)
            return *hook->original ? hook : NULL;
    return strcmp(name, lookups.name) == 0 && dlsym_original ? &lookups : NULL;
}

/* Until its first call, a lazily bound slot points into the library's own stubs. */
static bool leads_to_original(const struct visit *visit, const struct import_hook *hook, const void *target) {
    return target == *hook->original || target == hook->hook ||
           (library_holds(visit->library, target) && !imports_is_own_definition(visit->library, target));
}

static void *look_for_other_binding(void *context, const char *name, void *target) {
    struct visit *visit = context;
    const struct import_hook *hook = find_hook(name);
    visit->has_other_binding |= hook && hook->original != &dlsym_original && !leads_to_original(visit, hook, target);
    return target;
}

/* libc calls its own malloc through slots, on behalf of strdup and the like. An allocator would be counted twice. */
static void *choose_hook(void *context, const char *name, void *target) {
    const struct visit *visit = context;
    const struct import_hook *hook = find_hook(name);
    bool is_wanted =
        hook && leads_to_original(visit, hook, target) &&
        (!library_holds(visit->library, *hook->original) || library_holds(visit->library, (void *)getauxval));
    return is_wanted ? hook->hook : target;
}

static int hook_library(struct dl_phdr_info *library, size_t size, void *complete_loads) {
    (void)size;
    if (!hooked_process || library->dlpi_adds != *(uint64_t *)complete_loads)
        return 1;
    struct visit visit = {library, .has_other_binding = library_holds(library, &hooks)};
    imports_replace(library, look_for_other_binding, &visit);
    if (!visit.has_other_binding)
        imports_replace(library, choose_hook, &visit);
    return 0;
}

static int count_loads(struct dl_phdr_info *library, size_t size, void *loads) {
    (void)size;
    *(uint64_t *)loads = library->dlpi_adds;
    return 1;
}

void import_hooks_catch_up(void) {
    int saved_errno = errno;
    /* In the child of a fork, the loader's lock may belong to a thread that is not there. */
    while (hooked_process == getpid()) {
        uint64_t loads = 0;
        dl_iterate_phdr(count_loads, &loads);
        if (loads == hooked_loads)
            break;
        /* A library is listed before it is relocated. dladdr waits for the lock that dlopen holds from first to last,
         * so afterwards all that were counted are complete. */
        dladdr(&hooks, &(Dl_info){0});
        if (dl_iterate_phdr(hook_library, &loads) == 0)
            hooked_loads = loads;
    }
    errno = saved_errno;
}

void import_hooks_install(const struct import_hook *family, size_t count) {
    hooks = family;
    hook_count = count;
    dlsym_original = dlsym(RTLD_DEFAULT, "dlsym");
    hooked_loads = 0;
    hooked_process = getpid();
    import_hooks_catch_up();
}

static void *choose_original(void *context, const char *name, void *target) {
    (void)context;
    const struct import_hook *hook = find_hook(name);
    return hook && target == hook->hook ? *hook->original : target;
}

static int unhook_library(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    imports_replace(library, choose_original, NULL);
    return 0;
}

void import_hooks_remove(void) {
    hooked_process = 0;
    dl_iterate_phdr(unhook_library, NULL);
}
