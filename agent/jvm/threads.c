/* A Java thread announces its start itself, and its end through a thread-specific key. (JVMTI's ThreadEnd would do,
 * but that event makes the JVM keep state for every thread, virtual ones too.) All others are found in /proc/self/task.
 *
 * Only the agent's thread removes records, so it may use one without the lock. Nothing calls the JVM under the lock. */
#include "jvm/threads.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/clock.h"
#include "jvm/layout.h"
#include "jvm/native_binding.h"
#include "jvm/thread_names.h"
#include "jvm/thread_starts.h"
#include "sigsafe/record/recorder.h"

#define COUNT_PERIOD_NS (50 * MILLISECOND_NS)
#define SCAN_PERIOD_NS (2 * SECOND_NS)
#define NAME_AGE_NS SECOND_NS
#define JAVA_NAME_AGE_NS (10 * MILLISECOND_NS) /* which is far cheaper to read */

struct thread {
    int32_t tid;
    bool has_ended;
    int64_t seen_ns;
    uintptr_t java_thread; /* HotSpot's record of it, which is freed when it ends */
    jweak java;            /* NULL for others */
    bool is_replaced; /* `java` is an earlier Thread with this id: the one that ran main comes back as DestroyJavaVM */
    struct name_history names;
    void *kept[MAX_THREAD_WATCHERS];
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *threads;
static size_t living_count;
static _Atomic bool is_started;
static const struct thread_watcher *watchers[MAX_THREAD_WATCHERS];
static const struct thread_watcher *leaving; /* told of no more threads */
static pthread_key_t end_key;
static int64_t counted_ns, scanned_ns;

static struct thread *find(int32_t tid) {
    struct thread *thread;
    HASH_FIND(hh, threads, &tid, sizeof tid, thread);
    return thread;
}

static struct thread *find_or_add(int32_t tid) {
    struct thread *thread = find(tid);
    if (thread || !(thread = calloc(1, sizeof *thread)))
        return thread;
    *thread = (struct thread){.tid = tid, .has_ended = true};
    HASH_ADD(hh, threads, tid, sizeof tid, thread);
    if (thread->hh.tbl)
        return thread;
    free(thread);
    return NULL;
}

static void begin(struct thread *thread) {
    thread->seen_ns = clock_monotonic_ns();
    if (!thread->has_ended)
        return;
    thread->has_ended = false;
    living_count++;
    for (int i = 0; i < MAX_THREAD_WATCHERS; i++)
        if (watchers[i] && watchers[i] != leaving)
            thread->kept[i] = watchers[i]->started(watchers[i], thread->tid);
}

static void end_watch(struct thread *thread, int watcher) {
    if (thread->kept[watcher])
        watchers[watcher]->ended(thread->tid, thread->kept[watcher]);
    thread->kept[watcher] = NULL;
}

static void end(struct thread *thread) {
    thread->seen_ns = clock_monotonic_ns();
    living_count -= !thread->has_ended;
    thread->has_ended = true;
    for (int i = 0; i < MAX_THREAD_WATCHERS; i++)
        end_watch(thread, i);
}

static void on_thread_exit(void *unused) {
    (void)unused;
    pthread_mutex_lock(&lock);
    struct thread *thread = find(recorder_tid());
    if (thread)
        end(thread);
    pthread_mutex_unlock(&lock);
}

static void add_java_thread(struct java_identity *identity, int32_t tid) {
    int64_t now_ns = clock_monotonic_ns();
    if (!identity->name[0])
        thread_names_read_native(tid, identity->name);
    pthread_mutex_lock(&lock);
    struct thread *thread = is_started ? find_or_add(tid) : NULL;
    if (thread) {
        thread->java_thread = identity->java_thread;
        thread->is_replaced = thread->java != NULL;
        if (!thread->java) {
            /* Not replaced later, since the agent's thread may be using it. */
            thread->java = identity->reference;
            thread->names.read_ns = 0;
            identity->reference = NULL;
        }
        name_history_set(&thread->names, identity->name, now_ns);
        begin(thread);
    }
    pthread_mutex_unlock(&lock);
}

static void add_current_thread(struct java_identity *identity, int32_t tid) {
    pthread_setspecific(end_key, &end_key);
    add_java_thread(identity, tid);
}

typedef void JNICALL rename_function(JNIEnv *jni, jobject java, jstring name);
static rename_function on_rename;
static struct native_binding rename_binding = {
    .name = "setNativeName", .signature = "(Ljava/lang/String;)V", .hook = (void *)on_rename};

static bool has_own_name(void) {
    if (own_name && own_name->tid == recorder_tid())
        return true;
    pthread_mutex_lock(&lock);
    struct thread *thread = find(recorder_tid());
    if (thread)
        name_history_adopt(&thread->names, thread->tid);
    pthread_mutex_unlock(&lock);
    return thread && own_name;
}

static void JNICALL on_rename(JNIEnv *jni, jobject java, jstring name) {
    if (is_started && layout_is_current_thread(jni, java) && has_own_name()) {
        int32_t next = !own_name->current;
        own_name->versions[next].since_ns = clock_monotonic_ns();
        if (thread_names_copy_string(jni, name, own_name->versions[next].text))
            own_name->current = next;
    }
    ((rename_function *)rename_binding.original)(jni, java, name);
}

static void add_listed_thread(int32_t tid, int64_t now_ns) {
    pthread_mutex_lock(&lock);
    struct thread *thread = find_or_add(tid);
    /* A thread stays listed for a moment after it has told us of its end. */
    if (thread && (!thread->has_ended || now_ns - thread->seen_ns > SCAN_PERIOD_NS)) {
        char name[THREAD_NAME_SIZE];
        if (!thread->names.read_ns && thread_names_read_native(tid, name))
            name_history_set(&thread->names, name, now_ns);
        begin(thread);
    }
    pthread_mutex_unlock(&lock);
}

static void forget(JNIEnv *jni, struct thread *thread) {
    HASH_DEL(threads, thread);
    name_history_release(&thread->names);
    pthread_mutex_unlock(&lock);
    if (jni && thread->java)
        (*jni)->DeleteWeakGlobalRef(jni, thread->java);
    free(thread);
    pthread_mutex_lock(&lock);
}

/* The list can skip a thread while others end, so one that is missing from it is looked for by name. */
static bool is_gone(int32_t tid) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/self/task/%d", tid);
    return stat(path, &status) != 0;
}

