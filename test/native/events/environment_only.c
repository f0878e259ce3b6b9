/* An agent that asks for a JVMTI environment and does nothing with it, to show what that alone costs. */
#include <jvmti.h>

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) { // NOLINT: JVMTI's signature
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0);
}
