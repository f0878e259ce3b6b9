/* The agent's entry points. Whatever goes wrong here, the application runs on. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "jvm/creation.h"
#include "jvm/jvm.h"
#include "jvm/precise_code.h"
#include "native/ancestors.h"
#include "native/first_copy.h"
#include "session/control.h"
#include "session/java_api.h"

typedef jint agent_entry(JavaVM *vm, const char *text, bool at_startup);
JNIEXPORT agent_entry cprof_enter;
typedef jboolean java_entry(JNIEnv *jni, jclass agent, jint version);
JNIEXPORT java_entry cprof_bind_java, Java_cprof_Agent_bind;

enum { MAX_STARTUP_REQUESTS = 8 };
static struct request startup_requests[MAX_STARTUP_REQUESTS];
static int startup_count;
/* Then the JVM calls Agent_OnUnload as it exits. Otherwise only VMDeath can tell of that. */
static _Atomic bool is_listed_as_agent;

static int serve(struct request *request) {
    struct error error;
    int result = control_serve(request, &error);
    /* With JAVA_TOOL_OPTIONS, every child of a build would repeat them. They are in each profile's summary too. */
    if (request->notices.size && !(request->at_startup && ancestors_have_agent()))
        request_log_notices(request);
    if (result < 0)
        log_line("%s", error.text);
    file_write_within(STDOUT_FILENO, request->result.data, request->result.size, &(int64_t){2 * SECOND_NS});
    request_release(request);
    return result;
}

static void serve_startup_requests(void) {
    for (int i = 0; i < startup_count; i++)
        serve(&startup_requests[i]);
    startup_count = 0;
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti, (void)jni, (void)thread;
    serve_startup_requests();
}

/* Without an environment, the earliest start is a little later. That is only worth it if none is made then. */
static int await_jvm(const struct request *request, struct error *error) {
    if (!jvm.jvmti && request->options.sampling.walker == WALKER_VM && !request->options.recording.wanted &&
        creation_await(serve_startup_requests))
        return 0;
    int result = jvm_open_jvmti(error);
    jvm.callbacks.VMInit = on_vm_init;
    if (result == 0)
        jvm_listen(JVMTI_EVENT_VM_INIT, true);
    return result;
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni) {
    (void)jvmti, (void)jni;
    control_finish();
}

/* Java code and the attach listener may come at the same time. */
static int join_jvm(JavaVM *vm, struct error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int result = jvm_connect(vm, error);
    jvm.callbacks.VMDeath = on_vm_death;
    pthread_mutex_unlock(&lock);
    bool can_wait = jvm.version >= FIRST_JDK_WITH_VIRTUAL_THREADS && is_listed_as_agent;
    return result < 0 || can_wait ? result : jvm_open_jvmti(error);
}

JNIEXPORT jint cprof_enter(JavaVM *vm, const char *text, bool at_startup) {
    struct request request = {.at_startup = at_startup};
    struct error error;
    int result = join_jvm(vm, &error);
    if (result == 0 && at_startup)
        precise_code_request();
    if (result == 0 && text && *text) {
        result = options_parse_items(&request.options, text, strlen(text), ',', &error);
        if (result == 0)
            result = options_finish(&request.options, &error);
        if (result == 0 && !at_startup && !request.options.sampling.link)
            return -serve(&request);
        if (result == 0 && !at_startup) {
            result = control_add_launcher(request.options.sampling.link);
            request_release(&request);
            return -result; /* the launcher puts it into words */
        }
        if (result == 0 && startup_count < MAX_STARTUP_REQUESTS && (result = await_jvm(&request, &error)) == 0) {
            startup_requests[startup_count++] = request;
            return 0;
        }
    }
    if (result < 0)
        log_line("%s", error.text);
    request_release(&request);
    return -result;
}

static agent_entry *first_copy(void) {
    agent_entry *first = first_copy_of("cprof_enter");
    return first ? first : cprof_enter;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    is_listed_as_agent = true;
    first_copy()(vm, options, true);
    return JNI_OK; /* anything else would keep the application from starting */
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    bool was_listed = is_listed_as_agent;
    is_listed_as_agent = true;
    jint result = first_copy()(vm, options, false);
    is_listed_as_agent = was_listed || result == 0;
    return result;
}

/* Just after VMDeath would be sent, and once for each time that the agent was loaded. */
JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) {
    (void)vm;
    control_finish();
}

JNIEXPORT jboolean cprof_bind_java(JNIEnv *jni, jclass agent, jint version) {
    return java_api_bind(jni, agent, version, join_jvm);
}

/* The JVM looks for native methods in its agents too, so the jar finds one that is loaded already. */
JNIEXPORT jboolean Java_cprof_Agent_bind(JNIEnv *jni, jclass agent, jint version) {
    java_entry *first = first_copy_of("cprof_bind_java");
    return (first ? first : cprof_bind_java)(jni, agent, version);
}
