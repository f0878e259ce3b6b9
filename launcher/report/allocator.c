#include "report/allocator.h"

#include <string.h>

#include "base/text.h"

/* Linked statically, an allocator is known only by its entry point, which lies no deeper than this. */
enum { MAX_ALLOCATOR_FRAMES = 16 };

bool allocator_is_library(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return text_starts_with(name, "libjemalloc") || text_starts_with(name, "libtcmalloc");
}

static bool is_entry_point(const char *name) {
    static const char *const prefixes[] = {"je_", "tc_", "_rjem_"};
    static const char *const entries[] = {
        "malloc",  "calloc",  "realloc", "memalign", "aligned_alloc",  "posix_memalign", "valloc",
        "pvalloc", "mallocx", "rallocx", "xallocx",  "malloc_default", "operator new",   "operator new[]"};
    if (text_starts_with(name, "tcmalloc::") || text_starts_with(name, "tc_new") ||
        text_starts_with(name, "MallocHook::") || text_starts_with(name, "je_prof_"))
        return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            name += strlen(prefixes[i]);
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (name[0] == entries[i][0] && strcmp(name, entries[i]) == 0)
            return true;
    return false;
}

uint32_t allocator_caller(const struct profile *profile, uint32_t stack) {
    uint32_t caller = stack;
    for (size_t depth = 0; stack != 0 && (depth < MAX_ALLOCATOR_FRAMES || caller == stack); depth++) {
        struct stack_node node = profile_stack(profile, stack);
        struct frame frame = profile_frame(profile, node.frame);
        if (is_entry_point(profile_string(profile, frame.name)) ||
            (caller == stack &&
             allocator_is_library(profile_string(profile, profile_mapping(profile, frame.mapping).path))))
            caller = node.caller;
        stack = node.caller;
    }
    return caller;
}
