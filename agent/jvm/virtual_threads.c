#include "jvm/virtual_threads.h"

#include "base/thread_state.h"
#include "jvm/jvm.h"
#include "jvm/method_lookup.h"
#include "jvm/vm_structs.h"
#include "sigsafe/record/task_labels.h"

#define VIRTUAL_THREAD "java/lang/VirtualThread"
enum { NO_STATE = -1 };

/* Their numbers differ between JDKs, and some have fewer. In any other state, a thread waits for a carrier. */
static struct {
    const char *name, *label;
    jint number;
} states[] = {{"TERMINATED", NULL, 0},
              {"NEW", NULL, 0},
              {"STARTED", NULL, 0},
              {"PARKED", STATE_SLEEPING, 0},
              {"TIMED_PARKED", STATE_SLEEPING, 0},
              {"WAIT", STATE_SLEEPING, 0},
              {"TIMED_WAIT", STATE_SLEEPING, 0},
              {"BLOCKED", STATE_BLOCKED, 0}};

static enum { UNUSED, READABLE, UNREADABLE } use;
static jclass virtual_class;
static jfieldID carrier_field, state_field, continuation_field, tail_field, parent_field;

static jfieldID find_field(JNIEnv *jni, jclass holder, const char *name, const char *type) {
    jfieldID id = holder ? (*jni)->GetFieldID(jni, holder, name, type) : NULL;
    (*jni)->ExceptionClear(jni);
    return id;
}

/* An instance field's id is its offset over two tag bits. */
static int32_t offset_of(jfieldID id) {
    return (int32_t)((uintptr_t)id >> 2);
}

bool virtual_threads_follow_mounts(JNIEnv *jni, jclass virtual_thread) {
    if (task_labels.has_virtual_tasks)
        return true;
    task_labels.id_field = offset_of(find_field(jni, virtual_thread, "tid", "J"));
    task_labels.eetop_field = offset_of(find_field(jni, virtual_thread, "eetop", "J"));
    task_labels.carrier_field = offset_of(find_field(jni, virtual_thread, "carrierThread", "Ljava/lang/Thread;"));
    if (vm_structs_open((const void *)(*jni)->GetVersion)) {
        task_labels.platform_handle = vm_structs_offset("JavaThread::_threadObj");
        task_labels.mounted_handle = vm_structs_offset("JavaThread::_vthread");
    }
    task_labels.has_virtual_tasks = task_labels.id_field && task_labels.eetop_field && task_labels.carrier_field &&
                                    task_labels.platform_handle > 0 && task_labels.mounted_handle > 0;
    return task_labels.has_virtual_tasks;
}

/* Not by JVMTI's GetClassStatus, which needs an environment. */
static bool is_initialised(JNIEnv *jni, jclass class) {
    static jobject unsafe;
    static jmethodID is_pending;
    if (!unsafe && (*jni)->PushLocalFrame(jni, 2) == 0) {
        jclass holder = (*jni)->FindClass(jni, "jdk/internal/misc/Unsafe");
        is_pending = holder ? (*jni)->GetMethodID(jni, holder, "shouldBeInitialized0", "(Ljava/lang/Class;)Z") : NULL;
        jfieldID field =
            is_pending ? (*jni)->GetStaticFieldID(jni, holder, "theUnsafe", "Ljdk/internal/misc/Unsafe;") : NULL;
        unsafe = field ? (*jni)->NewGlobalRef(jni, (*jni)->GetStaticObjectField(jni, holder, field)) : NULL;
        (*jni)->PopLocalFrame(jni, NULL);
    }
    bool is_done = unsafe && !(*jni)->CallBooleanMethod(jni, unsafe, is_pending, class);
    is_done &= !(*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    return is_done;
}

/* JNI's FindClass would initialise it. */
static jclass find_boot_class(JNIEnv *jni, const char *name) {
    static jclass (*find)(JNIEnv *, const char *);
    if (!find)
        find = (jclass(*)(JNIEnv *, const char *))vm_structs_symbol("JVM_FindClassFromBootLoader");
    jclass class = find ? find(jni, name) : NULL;
    (*jni)->ExceptionClear(jni);
    return class;
}

jclass virtual_threads_find_initialised(JNIEnv *jni, const char *name) {
    jclass class = find_boot_class(jni, name);
    if (class && is_initialised(jni, class))
        return class;
    (*jni)->DeleteLocalRef(jni, class);
    return NULL;
}

static bool find_fields(JNIEnv *jni) {
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        jfieldID id = (*jni)->GetStaticFieldID(jni, virtual_class, states[i].name, "I");
        (*jni)->ExceptionClear(jni);
        states[i].number = id ? (*jni)->GetStaticIntField(jni, virtual_class, id) : NO_STATE;
    }
    jclass continuation = virtual_threads_find_initialised(jni, "jdk/internal/vm/Continuation");
    tail_field = find_field(jni, continuation, "tail", "Ljdk/internal/vm/StackChunk;");
    (*jni)->DeleteLocalRef(jni, continuation);
    jclass chunk = virtual_threads_find_initialised(jni, "jdk/internal/vm/StackChunk");
    parent_field = find_field(jni, chunk, "parent", "Ljdk/internal/vm/StackChunk;");
    (*jni)->DeleteLocalRef(jni, chunk);
    carrier_field = find_field(jni, virtual_class, "carrierThread", "Ljava/lang/Thread;");
    state_field = find_field(jni, virtual_class, "state", "I");
    continuation_field = find_field(jni, virtual_class, "cont", "Ljdk/internal/vm/Continuation;");
    return jvm_layout.can[JVM_CONTINUATIONS] && tail_field && parent_field && carrier_field && state_field &&
           continuation_field && states[0].number != NO_STATE && virtual_threads_follow_mounts(jni, virtual_class);
}

