#include "session/exit_wait.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "jvm/jvm.h"
#include "jvm/vm_structs.h"
#include "session/abrupt_exit.h"
#include "sigsafe/guard/signal_chain.h"
#include "sigsafe/hotspot/jvm_layout.h"
#include "sigsafe/record/recorder.h"

/* Writing a large profile may take a while, but waiting for a disk, a pipe or a lock may not. */
#define LONGEST_BLOCKED_NS (4 * SECOND_NS)
#define LONGEST_WAIT_NS (60 * SECOND_NS)
#define LONGEST_JVM_CALL_NS (300 * MILLISECOND_NS)
#define WAKE_SIGNAL (SIGRTMAX - 3)

static _Atomic int32_t agent_tid;
static _Atomic bool has_begun, is_done, is_overdue;
static char stat_path[64];
static const volatile int32_t *jvm_state; /* of the agent's thread */
static void (*finish_without_jvm)(void);  /* NULL while not armed */

void exit_wait_register(void) {
    snprintf(stat_path, sizeof stat_path, "/proc/self/task/%d/stat", recorder_tid());
    agent_tid = recorder_tid();
}

void exit_wait_unregister(void) {
    agent_tid = 0;
}

void exit_wait_note_begun(void) {
    has_begun = true;
}

void exit_wait_note_done(void) {
    is_done = true;
}

static bool is_runnable(void) {
    char line[64] = "";
    int fd = open(stat_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const char *name_end = read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(fd);
    return name_end && name_end[1] && name_end[2] == 'R';
}

static void wait_until_done(void) {
    int64_t begin_ns = clock_monotonic_ns(), now_ns = begin_ns, blocked_ns = 0;
    for (int32_t tid; !is_done && (tid = agent_tid) && tid != recorder_tid();) {
        if (jvm.is_dying && !has_begun) {
            is_overdue = now_ns - begin_ns > LONGEST_JVM_CALL_NS;
            syscall(SYS_tgkill, getpid(), tid, WAKE_SIGNAL);
        }
        int64_t before_ns = now_ns;
        clock_sleep_ns(2 * MILLISECOND_NS);
        now_ns = clock_monotonic_ns();
        blocked_ns += is_runnable() ? 0 : now_ns - before_ns;
        if (blocked_ns > LONGEST_BLOCKED_NS || now_ns - begin_ns > LONGEST_WAIT_NS)
            is_done = true;
    }
}

/* A JVM that dies at a safepoint never lets a call return. The thread holds none of our locks across one, so it does
 * its last work here, on top of that call, and stays. */
static void on_wake(int number) {
    (void)number;
    if (!is_overdue || has_begun || recorder_tid() != agent_tid || !jvm_state || *jvm_state == THREAD_IN_NATIVE)
        return;
    finish_without_jvm();
    for (;;)
        pause();
}

void exit_wait_orderly(void) {
    wait_until_done();
}

static void on_abrupt_exit(void) {
    if (is_done)
        return;
    __sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = on_wake, .sa_flags = SA_RESTART}, NULL);
    jvm.is_dying = true;
    wait_until_done();
}

void exit_wait_arm(JNIEnv *jni, void (*finish)(void)) {
    if (finish_without_jvm)
        return;
    int32_t state_at = vm_structs_offset("JavaThread::_thread_state");
    bool is_known = jni && jvm_layout.can[JVM_CODE_CACHE] && state_at >= 0;
    jvm_state = is_known ? (const int32_t *)((uintptr_t)jni - jvm_layout.thread.jni_env + state_at) : NULL;
    finish_without_jvm = finish;
    abrupt_exit_watch(on_abrupt_exit);
}

void exit_wait_disarm(void) {
    if (!finish_without_jvm)
        return;
    abrupt_exit_unwatch();
    jvm_state = NULL;
    finish_without_jvm = NULL;
}
