/* An agent that says when anyone asks the JVM for a JVMTI environment; and a library for Guest.java, whose native
 * threads attach to the JVM. */
#include <jvmti.h>
#include <pthread.h>
#include <stdio.h>

#include "guest_commands.h"

static JavaVM *java_vm;
static struct JNIInvokeInterface_ table, original;

static jint JNICALL get_environment(JavaVM *vm, void **environment, jint version) {
    if ((version & JVMTI_VERSION_MASK_INTERFACE_TYPE) == JVMTI_VERSION_INTERFACE_JVMTI)
        dprintf(1, "JVMTI was asked for\n");
    return original.GetEnv(vm, environment, version);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) { // NOLINT: JVMTI's signature
    (void)options, (void)reserved;
    java_vm = vm;
    table = original = **vm;
    table.GetEnv = get_environment;
    *vm = &table;
    return JNI_OK;
}

static void *visit(void *unused) {
    JNIEnv *jni;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, "a visitor with a long name", NULL};
    (*java_vm)->AttachCurrentThread(java_vm, (void **)&jni, &arguments);
    guest_burn(10);
    (*java_vm)->DetachCurrentThread(java_vm);
    return unused;
}

/* One after another, each too briefly to be found in /proc. */
static long send_visitors(long millis) {
    for (pthread_t thread; millis > 0; millis -= 10)
        if (pthread_create(&thread, NULL, visit, NULL) != 0 || pthread_join(thread, NULL) != 0)
            return -1;
    return 0;
}

const struct guest_command guest_commands[] = {{"visitors", send_visitors}, {0}};