/* Asking the JVM is a call of Java code, and this is asked in every round. So the class's state is watched. */
static bool may_have_been_initialised(JNIEnv *jni) {
    static uintptr_t state_address;
    static int last_state = -1;
    if (!state_address) {
        jclass class = find_boot_class(jni, VIRTUAL_THREAD);
        int32_t state_at = vm_structs_offset("InstanceKlass::_init_state");
        uintptr_t record = state_at < 0 ? 0 : class_lookup(class, VIRTUAL_THREAD);
        state_address = record ? record + (uintptr_t)state_at : 0;
        (*jni)->DeleteLocalRef(jni, class);
    }
    int state_before = last_state;
    return !state_address || (last_state = peek_u8(state_address)) != state_before;
}

bool virtual_threads_are_used(JNIEnv *jni) {
    bool may_have_them = jvm_layout.can[JVM_CONTINUATIONS] || jvm.missing[JVM_CONTINUATIONS];
    bool may_be_new = jni && use == UNUSED && may_have_them && may_have_been_initialised(jni);
    jclass class = may_be_new ? virtual_threads_find_initialised(jni, VIRTUAL_THREAD) : NULL;
    if (class) {
        virtual_class = (*jni)->NewGlobalRef(jni, class);
        (*jni)->DeleteLocalRef(jni, class);
        use = virtual_class && find_fields(jni) ? READABLE : UNREADABLE;
    }
    return jni && use == READABLE;
}

bool virtual_threads_are_unreadable(void) {
    return use == UNREADABLE;
}

bool virtual_thread_is(JNIEnv *jni, jobject thread) {
    return use == READABLE && (*jni)->IsInstanceOf(jni, thread, virtual_class);
}

bool virtual_thread_has_ended(JNIEnv *jni, jobject thread) {
    return (*jni)->GetIntField(jni, thread, state_field) == states[0].number;
}

jobject virtual_thread_carrier(JNIEnv *jni, jobject thread) {
    return (*jni)->GetObjectField(jni, thread, carrier_field);
}

jobject virtual_thread_chunk(JNIEnv *jni, jobject thread) {
    jobject continuation = (*jni)->GetObjectField(jni, thread, continuation_field);
    jobject chunk = continuation ? (*jni)->GetObjectField(jni, continuation, tail_field) : NULL;
    (*jni)->DeleteLocalRef(jni, continuation);
    /* Reading a field through JNI has the collector bring it up to date. */
    jobject older = jvm_layout.continuation.bad_mask ? (*jni)->NewLocalRef(jni, chunk) : NULL;
    while (older) {
        jobject parent = (*jni)->GetObjectField(jni, older, parent_field);
        (*jni)->DeleteLocalRef(jni, older);
        older = parent;
    }
    return chunk;
}

const char *virtual_thread_state(JNIEnv *jni, jobject thread) {
    jint number = (*jni)->GetIntField(jni, thread, state_field);
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (states[i].number == number)
            return states[i].label;
    return STATE_RUNNING;
}
