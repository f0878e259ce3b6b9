/* With a JVMTI environment, that is ThreadStart. Without, a hook of Thread.start0 knows the Thread, and hands it to the
 * new thread through the JVM's call of pthread_create; and threads that attach come through the JavaVM's table. */
#include "jvm/thread_starts.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "jvm/jvm.h"
#include "jvm/layout.h"
#include "jvm/libjvm_hook.h"
#include "jvm/native_binding.h"
#include "jvm/thread_names.h"
#include "jvm/vm_structs.h"
#include "sigsafe/record/recorder.h"

static java_thread_listener *_Atomic listener;
static _Atomic bool are_hooks_on;

static void identify(JNIEnv *jni, jobject java, struct java_identity *identity) {
    *identity = (struct java_identity){.java_thread = layout_java_thread(jni, java)};
    thread_names_read_java(jni, java, identity->name);
    identity->reference = (*jni)->NewWeakGlobalRef(jni, java);
    (*jni)->ExceptionClear(jni);
}

static void release(JNIEnv *jni, const struct java_identity *identity) {
    if (identity->reference)
        (*jni)->DeleteWeakGlobalRef(jni, identity->reference);
}

static void announce(java_thread_listener *to, JNIEnv *jni, jobject java, int32_t tid) {
    struct java_identity identity;
    identify(jni, java, &identity);
    to(&identity, tid);
    release(jni, &identity);
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread java) {
    (void)jvmti;
    announce(listener, jni, java, recorder_tid());
}

struct routine {
    void *(*function)(void *);
    void *argument; /* the JavaThread */
};

/* On the stack of the thread that starts the other. */
struct launch {
    struct java_identity identity;
    struct routine routine;
    bool is_created;
    sem_t is_announced;
};
static EAGER_THREAD_LOCAL struct launch *launching;

__attribute__((noinline)) static struct routine announce_launched(struct launch *launch) {
    struct routine routine = launch->routine;
    launch->identity.java_thread = (uintptr_t)routine.argument;
    listener(&launch->identity, recorder_tid());
    sem_post(&launch->is_announced);
    return routine;
}

/* It ends in a jump, and so leaves no frame on the thread's stack. */
static void *run_launched(void *launch) {
    struct routine routine = announce_launched(launch);
    return routine.function(routine.argument);
}

static __typeof__(pthread_create) on_create;
static struct libjvm_hook create_hook = {.name = "pthread_create", .hook = (void *)on_create};

static int on_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
    __typeof__(pthread_create) *create = create_hook.original;
    struct launch *launch = launching;
    if (!launch || launch->is_created)
        return create(thread, attributes, function, argument);
    launch->routine = (struct routine){function, argument};
    int result = create(thread, attributes, run_launched, launch);
    launch->is_created = result == 0;
    return result;
}

typedef void JNICALL start_function(JNIEnv *jni, jobject java);
static start_function on_start;
static struct native_binding start_binding = {.name = "start0", .signature = "()V", .hook = (void *)on_start};

static void JNICALL on_start(JNIEnv *jni, jobject java) {
    struct launch launch = {0};
    if (are_hooks_on) {
        identify(jni, java, &launch.identity);
        sem_init(&launch.is_announced, 0, 0);
        launching = &launch;
    }
    ((start_function *)start_binding.original)(jni, java);
    launching = NULL;
    /* HotSpot has waited for the new thread already. */
    if (launch.is_created)
        TEMP_FAILURE_RETRY(sem_wait(&launch.is_announced));
    release(jni, &launch.identity);
}

typedef jint JNICALL attach_function(JavaVM *vm, void **jni, void *arguments);
static struct JNIInvokeInterface_ hooked_table;
static const struct JNIInvokeInterface_ *_Atomic original_table;

static jint attach_with(attach_function *attach, JavaVM *vm, void **environment, void *arguments) {
    JNIEnv *jni;
    bool is_new = are_hooks_on && original_table->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6) == JNI_EDETACHED;
    jint result = attach(vm, environment, arguments);
    if (is_new && result == JNI_OK) {
        jni = *environment;
        jobject java = jvm_current_thread(jni);
        announce(listener, jni, java, recorder_tid());
        (*jni)->DeleteLocalRef(jni, java);
    }
    return result;
}

static jint JNICALL on_attach(JavaVM *vm, void **jni, void *arguments) {
    return attach_with(original_table->AttachCurrentThread, vm, jni, arguments);
}

static jint JNICALL on_attach_as_daemon(JavaVM *vm, void **jni, void *arguments) {
    return attach_with(original_table->AttachCurrentThreadAsDaemon, vm, jni, arguments);
}

/* Only over the table that was there at first: a later one may lead to ours. */
static void hook_attaching(void) {
    if (!original_table) {
        original_table = *jvm.vm;
        hooked_table = *original_table;
        hooked_table.AttachCurrentThread = on_attach;
        hooked_table.AttachCurrentThreadAsDaemon = on_attach_as_daemon;
    }
    if (*jvm.vm == original_table)
        __atomic_store_n(jvm.vm, &hooked_table, __ATOMIC_RELEASE);
}

static void remove_hooks(JNIEnv *jni) {
    are_hooks_on = false;
    native_binding_remove(jni, &start_binding);
    libjvm_hook_remove(&create_hook);
    if (*jvm.vm == &hooked_table)
        __atomic_store_n(jvm.vm, original_table, __ATOMIC_RELEASE);
}

static bool install_hooks(JNIEnv *jni) {
    are_hooks_on = libjvm_hook_install(&create_hook) && native_binding_install(jni, "java/lang/Thread", &start_binding);
    if (are_hooks_on)
        hook_attaching();
    else
        remove_hooks(jni);
    return are_hooks_on;
}

static void announce_running(JNIEnv *jni, java_thread_listener *to) {
    jobjectArray (*list)(JNIEnv *, jclass) = vm_structs_symbol("JVM_GetAllThreads");
    jobjectArray all = list ? list(jni, NULL) : NULL;
    (*jni)->ExceptionClear(jni);
    for (jsize i = 0, count = all ? (*jni)->GetArrayLength(jni, all) : 0; i < count; i++) {
        jobject java = (*jni)->GetObjectArrayElement(jni, all, i);
        int32_t tid = layout_thread_id(jni, java);
        if (tid > 0)
            announce(to, jni, java, tid);
        (*jni)->DeleteLocalRef(jni, java);
    }
    (*jni)->DeleteLocalRef(jni, all);
}

void thread_starts_follow(JNIEnv *jni, java_thread_listener *starts, java_thread_listener *runs) {
    struct error ignored; /* then they are found in /proc alone */
    listener = starts;
    jvm.callbacks.ThreadStart = on_thread_start;
    if ((jvm.jvmti || !install_hooks(jni)) && jvm_open_jvmti(&ignored) == 0)
        jvm_listen(JVMTI_EVENT_THREAD_START, true);
    announce_running(jni, runs);
}

void thread_starts_ignore(JNIEnv *jni) {
    if (are_hooks_on)
        remove_hooks(jni);
    else if (jvm.jvmti)
        jvm_listen(JVMTI_EVENT_THREAD_START, false);
}
