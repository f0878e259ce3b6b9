/* libjvm_hook.h: sends the JVM's own calls of a library function through a hook. */
#ifndef CPROF_JVM_LIBJVM_HOOK_H
#define CPROF_JVM_LIBJVM_HOOK_H
#include <stdbool.h>

/* Starts with its first two members set. It lasts for ever, as must the hook: that may run at any later time. */
struct libjvm_hook {
    const char *name;
    void *hook;
    void *_Atomic original; /* what the hook calls, which may be another agent's */
    bool is_installed;
};

/* Returns whether the hook is called from now on. */
bool libjvm_hook_install(struct libjvm_hook *hook);
/* The hook stays if another agent has hooked the function since. */
void libjvm_hook_remove(struct libjvm_hook *hook);

#endif
