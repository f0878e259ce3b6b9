/* Compiled methods are announced by the JVM's service thread, late and in order; stubs by whoever generates them. */
#include "perfmap/code_events.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "perfmap/describe.h"
#include "perfmap/writer.h"

static JavaVM *java_vm;
/* Never disposed of: an event may still be on its way after the last one has been disabled. */
static jvmtiEnv *environment;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the next three */
static struct perfmap_style name_style;
static bool replaying_stubs;
static pthread_t replaying_thread;

/* The replaying thread's own. */
static struct {
    struct code **items;
    size_t count, capacity;
} replayed_stubs;

static struct description_style current_style(void) {
    pthread_mutex_lock(&lock);
    struct description_style style = {name_style, writer_has_jitdump()};
    pthread_mutex_unlock(&lock);
    return style;
}

static bool is_replaying_stubs(void) {
    pthread_mutex_lock(&lock);
    bool replaying = replaying_stubs && pthread_equal(replaying_thread, pthread_self());
    pthread_mutex_unlock(&lock);
    return replaying;
}

static void set_replaying_stubs(bool replaying) {
    pthread_mutex_lock(&lock);
    replaying_stubs = replaying;
    replaying_thread = pthread_self();
    pthread_mutex_unlock(&lock);
}

static void JNICALL on_method_load(jvmtiEnv *jvmti, jmethodID method, jint size, const void *start, jint location_count,
                                   const jvmtiAddrLocationMap *locations, const void *compile_info) {
    (void)location_count, (void)locations;
    struct description_style style = current_style();
    if (size > 0)
        writer_add(
            describe_method(jvmti, &(struct compiled_method){method, start, (uint32_t)size, compile_info}, &style));
}

/* The method may be gone with its class by now, so its id is never looked up. */
static void JNICALL on_method_unload(jvmtiEnv *jvmti, jmethodID method, const void *start) {
    (void)jvmti;
    writer_note_freed(method, start);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *start, jint size) {
    (void)jvmti;
    if (size <= 0)
        return;
    struct description_style style = current_style();
    struct code *code = describe_stub(name, start, (uint32_t)size, &style);
    if (code && is_replaying_stubs() &&
        array_reserve(&replayed_stubs.items, &replayed_stubs.capacity, replayed_stubs.count + 1,
                      sizeof(struct code *)) == 0)
        replayed_stubs.items[replayed_stubs.count++] = code;
    else
        writer_add(code);
}

static int check(jvmtiError outcome, const char *what, struct error *error) {
    if (outcome == JVMTI_ERROR_NONE)
        return 0;
    return error_set(error, ENOTSUP, "the JVM refuses to %s (JVMTI error %d)", what, (int)outcome);
}

static int create_environment(JavaVM *vm, struct error *error) {
    static const jvmtiCapabilities capabilities = {
        .can_generate_compiled_method_load_events = 1, .can_get_source_file_name = 1, .can_get_line_numbers = 1};
    static const jvmtiEventCallbacks callbacks = {.CompiledMethodLoad = on_method_load,
                                                  .CompiledMethodUnload = on_method_unload,
                                                  .DynamicCodeGenerated = on_stub};
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
        return error_set(error, ENOTSUP, "this JVM has no JVMTI");
    jvmtiError outcome = (*jvmti)->AddCapabilities(jvmti, &capabilities);
    if (outcome == JVMTI_ERROR_NONE)
        outcome = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    if (outcome == JVMTI_ERROR_NONE) {
        java_vm = vm;
        environment = jvmti;
    } else {
        (*jvmti)->DisposeEnvironment(jvmti);
    }
    return check(outcome, "tell of compiled code", error);
}

static jvmtiError set_events(jvmtiEventMode mode) {
    static const jvmtiEvent events[] = {JVMTI_EVENT_COMPILED_METHOD_UNLOAD, JVMTI_EVENT_COMPILED_METHOD_LOAD,
                                        JVMTI_EVENT_DYNAMIC_CODE_GENERATED};
    jvmtiError outcome = JVMTI_ERROR_NONE;
    for (size_t i = 0; i < COUNT_OF(events) && outcome == JVMTI_ERROR_NONE; i++)
        outcome = (*environment)->SetEventNotificationMode(environment, mode, events[i], NULL);
    return outcome;
}

int code_events_enable(JavaVM *vm, const struct perfmap_style *style, struct error *error) {
    int result = environment ? 0 : create_environment(vm, error);
    if (result < 0)
        return result;
    pthread_mutex_lock(&lock);
    name_style = *style;
    pthread_mutex_unlock(&lock);
    return check(set_events(JVMTI_ENABLE), "tell of compiled code", error);
}

void code_events_disable(void) {
    if (environment)
        set_events(JVMTI_DISABLE);
}

static int compare_larger_first(const void *left, const void *right) {
    const struct code *a = *(struct code *const *)left, *b = *(struct code *const *)right;
    return (a->size < b->size) - (a->size > b->size);
}

/* The JVM lists single stubs and, after them, the blobs that hold them. Later code wins, so the blobs must go first. */
static int replay_stubs(struct error *error) {
    set_replaying_stubs(true);
    jvmtiError outcome = (*environment)->GenerateEvents(environment, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    set_replaying_stubs(false);
    if (replayed_stubs.count > 1)
        qsort(replayed_stubs.items, replayed_stubs.count, sizeof(struct code *), compare_larger_first);
    for (size_t i = 0; i < replayed_stubs.count; i++)
        writer_add(replayed_stubs.items[i]);
    free(replayed_stubs.items);
    replayed_stubs.items = NULL;
    replayed_stubs.count = replayed_stubs.capacity = 0;
    return check(outcome, "list its stubs", error);
}

/* While it replays a method, JDK 8 holds on to the code but not to its classes. References to all of them keep the
 * method ids valid. */
static int replay_methods(struct error *error) {
    JNIEnv *jni;
    if ((*java_vm)->GetEnv(java_vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK)
        return error_set(error, EINVAL, "this thread is not attached to the JVM");
    if ((*jni)->PushLocalFrame(jni, 1) != JNI_OK) {
        (*jni)->ExceptionClear(jni);
        return error_set(error, ENOMEM, "out of memory");
    }
    jint class_count;
    jclass *classes;
    jvmtiError outcome = (*environment)->GetLoadedClasses(environment, &class_count, &classes);
    if (outcome == JVMTI_ERROR_NONE) {
        (*environment)->Deallocate(environment, (unsigned char *)classes);
        outcome = (*environment)->GenerateEvents(environment, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    }
    (*jni)->PopLocalFrame(jni, NULL);
    return check(outcome, "list its compiled methods", error);
}

/* Stubs first: the list of them is made ahead and includes scratch buffers, whose bytes a method may have by now. */
int code_events_replay(struct error *error) {
    int result = replay_stubs(error);
    return result < 0 ? result : replay_methods(error);
}
