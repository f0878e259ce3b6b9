/* Time spent waiting for pthread mutexes and read-write locks. A hook tries the lock first, and reads the clock only if
 * that fails. A wait is sampled as one for a Java lock is. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "events/chance.h"
#include "events/event_source.h"
#include "jvm/jvm.h"
#include "native/import_hooks.h"
#include "sigsafe/guard/signal_chain.h"
#include "sigsafe/record/recorder.h"

#define STOPPED INT64_MAX

static _Atomic int64_t started_ns = STOPPED, interval_ns;
static pid_t profiled_process;
static EAGER_THREAD_LOCAL bool is_sampling;

__attribute__((noinline)) static void end_wait(int64_t begin_ns, struct machine_frame caller) {
    int saved_errno = errno;
    struct raw_sample sample = {.source = EVENT_NATIVELOCK};
    /* The child of a fork or vfork runs the hooks too. */
    if (!is_sampling && begin_ns >= started_ns && chance_takes_wait(begin_ns, interval_ns, &sample) &&
        getpid() == profiled_process && recorder_enter()) {
        is_sampling = true;
        uint64_t before = signal_chain_set_mask(signal_chain_asynchronous());
        recorder_sample((struct walk_start){.frame = caller}, &sample, NULL);
        signal_chain_set_mask(before);
        is_sampling = false;
        recorder_leave();
    }
    errno = saved_errno;
}

#define LOCKS(X)                                                                                                       \
    X(pthread_mutex_lock, pthread_mutex_trylock)                                                                       \
    X(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock)                                                                 \
    X(pthread_rwlock_wrlock, pthread_rwlock_trywrlock)

#define DEFINE_HOOK(name, try)                                                                                         \
    static void *original_##name;                                                                                      \
    static int hooked_##name(void *lock) {                                                                             \
        int result = try(lock);                                                                                        \
        if (result != EBUSY)                                                                                           \
            return result;                                                                                             \
        int64_t begin_ns = clock_monotonic_ns();                                                                       \
        result = ((int (*)(void *))import_hook_original(&original_##name))(lock);                                      \
        end_wait(begin_ns, FRAME_OF_CALLER());                                                                         \
        return result;                                                                                                 \
    }
LOCKS(DEFINE_HOOK)

#define HOOK(name, try) {#name, (void *)hooked_##name, &original_##name},
static const struct import_hook hooks[] = {LOCKS(HOOK)};
static struct import_family family = {.hooks = hooks, .count = COUNT_OF(hooks)};

static void set_interval(const struct event_run *run) {
    interval_ns = run->interval;
}

static int start(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error) {
    (void)notices;
    for (const struct import_hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++)
        if (!*hook->original)
            *hook->original = dlsym(RTLD_DEFAULT, hook->name);
    const char *rival = import_hooks_find_rival(&family, jvm_address());
    if (rival)
        return error_set(error, EBUSY, "nativelock is not available: %.500s has hooked the JVM's locks", rival);
    set_interval(run);
    event_describe(info, run->name, "delay", "nanoseconds", run->interval);
    event_describe_values(info, "contentions", "delay");
    profiled_process = getpid();
    started_ns = clock_monotonic_ns();
    import_hooks_install(&family);
    return 0;
}

static void stop(const struct event_run *run) {
    (void)run;
    started_ns = STOPPED;
    import_hooks_remove(&family);
}

static void tick(const struct event_run *run, int64_t now_ns) {
    (void)run, (void)now_ns;
    import_hooks_catch_up();
}

const struct event_source nativelock_source = {.start = start,
                                               .stop = stop,
                                               .set_interval = set_interval,
                                               .chance = chance_of_wait,
                                               .tick = tick,
                                               .tick_interval_ns = event_polling_interval_ns};
