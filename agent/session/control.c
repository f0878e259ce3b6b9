#include "session/control.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "jvm/jvm.h"
#include "perfmap/perfmap.h"
#include "session/launcher_link.h"

enum { THREAD_STACK_BYTES = 2 << 20, MAX_LAUNCHERS = 16 };
/* How long a launcher that does not read may hold up the JVM's exit. */
#define EXIT_PATIENCE_NS SECOND_NS

/* Without a request, it is the JVM's exit. */
struct job {
    struct request *request;
    struct error *error;
    int result;
    bool is_done;
};

/* `lock` guards these; `changed` tells of a job that is done. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int wake_fd = -1; /* open exactly while the thread takes work */
static struct job *job;
static struct launcher_link *arrivals;
static int launcher_count;
static bool is_needed_at_exit, has_finished;

static void attend_launchers(struct launcher_link **launchers, JNIEnv *jni, bool gives_up) {
    while (*launchers) {
        struct launcher_link *launcher = *launchers;
        if (!gives_up && launcher_link_attend(launcher, jni, wake_fd)) {
            launchers = &launcher->next;
            continue;
        }
        *launchers = launcher->next;
        launcher_link_destroy(launcher);
        pthread_mutex_lock(&lock);
        launcher_count--;
        pthread_mutex_unlock(&lock);
    }
}

static void await_work(const struct launcher_link *launchers, int64_t wait_ns) {
    struct pollfd watched[1 + MAX_LAUNCHERS] = {{.fd = wake_fd, .events = POLLIN}};
    nfds_t count = 1;
    for (; launchers; launchers = launchers->next)
        watched[count++] = launcher_link_interest(launchers);
    struct timespec timeout = clock_timespec(wait_ns);
    eventfd_t wakes;
    if (ppoll(watched, count, &timeout, NULL) > 0 && watched[0].revents)
        eventfd_read(wake_fd, &wakes);
}

static void finish(struct launcher_link **launchers, JNIEnv *jni) {
    profiler_finish(jni);
    for (int64_t end_ns = clock_monotonic_ns() + EXIT_PATIENCE_NS; *launchers;) {
        bool has_unsent = false;
        for (struct launcher_link *launcher = *launchers; launcher; launcher = launcher->next)
            has_unsent |= link_flush(&launcher->link) == -EAGAIN;
        if (has_unsent && clock_monotonic_ns() < end_ns)
            clock_sleep_ns(MILLISECOND_NS);
        else
            attend_launchers(launchers, jni, true);
    }
}

static void complete(struct job *taken, int result) {
    pthread_mutex_lock(&lock);
    taken->result = result;
    taken->is_done = true;
    job = NULL;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static struct job *take_work(struct launcher_link **launchers) {
    pthread_mutex_lock(&lock);
    while (arrivals) {
        struct launcher_link *arrival = arrivals;
        arrivals = arrival->next;
        arrival->next = *launchers;
        *launchers = arrival;
    }
    struct job *taken = job;
    pthread_mutex_unlock(&lock);
    return taken;
}

static bool retire_if_no_work(void) {
    pthread_mutex_lock(&lock);
    bool retires = !job && !arrivals;
    if (retires) {
        close(wake_fd);
        wake_fd = -1;
        is_needed_at_exit = profiler_has_work_at_exit();
    }
    pthread_mutex_unlock(&lock);
    return retires;
}

static void work(JNIEnv *jni) {
    for (struct launcher_link *launchers = NULL;;) {
        struct job *taken = take_work(&launchers);
        if (taken && taken->request) {
            complete(taken, profiler_serve(jni, wake_fd, taken->request, taken->error));
        } else if (taken) {
            finish(&launchers, jni);
            complete(taken, 0);
        }
        attend_launchers(&launchers, jni, false);
        int64_t wait_ns = profiler_tick(jni);
        if (wait_ns >= 0 || launchers)
            await_work(launchers, wait_ns >= 0 ? wait_ns : SECOND_NS);
        else if (retire_if_no_work())
            return;
    }
}

static void refuse_work(void) {
    struct launcher_link *launchers = NULL;
    do {
        struct job *taken = take_work(&launchers);
        if (taken)
            complete(taken, error_set(taken->error, ENOMEM, "the JVM refused the agent's thread; is its heap full?"));
        attend_launchers(&launchers, NULL, true);
    } while (!retire_if_no_work());
}

static void *run_thread(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "cprof");
    JNIEnv *jni;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, "cprof", NULL};
    if ((*jvm.vm)->AttachCurrentThreadAsDaemon(jvm.vm, (void **)&jni, &arguments) != JNI_OK) {
        refuse_work();
        return NULL;
    }
    work(jni);
    (*jvm.vm)->DetachCurrentThread(jvm.vm);
    return NULL;
}

/* Under the lock. */
static int wake_thread(void) {
    if (wake_fd >= 0)
        return eventfd_write(wake_fd, 1) == 0 ? 0 : -errno;
    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return -errno;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int result = -pthread_create(&thread, &attributes, run_thread, NULL);
    pthread_attr_destroy(&attributes);
    if (result < 0) {
        close(wake_fd);
        wake_fd = -1;
    }
    is_needed_at_exit |= result == 0;
    return result;
}

int control_add_launcher(const char *path) {
    struct launcher_link *launcher;
    int result = launcher_link_connect(path, &launcher);
    if (result < 0)
        return result;
    pthread_mutex_lock(&lock);
    result = has_finished ? -ESHUTDOWN : launcher_count == MAX_LAUNCHERS ? -EUSERS : wake_thread();
    if (result == 0) {
        launcher->next = arrivals;
        arrivals = launcher;
        launcher_count++;
    }
    pthread_mutex_unlock(&lock);
    if (result < 0)
        launcher_link_destroy(launcher);
    return result;
}

int control_serve(struct request *request, struct error *error) {
    struct job mine = {request, error, 0, false};
    pthread_mutex_lock(&lock);
    while (job)
        pthread_cond_wait(&changed, &lock);
    int result = has_finished || (!request && !is_needed_at_exit) ? -ESHUTDOWN : wake_thread();
    has_finished |= !request;
    if (result == 0)
        job = &mine;
    while (result == 0 && !mine.is_done)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    return result < 0 ? error_set(error, -result, "cannot run the agent's thread: %s", strerror(-result)) : mine.result;
}

void control_finish(void) {
    struct error error;
    control_serve(NULL, &error);
    perfmap_shutdown();
}
