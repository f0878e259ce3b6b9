#include "session/abrupt_exit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "jvm/jvm.h"
#include "native/imports.h"
#include "sigsafe/guard/signal_chain.h"

/* Not SIGQUIT: launchers take a handler for it to mean that it is safe to send. */
static const int fatal_signals[] = {SIGABRT, SIGTERM, SIGINT, SIGHUP};

static void (*_Atomic act)(void);
static pid_t watched_process;

static void perform(void) {
    void (*exit_action)(void) = act;
    if (exit_action && getpid() == watched_process)
        exit_action();
}

static void on_fatal_signal(int number) {
    struct sigaction current;
    int saved_errno = errno;
    /* A later handler that passes the signal on does not mean the process to end. */
    if (__sigaction(number, NULL, &current) == 0 && current.sa_handler == on_fatal_signal) {
        perform();
        __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(number);
    }
    errno = saved_errno;
}

static void replace_handlers(void (*from)(int), void (*to)(int)) {
    /* The first process of a container ignores a signal that it has no handler for. */
    for (size_t i = 0; i < (getpid() == 1 ? 1 : COUNT_OF(fatal_signals)); i++) {
        struct sigaction current, next = {.sa_handler = to, .sa_flags = SA_ONSTACK | SA_RESTART};
        if (__sigaction(fatal_signals[i], NULL, &current) == 0 && current.sa_handler == from)
            __sigaction(fatal_signals[i], &next, NULL);
    }
}

static void exit_after_exit_action(int status) {
    perform();
    _exit(status);
}

static void abort_after_exit_action(void) {
    perform();
    abort();
}

static void *choose_exit(void *context, const char *name, void *current) {
    static const struct {
        const char *name;
        void *original, *hook;
    } exits[] = {{"_exit", (void *)_exit, (void *)exit_after_exit_action},
                 {"abort", (void *)abort, (void *)abort_after_exit_action}};
    for (size_t i = 0; i < COUNT_OF(exits); i++) {
        if (strcmp(name, exits[i].name) != 0)
            continue;
        if (act && (current == exits[i].original || imports_library_holds(context, current)))
            return exits[i].hook;
        if (!act && current == exits[i].hook)
            return exits[i].original;
    }
    return current;
}

static int visit_library(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    if (!imports_library_holds(library, jvm_address()))
        return 0;
    imports_replace(library, choose_exit, library);
    return 1;
}

void abrupt_exit_watch(void (*exit_action)(void)) {
    if (!watched_process)
        atexit(perform);
    watched_process = getpid();
    act = exit_action;
    dl_iterate_phdr(visit_library, NULL);
    replace_handlers(SIG_DFL, on_fatal_signal);
}

void abrupt_exit_unwatch(void) {
    act = NULL;
    dl_iterate_phdr(visit_library, NULL);
    replace_handlers(on_fatal_signal, SIG_DFL);
}
