#include "sigsafe/sample_signal.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#include "sigsafe/memory.h"
#include "sigsafe/signal_chain.h"

enum { MAX_DISPLACED = 8 };

/* An application's handler usually passes a signal on to the one that it displaced, which is ours. So we keep every
 * handler that we displaced, and each time that a signal comes back to us it goes to an older one. */
static struct route {
    sample_signal_claim *claim;
    struct sigaction displaced[MAX_DISPLACED];
    _Atomic int displaced_count;
} routes[2];

static EAGER_THREAD_LOCAL struct {
    uintptr_t frame;
    const void *context;
    int index;
} passing;

static void pass_on(struct route *route, int number, siginfo_t *info, void *context) {
    /* Told by the stack and not by a flag, which a handler that leaves by longjmp would leave set. */
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    bool came_back = frame < passing.frame && context == passing.context;
    int index = came_back ? passing.index - 1 : route->displaced_count - 1;
    if (index < 0)
        return;
    passing.frame = frame;
    passing.context = context;
    passing.index = index;
    signal_chain_call(&route->displaced[index], number, info, context);
    passing.frame = 0;
}

static void on_signal(int number, siginfo_t *info, void *context) {
    struct route *route = &routes[number == WALL_SIGNAL];
    int saved_errno = errno;
    bool ours = info && context && route->claim(info, context);
    errno = saved_errno;
    if (!ours)
        pass_on(route, number, info, context);
}

void sample_signal_fill_set(sigset_t *set) {
    sigemptyset(set);
    sigaddset(set, CPU_SIGNAL);
    sigaddset(set, WALL_SIGNAL);
}

int sample_signal_install(int number, sample_signal_claim *claim) {
    struct route *route = &routes[number == WALL_SIGNAL];
    struct sigaction current, ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    route->claim = claim;
    if (__sigaction(number, NULL, &current) != 0)
        return -errno;
    if (current.sa_sigaction == on_signal)
        return 0;
    int count = route->displaced_count;
    if (count == MAX_DISPLACED || (count > 0 && route->displaced[count - 1].sa_handler == current.sa_handler))
        count--;
    route->displaced[count] = current;
    route->displaced_count = count + 1;
    /* Go's handlers must run on their alternate stack. */
    ours.sa_flags |= current.sa_flags & SA_ONSTACK;
    sample_signal_fill_set(&ours.sa_mask);
    return __sigaction(number, &ours, NULL) == 0 ? 0 : -errno;
}

bool sample_signal_is_shared(int number) {
    const struct route *route = &routes[number == WALL_SIGNAL];
    int count = route->displaced_count;
    return count > 0 && route->displaced[count - 1].sa_handler != SIG_DFL &&
           route->displaced[count - 1].sa_handler != SIG_IGN;
}