static void scan(JNIEnv *jni, int64_t now_ns) {
    DIR *directory = opendir("/proc/self/task");
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            add_listed_thread((int32_t)strtol(entry->d_name, NULL, 10), now_ns);
    closedir(directory);
    scanned_ns = now_ns;

    pthread_mutex_lock(&lock);
    for (struct thread *thread = threads, *next; thread; thread = next) {
        next = thread->hh.next;
        if (thread->has_ended && now_ns - thread->seen_ns > NAME_AGE_NS)
            forget(jni, thread);
        else if (!thread->has_ended && thread->seen_ns < now_ns && is_gone(thread->tid))
            end(thread);
    }
    pthread_mutex_unlock(&lock);
}

void threads_tick(JNIEnv *jni, int64_t now_ns) {
    /* A scan takes a microsecond for each thread, and counting them next to nothing. */
    pthread_mutex_lock(&lock);
    size_t known_count = living_count;
    pthread_mutex_unlock(&lock);
    if (now_ns - counted_ns < COUNT_PERIOD_NS + (int64_t)known_count * 200 * MICROSECOND_NS)
        return;
    counted_ns = now_ns;
    struct stat tasks;
    if (now_ns - scanned_ns >= SCAN_PERIOD_NS + (int64_t)known_count * 3 * MILLISECOND_NS ||
        stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink != known_count + 2)
        scan(jni, now_ns);
}

static void create_end_key(void) {
    pthread_key_create(&end_key, on_thread_exit);
}

static void follow_java_threads(JNIEnv *jni) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_end_key);
    thread_starts_follow(jni, add_current_thread, add_java_thread);
    native_binding_install(jni, "java/lang/Thread", &rename_binding);
}

void threads_start(JNIEnv *jni) {
    pthread_mutex_lock(&lock);
    is_started = true;
    pthread_mutex_unlock(&lock);
    if (jni)
        follow_java_threads(jni);
    scan(jni, clock_monotonic_ns());
}

void threads_stop(JNIEnv *jni) {
    if (jni) {
        thread_starts_ignore(jni);
        native_binding_remove(jni, &rename_binding);
    }
    pthread_mutex_lock(&lock);
    is_started = false;
    for (struct thread *thread = threads, *next; thread; thread = next) {
        next = thread->hh.next;
        end(thread);
        forget(jni, thread);
    }
    pthread_mutex_unlock(&lock);
}

static int watcher_index(const struct thread_watcher *watcher) {
    int index = 0;
    while (index < MAX_THREAD_WATCHERS - 1 && watchers[index] != watcher)
        index++;
    return index;
}

/* Between two threads, lets those in that are starting or ending. */
static struct thread *next_after_pause(const struct thread *thread) {
    pthread_mutex_unlock(&lock);
    pthread_mutex_lock(&lock);
    return thread->hh.next;
}

