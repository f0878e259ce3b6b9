#include "jvm/libjvm_hook.h"

#include <dlfcn.h>
#include <string.h>

#include "jvm/jvm.h"
#include "native/imports.h"

struct change {
    struct libjvm_hook *hook;
    import_chooser *choose;
    void *definition;
    const struct dl_phdr_info *library;
};

static void *choose_hook(void *context, const char *name, void *current) {
    const struct change *change = context;
    struct libjvm_hook *hook = change->hook;
    /* Once ours is in the chain, whatever is in front of it calls it. */
    if (strcmp(name, hook->name) != 0 || (hook->is_installed && current != hook->original))
        return current;
    /* A slot that has not been bound yet leads to code that would bind it, over the hook. */
    hook->original = imports_library_holds(change->library, current) ? change->definition : current;
    hook->is_installed = true;
    return hook->hook;
}

static void *choose_original(void *context, const char *name, void *current) {
    (void)name;
    struct libjvm_hook *hook = ((const struct change *)context)->hook;
    if (current != hook->hook)
        return current;
    hook->is_installed = false;
    return hook->original;
}

static int visit_library(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    struct change *change = context;
    if (!imports_library_holds(library, jvm_address()))
        return 0;
    change->library = library;
    imports_replace(library, change->choose, change);
    return 1;
}

bool libjvm_hook_install(struct libjvm_hook *hook) {
    struct change change = {hook, choose_hook, dlsym(RTLD_DEFAULT, hook->name), NULL};
    if (change.definition)
        dl_iterate_phdr(visit_library, &change);
    return hook->is_installed;
}

void libjvm_hook_remove(struct libjvm_hook *hook) {
    dl_iterate_phdr(visit_library, &(struct change){.hook = hook, .choose = choose_original});
}
