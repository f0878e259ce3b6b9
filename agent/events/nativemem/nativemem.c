/* Native memory: hooks on malloc and its kin, which count bytes down to each thread's next sample. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "events/allocations.h"
#include "events/chance.h"
#include "events/nativemem/downcall_hooks.h"
#include "events/nativemem/sampled_blocks.h"
#include "jvm/jvm.h"
#include "native/downcall_thunks.h"
#include "native/import_hooks.h"
#include "sigsafe/guard/signal_chain.h"

static struct allocations native = {.all_kind = EVENT_NATIVEMEM, .live_kind = EVENT_LIVE_NATIVE};
static pid_t profiled_process;
static bool misses_downcalls;
static char late_rival[256];

static EAGER_THREAD_LOCAL struct {
    int64_t interval_bytes; /* with which left_bytes was drawn */
    int64_t left_bytes;
    bool is_sampling;
    int depth; /* musl's calloc, realloc and aligned_alloc call malloc through a slot, which is hooked */
} countdown;

static void record(void *block, int64_t size_bytes, struct machine_frame caller) {
    /* This also unblocks the faults, which the guard needs: many native threads block every signal. */
    uint64_t before = signal_chain_set_mask(signal_chain_asynchronous());
    struct allocation allocation = {size_bytes, chance_of_size(size_bytes, countdown.interval_bytes),
                                    .token = native.wants_live ? sampled_block_add(block) : 0};
    if (!allocations_record(&native, (struct walk_start){.frame = caller}, &allocation) && allocation.token)
        sampled_block_release(allocation.token);
    signal_chain_set_mask(before);
}

__attribute__((noinline)) static void end_countdown(void *block, int64_t size_bytes, struct machine_frame caller) {
    if (countdown.is_sampling)
        return;
    int saved_errno = errno;
    countdown.is_sampling = true;
    int64_t interval_bytes = native.interval_bytes;
    if (countdown.interval_bytes != interval_bytes) {
        countdown.interval_bytes = interval_bytes;
        countdown.left_bytes = interval_bytes ? chance_gap(interval_bytes) - size_bytes : INT64_MAX;
    }
    if (countdown.left_bytes <= 0) {
        countdown.left_bytes = interval_bytes ? chance_gap(interval_bytes) : INT64_MAX;
        /* The child of a fork or vfork runs the hooks too. */
        if (interval_bytes && size_bytes > 0 && getpid() == profiled_process)
            record(block, size_bytes, caller);
    }
    countdown.is_sampling = false;
    errno = saved_errno;
}

static inline void enter_allocator(void) {
    if (IS_MUSL)
        countdown.depth++;
}

/* Follows enter_allocator. Always inlined, so that the caller is the hook's. */
__attribute__((always_inline)) static inline void *counted(void *block, size_t size_bytes) {
    if ((IS_MUSL && --countdown.depth > 0) || !block)
        return block;
    /* If a sampled block had this address, it was freed in some way that passes no hook. */
    sampled_block_end(block);
    countdown.left_bytes -= (int64_t)size_bytes;
    /* Relaxed: a change of interval may be seen late, and end_countdown reads it again. */
    if (countdown.left_bytes <= 0 ||
        countdown.interval_bytes != atomic_load_explicit(&native.interval_bytes, memory_order_relaxed))
        end_countdown(block, (int64_t)size_bytes, FRAME_OF_CALLER());
    return block;
}

/* Every argument of these functions is one word, and none has more than three: passing three on suits them all. */
typedef void *allocator_function(uintptr_t first, uintptr_t second, uintptr_t third);

/* Those that return a block, with its size. */
#define C_ALLOCATORS(X)                                                                                                \
    X(malloc, first)                                                                                                   \
    X(calloc, (first * second))                                                                                        \
    X(aligned_alloc, second)                                                                                           \
    X(memalign, second)                                                                                                \
    X(valloc, first)                                                                                                   \
    X(pvalloc, first)
/* new and new[]: plain, nothrow, aligned, and both. */
#define CXX_ALLOCATORS(X)                                                                                              \
    X(_Znwm, first)                                                                                                    \
    X(_Znam, first)                                                                                                    \
    X(_ZnwmRKSt9nothrow_t, first)                                                                                      \
    X(_ZnamRKSt9nothrow_t, first)                                                                                      \
    X(_ZnwmSt11align_val_t, first)                                                                                     \
    X(_ZnamSt11align_val_t, first)                                                                                     \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, first)                                                                       \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, first)
#define C_DEALLOCATORS(X) X(free, ) X(free_sized, ) X(free_aligned_sized, )
/* delete and delete[]: the same four, sized, and sized and aligned. */
#define CXX_DEALLOCATORS(X)                                                                                            \
    X(_ZdlPv, )                                                                                                        \
    X(_ZdaPv, )                                                                                                        \
    X(_ZdlPvRKSt9nothrow_t, )                                                                                          \
    X(_ZdaPvRKSt9nothrow_t, )                                                                                          \
    X(_ZdlPvSt11align_val_t, )                                                                                         \
    X(_ZdaPvSt11align_val_t, )                                                                                         \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, )                                                                           \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, )                                                                           \
    X(_ZdlPvm, )                                                                                                       \
    X(_ZdaPvm, )                                                                                                       \
    X(_ZdlPvmSt11align_val_t, )                                                                                        \
    X(_ZdaPvmSt11align_val_t, )