void threads_watch(const struct thread_watcher *watcher) {
    pthread_mutex_lock(&lock);
    int index = watcher_index(NULL);
    watchers[index] = watcher;
    for (struct thread *thread = threads; thread; thread = next_after_pause(thread))
        if (!thread->has_ended && !thread->kept[index])
            thread->kept[index] = watcher->started(watcher, thread->tid);
    pthread_mutex_unlock(&lock);
}

void threads_visit(const struct thread_watcher *watcher, void (*visit)(int32_t tid, void *kept)) {
    pthread_mutex_lock(&lock);
    int index = watcher_index(watcher);
    for (struct thread *thread = threads; thread; thread = next_after_pause(thread))
        if (thread->kept[index])
            visit(thread->tid, thread->kept[index]);
    pthread_mutex_unlock(&lock);
}

void threads_unwatch(const struct thread_watcher *watcher) {
    pthread_mutex_lock(&lock);
    int index = watcher_index(watcher);
    leaving = watcher;
    for (struct thread *thread = threads; thread; thread = next_after_pause(thread))
        end_watch(thread, index);
    watchers[index] = leaving = NULL;
    pthread_mutex_unlock(&lock);
}

void threads_search_java(bool (*is_wanted)(void *context, int32_t tid, uintptr_t java_thread), void *context) {
    pthread_mutex_lock(&lock);
    for (const struct thread *thread = threads; thread; thread = thread->hh.next)
        if (thread->java_thread && !thread->has_ended && is_wanted(context, thread->tid, thread->java_thread))
            break;
    pthread_mutex_unlock(&lock);
}

void threads_visit_java(JNIEnv *jni, java_thread_visitor *visit, void *context) {
    pthread_mutex_lock(&lock);
    for (const struct thread *thread = threads; thread; thread = thread->hh.next) {
        jweak reference = thread->has_ended ? NULL : thread->java;
        pthread_mutex_unlock(&lock);
        jobject java = reference ? (*jni)->NewLocalRef(jni, reference) : NULL;
        if (java)
            visit(context, jni, thread->tid, java);
        (*jni)->DeleteLocalRef(jni, java);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
}

jobject threads_find_java(JNIEnv *jni, int32_t tid) {
    pthread_mutex_lock(&lock);
    const struct thread *thread = find(tid);
    jweak reference = thread ? thread->java : NULL;
    pthread_mutex_unlock(&lock);
    return reference ? (*jni)->NewLocalRef(jni, reference) : NULL;
}

int32_t threads_find_named(const char *name) {
    int32_t tid = 0;
    pthread_mutex_lock(&lock);
    for (const struct thread *thread = threads; thread && !tid; thread = thread->hh.next)
        tid = !thread->java && strcmp(thread->names.latest.text, name) == 0 ? thread->tid : 0;
    pthread_mutex_unlock(&lock);
    return tid;
}

static void refresh_name(JNIEnv *jni, struct thread *thread, jweak reference) {
    char name[THREAD_NAME_SIZE];
    int64_t now_ns = clock_monotonic_ns();
    jobject java = jni && reference ? (*jni)->NewLocalRef(jni, reference) : NULL;
    bool found = reference ? thread_names_read_java(jni, java, name) : thread_names_read_native(thread->tid, name);
    if (java)
        (*jni)->DeleteLocalRef(jni, java);
    pthread_mutex_lock(&lock);
    if (found && thread->java == reference && !thread->is_replaced)
        name_history_observe(&thread->names, name, now_ns);
    thread->names.read_ns = now_ns;
    pthread_mutex_unlock(&lock);
}

/* A thread that has not run for a while will have kept its name. */
static bool is_name_due(const struct thread *thread, const struct raw_sample *raw) {
    int64_t last_run_ns = raw->time_ns - (raw->still_ns > NAME_AGE_NS ? raw->still_ns - NAME_AGE_NS : 0);
    return last_run_ns - thread->names.read_ns > (thread->java ? JAVA_NAME_AGE_NS : NAME_AGE_NS);
}

void threads_name(JNIEnv *jni, const struct raw_sample *raw, char name[THREAD_NAME_SIZE]) {
    const char *own = raw->own_name_size ? raw_sample_own_name(raw) : NULL;
    pthread_mutex_lock(&lock);
    struct thread *thread = find(raw->tid);
    if (thread && !thread->has_ended && is_name_due(thread, raw)) {
        jweak reference = thread->java;
        pthread_mutex_unlock(&lock);
        refresh_name(jni, thread, reference);
        pthread_mutex_lock(&lock);
    }
    if (thread)
        snprintf(name, THREAD_NAME_SIZE, "%s", name_history_at(&thread->names, raw->time_ns, own, raw->renamed_ns));
    pthread_mutex_unlock(&lock);
    if (!thread && !thread_names_read_native(raw->tid, name))
        name[0] = '\0';
}
