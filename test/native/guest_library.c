/* The native half of Guest.java: things that applications do to profilers. Built without frame pointers. */
#include <dlfcn.h>

#include <jni.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

JNIEXPORT jlong JNICALL Java_Guest_run(JNIEnv *jni, jclass guest, jstring command, jlong millis);

static JNIEnv *java;
static jclass guest_class;
static volatile long sink, signals_seen;
static struct sigaction displaced;
static sigjmp_buf after_fault;
static char *forbidden_page;

static long cpu_millis(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_MILLIS(millis) for (long end = cpu_millis() + (millis); cpu_millis() < end;)

KEPT static long guest_burn(long millis) {
    FOR_MILLIS(millis) {
        for (int i = 0; i < 100000; i++)
            sink += i;
    }
    return 0;
}

KEPT static long guest_call_up(long millis) {
    (*java)->CallStaticVoidMethod(java, guest_class, (*java)->GetStaticMethodID(java, guest_class, "up", "(J)V"),
                                  millis);
    return (*java)->ExceptionCheck(java);
}

KEPT static void *guest_thread(void *millis) {
    sink += guest_burn(*(long *)millis);
    return NULL;
}

static long run_thread(long millis) {
    pthread_t thread;
    return pthread_create(&thread, NULL, guest_thread, &millis) || pthread_join(thread, NULL);
}

/* One has no unwind data and the other lies about its frame. Both count rdi down, with rubbish in rbp. */
#define SPIN "push %rbp\n mov $0x1230, %ebp\n 1: dec %rdi\n jnz 1b\n pop %rbp\n ret\n"
__asm__(".text\n .type guest_bare, @function\n guest_bare:\n" SPIN ".size guest_bare, .-guest_bare\n"
        ".type guest_liar, @function\n guest_liar:\n .cfi_startproc\n .cfi_def_cfa %rbp, 64\n" SPIN
        ".cfi_endproc\n .size guest_liar, .-guest_liar\n");
void guest_bare(long rounds);
void guest_liar(long rounds);

/* Each gets its half by the clock: in short turns, the loops' speeds and the sampler's beat would decide. */
KEPT static long guest_odd_code(long millis) {
    FOR_MILLIS(millis / 2) {
        guest_bare(200000);
    }
    FOR_MILLIS(millis / 2) {
        guest_liar(200000);
    }
    return 0;
}

/* In the allocator and the loader, holding their locks. */
static long churn_libraries(long millis) {
    FOR_MILLIS(millis) {
        void *library = dlopen("libresolv.so.2", RTLD_NOW), *volatile memory = malloc(100000);
        free(memory);
        if (!library || dlclose(library))
            return 1;
    }
    return 0;
}

static void count_signal(int number, siginfo_t *info, void *context) {
    signals_seen += info->si_code == SI_USER || info->si_code == SI_KERNEL;
    if (displaced.sa_flags & SA_SIGINFO)
        displaced.sa_sigaction(number, info, context);
}

static long handle_sigprof(long unused) {
    (void)unused;
    return sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
                     &displaced);
}

static long count_own_ticks(long millis) {
    signals_seen = 0;
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    guest_burn(millis);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    return signals_seen;
}

static void catch_fault(int number, siginfo_t *info, void *context) {
    if (info->si_addr == forbidden_page)
        siglongjmp(after_fault, 1);
    displaced.sa_sigaction(number, info, context);
}

static long handle_sigsegv(long unused) {
    (void)unused;
    forbidden_page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = catch_fault, .sa_flags = SA_SIGINFO}, &displaced);
}

static long restore_sigsegv(long unused) {
    (void)unused;
    return sigaction(SIGSEGV, &displaced, NULL);
}

static bool fault_is_caught(void) {
    if (sigsetjmp(after_fault, 1))
        return true;
    *(volatile char *)forbidden_page = 1;
    return false;
}

static long count_missed_faults(long millis) {
    long missed = 0;
    FOR_MILLIS(millis) {
        missed += !fault_is_caught();
    }
    return missed;
}

static long count_failed_children(long millis) {
    long failed = 0;
    FOR_MILLIS(millis) {
        pid_t child = fork();
        if (child == 0) {
            execl("/bin/sh", "sh", "-c", "! ls -l /proc/self/fd | grep perf_event", (char *)NULL);
            _exit(1);
        }
        int status = 1;
        failed += child < 0 || waitpid(child, &status, 0) != child || status != 0;
    }
    return failed;
}

static long burn_with_signals_blocked(long millis) {
    sigset_t faults, before;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &faults, &before);
    guest_odd_code(millis);
    return pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static long crash(long unused) {
    *(volatile long *)sink = unused; // NOLINT: the fault is the point
    return 0;
}

JNIEXPORT jlong JNICALL Java_Guest_run(JNIEnv *jni, jclass guest, jstring command, jlong millis) {
    static const struct {
        const char *name;
        long (*run)(long);
    } commands[] = {{"burn", guest_burn},
                    {"up", guest_call_up},
                    {"thread", run_thread},
                    {"odd", guest_odd_code},
                    {"loader", churn_libraries},
                    {"sigprof", handle_sigprof},
                    {"ticks", count_own_ticks},
                    {"sigsegv", handle_sigsegv},
                    {"faults", count_missed_faults},
                    {"fork", count_failed_children},
                    {"blocked", burn_with_signals_blocked},
                    {"restore", restore_sigsegv},
                    {"crash", crash}};
    java = jni;
    guest_class = guest;
    const char *name = (*jni)->GetStringUTFChars(jni, command, NULL);
    long result = -1;
    for (size_t i = 0; i < sizeof commands / sizeof commands[0]; i++)
        if (strcmp(name, commands[i].name) == 0)
            result = commands[i].run(millis);
    (*jni)->ReleaseStringUTFChars(jni, command, name);
    return result;
}