#define DEFINE_ALLOCATOR(name, size)                                                                                   \
    static void *original_##name;                                                                                      \
    static void *hooked_##name(uintptr_t first, uintptr_t second, uintptr_t third) {                                   \
        enter_allocator();                                                                                             \
        return counted(((allocator_function *)import_hook_original(&original_##name))(first, second, third), size);    \
    }
#define DEFINE_DEALLOCATOR(name, size)                                                                                 \
    static void *original_##name;                                                                                      \
    static void hooked_##name(void *block, uintptr_t second, uintptr_t third) {                                        \
        sampled_block_end(block);                                                                                      \
        ((allocator_function *)import_hook_original(&original_##name))((uintptr_t)block, second, third);               \
    }
C_ALLOCATORS(DEFINE_ALLOCATOR)
CXX_ALLOCATORS(DEFINE_ALLOCATOR)
C_DEALLOCATORS(DEFINE_DEALLOCATOR)
CXX_DEALLOCATORS(DEFINE_DEALLOCATOR)

static void *original_realloc, *original_posix_memalign;

static void *hooked_realloc(void *block, size_t size_bytes) {
    sampled_block_end(block);
    enter_allocator();
    return counted(((void *(*)(void *, size_t))import_hook_original(&original_realloc))(block, size_bytes), size_bytes);
}

static int hooked_posix_memalign(void **block, size_t alignment, size_t size_bytes) {
    enter_allocator();
    int result = ((int (*)(void **, size_t, size_t))import_hook_original(&original_posix_memalign))(block, alignment,
                                                                                                    size_bytes);
    counted(result == 0 ? *block : NULL, size_bytes);
    return result;
}

#define HOOK(name, size) {#name, (void *)hooked_##name, &original_##name},
static const struct import_hook hooks[] = {C_ALLOCATORS(HOOK) HOOK(realloc, ) HOOK(posix_memalign, )
                                               C_DEALLOCATORS(HOOK) CXX_ALLOCATORS(HOOK) CXX_DEALLOCATORS(HOOK)};

static struct import_family family = {.hooks = hooks, .count = COUNT_OF(hooks)};

static const void *library_of(const void *function) {
    Dl_info library;
    return function && dladdr(function, &library) ? library.dli_fbase : NULL;
}

/* The C++ library's new calls malloc, and is counted there; jemalloc's and tcmalloc's do not. */
static void find_originals(void) {
    const void *allocator = library_of(dlsym(RTLD_DEFAULT, "malloc"));
    for (const struct import_hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
        void *function = dlsym(RTLD_DEFAULT, hook->name);
        bool is_cxx = hook->name[0] == '_';
        if (!*hook->original && (!is_cxx || library_of(function) == allocator))
            *hook->original = function;
        if (*hook->original && !is_cxx)
            downcall_thunks_redirect(*hook->original, hook->hook);
    }
}

static const char *find_rival(void) {
    return import_hooks_find_rival(&family, jvm_address());
}

static int install_hooks(JNIEnv *jni, struct error *error) {
    find_originals();
    const char *rival = find_rival();
    if (rival)
        return error_set(
            error, EBUSY,
            "nativemem is not available: %.500s has hooked the JVM's calls of malloc, and two tools cannot "
            "share them",
            rival);
    profiled_process = getpid();
    late_rival[0] = '\0';
    import_hooks_install(&family);
    misses_downcalls = !downcall_hooks_catch_up(jni);
    return 0;
}

static int start(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error) {
    (void)notices;
    /* The hooks come first: no block may be sampled while its free could still pass unseen. */
    int result = native.interval_bytes ? 0 : install_hooks(run->jni, error);
    if (result == 0)
        allocations_start(&native, run, info);
    return result;
}

static void set_interval(const struct event_run *run) {
    allocations_set_interval(&native, run);
}

static void look_for_late_rival(void) {
    const char *rival = late_rival[0] ? NULL : find_rival();
    if (rival)
        snprintf(late_rival, sizeof late_rival, "%s", rival);
}

static void stop(const struct event_run *run) {
    look_for_late_rival();
    allocations_stop(&native, run);
    if (native.interval_bytes)
        return;
    import_hooks_remove(&family);
    downcall_hooks_remove(run->jni);
}

static void tick(const struct event_run *run, int64_t now_ns) {
    static int64_t looked_ns;
    import_hooks_catch_up();
    misses_downcalls |= !downcall_hooks_catch_up(run->jni);
    if (now_ns - looked_ns > SECOND_NS) {
        looked_ns = now_ns;
        look_for_late_rival();
    }
}

static void append_notes(const struct event_run *run, struct buffer *notes) {
    (void)run;
    if (late_rival[0])
        buffer_printf(notes,
                      "Warning: %s took over the hooks of malloc and free during the profile; later calls may be "
                      "missing.\n",
                      late_rival);
    if (misses_downcalls)
        buffer_append_text(notes, "Warning: calls through the foreign function API may be missing.\n");
}

static bool is_live(JNIEnv *jni, uint64_t token) {
    (void)jni;
    return sampled_block_is_live(token);
}

static uint64_t copy(JNIEnv *jni, uint64_t token) {
    (void)jni;
    sampled_block_hold(token);
    return token;
}

static void release(JNIEnv *jni, uint64_t token) {
    (void)jni;
    sampled_block_release(token);
}

const struct event_source nativemem_source = {.start = start,
                                              .stop = stop,
                                              .set_interval = set_interval,
                                              .chance = chance_of_size,
                                              .tick = tick,
                                              .tick_interval_ns = event_polling_interval_ns,
                                              .append_notes = append_notes};
const struct token_keeper nativemem_tokens = {is_live, copy, release};
