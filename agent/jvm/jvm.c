#include "jvm/jvm.h"

#include <errno.h>
#include <pthread.h>

#include "jvm/vm_structs.h"

struct jvm jvm;

static const void *address_in_jvm;
static jobject (*find_current_thread)(JNIEnv *jni, jclass unused);

/* JDK 8 gives HotSpot's own version there. It is the last with one code heap. */
static int read_version(void) {
    uintptr_t major = vm_structs_address("Abstract_VM_Version::_vm_major_version");
    return vm_structs_address("CodeCache::_heap") ? 8 : major ? peek_i32(major) : 0;
}

int jvm_connect(JavaVM *vm, struct error *error) {
    if (jvm.vm)
        return 0;
    address_in_jvm = (const void *)(*vm)->DetachCurrentThread;
    if (!vm_structs_open(address_in_jvm))
        return error_set(error, ENOTSUP, "this JVM is not HotSpot, the only one that cprof can profile");
    find_current_thread = vm_structs_symbol("JVM_CurrentThread");
    jvm.version = read_version();
    jvm.vm = vm;
    return 0;
}

int jvm_open_jvmti(struct error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    jvmtiEnv *jvmti;
    pthread_mutex_lock(&lock);
    if (!jvm.jvmti && (*jvm.vm)->GetEnv(jvm.vm, (void **)&jvmti, JVMTI_VERSION_1_0) == JNI_OK) {
        jvm.jvmti = jvmti;
        jvm_listen(JVMTI_EVENT_VM_DEATH, true);
    }
    pthread_mutex_unlock(&lock);
    return jvm.jvmti
               ? 0
               : error_set(error, ENOTSUP, "this JVM offers no JVMTI: it is still starting, or was built without");
}

bool jvm_listen(jvmtiEvent event, bool on) {
    jvmtiEnv *jvmti = jvm.jvmti;
    return (*jvmti)->SetEventCallbacks(jvmti, &jvm.callbacks, sizeof jvm.callbacks) == JVMTI_ERROR_NONE &&
           (*jvmti)->SetEventNotificationMode(jvmti, on ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL) ==
               JVMTI_ERROR_NONE;
}

void jvm_deallocate(void *memory) {
    (*jvm.jvmti)->Deallocate(jvm.jvmti, memory);
}

const void *jvm_address(void) {
    return address_in_jvm;
}

jobject jvm_current_thread(JNIEnv *jni) {
    return find_current_thread ? find_current_thread(jni, NULL) : NULL;
}
