#include "sigsafe/guard.h"

#include <errno.h>
#include <setjmp.h>

#include "sigsafe/jvm_layout.h"
#include "sigsafe/native_code.h"
#include "sigsafe/signal_chain.h"
#include "sigsafe/x86_context.h"

static EAGER_THREAD_LOCAL sigjmp_buf *volatile innermost;
static struct sigaction previous_segv, previous_bus;

static void abandon_work(void) {
    siglongjmp(*innermost, 1);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    if (innermost && info->si_code > 0) {
        /* Returning first lets the kernel put the signal mask back; a jump from here would leave faults blocked. */
        context_redirect(context, abandon_work);
        return;
    }
    const struct sigaction *previous = number == SIGSEGV ? &previous_segv : &previous_bus;
    if (!signal_chain_call(previous, number, info, context))
        __sigaction(number, previous, NULL); /* the instruction faults again, with its usual outcome */
}

static int install(int number, struct sigaction *previous) {
    if (__sigaction(number, NULL, previous) != 0)
        return -errno;
    struct sigaction action = *previous;
    action.sa_sigaction = on_fault;
    action.sa_flags |= SA_SIGINFO;
    return __sigaction(number, &action, NULL) == 0 ? 0 : -errno;
}

int guard_install(void) {
    int result = install(SIGSEGV, &previous_segv);
    return result < 0 ? result : install(SIGBUS, &previous_bus);
}

static void keep(int number, struct sigaction *previous) {
    struct sigaction current;
    if (__sigaction(number, NULL, &current) != 0)
        return;
    const struct native_segment *libjvm = native_code_find((uintptr_t)jvm_layout.async_get_call_trace);
    if (current.sa_handler == previous->sa_handler ||
        (libjvm && native_code_find((uintptr_t)current.sa_handler) == libjvm))
        install(number, previous);
}

void guard_keep(void) {
    keep(SIGSEGV, &previous_segv);
    keep(SIGBUS, &previous_bus);
}

bool guard_run(void (*work)(void *), void *context) {
    sigjmp_buf landing;
    sigjmp_buf *outer = innermost;
    if (sigsetjmp(landing, 0) != 0) {
        innermost = outer;
        return false;
    }
    innermost = &landing;
    work(context);
    innermost = outer;
    return true;
}

static void replace_by_target(void *word) {
    *(uintptr_t *)word = peek_word(*(uintptr_t *)word);
}

bool guard_read_word(uintptr_t address, uintptr_t *out) {
    *out = address;
    return guard_run(replace_by_target, out);
}
