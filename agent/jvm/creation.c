/* The last thing that JNI_CreateJavaVM does, back in native code, is to flush the standard streams. */
#include "jvm/creation.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "jvm/jvm.h"
#include "jvm/libjvm_hook.h"
#include "jvm/vm_structs.h"

static void (*action)(void);
static pthread_t creator;
static jint (*list_jvms)(JavaVM **jvms, jsize room, jsize *count);
static int32_t thread_bytes, state_at;

/* A log is flushed from within the JVM, where waiting would hold up safepoints. The JNIEnv lies in the JavaThread. */
static bool is_back_in_native_code(void) {
    JavaVM *vm;
    jsize count = 0;
    JNIEnv *jni;
    if (list_jvms(&vm, 1, &count) != JNI_OK || count == 0 || (*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6) != 0)
        return false;
    for (pthread_key_t key = 0; key < (pthread_key_t)sysconf(_SC_THREAD_KEYS_MAX); key++) {
        uintptr_t thread = (uintptr_t)pthread_getspecific(key);
        if ((uintptr_t)jni - thread < (uintptr_t)thread_bytes)
            return peek_i32(thread + state_at) == THREAD_IN_NATIVE;
    }
    return false;
}

static __typeof__(fflush) on_flush;
static struct libjvm_hook flush_hook = {.name = "fflush", .hook = (void *)on_flush};

static int on_flush(FILE *stream) {
    int result = ((__typeof__(fflush) *)flush_hook.original)(stream);
    if (pthread_equal(pthread_self(), creator) && action && is_back_in_native_code()) {
        void (*created)(void) = action;
        action = NULL;
        libjvm_hook_remove(&flush_hook);
        created();
    }
    return result;
}

/* Its premain would run before the profile starts, and it has made an environment anyway. */
static bool has_java_agent(void) {
    uintptr_t list = vm_structs_address("Arguments::_jvm_args_array");
    uintptr_t count = vm_structs_address("Arguments::_num_jvm_args");
    for (int32_t i = 0; list && count && i < peek_i32(count); i++)
        if (text_starts_with((const char *)peek_word(peek_word(list) + i * WORD), "-javaagent:"))
            return true;
    return false;
}

bool creation_await(void (*created)(void)) {
    list_jvms = vm_structs_symbol("JNI_GetCreatedJavaVMs");
    thread_bytes = vm_structs_size("JavaThread");
    state_at = vm_structs_offset("JavaThread::_thread_state");
    if (jvm.version > NEWEST_TESTED_JDK || !list_jvms || thread_bytes < 0 || state_at < 0 || has_java_agent())
        return false;
    creator = pthread_self();
    action = created;
    return libjvm_hook_install(&flush_hook);
}
