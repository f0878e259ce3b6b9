#include "sigsafe/guard/guard.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sigsafe/arch.h"
#include "sigsafe/guard/signal_chain.h"

static EAGER_THREAD_LOCAL sigjmp_buf *volatile innermost;

static void abandon_work(void) {
    siglongjmp(*innermost, 1);
}

static bool claim_fault(const siginfo_t *info, ucontext_t *context) {
    if (!innermost || info->si_code <= 0)
        return false;
    /* Returning first lets the kernel put the signal mask back; a jump from here would leave faults blocked. */
    context_redirect(context, abandon_work);
    return true;
}

int guard_install(void) {
    int result = signal_chain_install(SIGSEGV, claim_fault);
    if (result >= 0)
        result = signal_chain_install(SIGBUS, claim_fault);
    return result < 0 ? result : 0;
}

bool guard_is_in_front(void) {
    int result = signal_chain_install(SIGSEGV, claim_fault);
    return result == 0 || (result > 0 && guard_install() == 0);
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

/* The kernel reads a signal set before it refuses an unknown operation on it. */
bool guard_can_read(uintptr_t address) {
    const long no_operation = -1;
    return syscall(SYS_rt_sigprocmask, no_operation, address, NULL, WORD) < 0 && errno == EINVAL;
}
