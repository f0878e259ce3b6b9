/* RegisterNatives rebinds a method and discards its compiled wrapper. But newer JDKs print a warning on the
 * application's standard output unless the JDK's own methods are rebound by a native method whose caller belongs to the
 * boot loader. So the call is made from within a tiny class that is defined there. */
#include "events/park_hook.h"

#include <dlfcn.h>

#include "jvm/jvm.h"
#include "jvm/vm_structs.h"
#include "sigsafe/guard.h"
#include "sigsafe/jvm_layout.h"

#define BINDER_NAME "cprof/ParkBinder"

/* final class ParkBinder { private static native void bind(); private static void run() { bind(); } } */
static const char binder_file[] = "\xCA\xFE\xBA\xBE\0\0\0\x34" /* Java 8 */
                                  "\0\x0B"                     /* ten constants */
                                  "\1\0\x10" BINDER_NAME       /* 1 */
                                  "\7\0\1"                     /* 2: this class */
                                  "\1\0\x10java/lang/Object"   /* 3 */
                                  "\7\0\3"                     /* 4: its superclass */
                                  "\1\0\4bind"                 /* 5 */
                                  "\1\0\3run"                  /* 6 */
                                  "\1\0\3()V"                  /* 7 */
                                  "\1\0\4Code"                 /* 8 */
                                  "\x0C\0\5\0\7"               /* 9: bind()V */
                                  "\x0A\0\2\0\x09"             /* 10: that method of this class */
                                  "\0\x30\0\2\0\4\0\0\0\0\0\2" /* final; no interfaces or fields; two methods */
                                  "\1\x0A\0\5\0\7\0\0"         /* bind */
                                  "\0\x0A\0\6\0\7\0\1"         /* run, with one attribute: */
                                  "\0\x08\0\0\0\x10\0\0\0\0"   /* 16 bytes of Code, without stack or locals */
                                  "\0\0\0\4\xB8\0\x0A\xB1"     /* invokestatic 10, return */
                                  "\0\0\0\0\0\0";              /* no handlers, and no further attributes */

park_function *_Atomic park_original;

static jclass unsafe_class, binder_class;
static jmethodID park_method, run_method;
static park_function *next_binding;
static bool is_installed;

static void JNICALL bind_park(JNIEnv *jni, jclass binder) {
    (void)binder;
    (*jni)->RegisterNatives(jni, unsafe_class, &(JNINativeMethod){"park", "(ZJ)V", (void *)next_binding}, 1);
}

static bool define_binder(JNIEnv *jni) {
    jclass unsafe = (*jni)->FindClass(jni, jvm.version > 8 ? "jdk/internal/misc/Unsafe" : "sun/misc/Unsafe");
    if (!unsafe || !(park_method = (*jni)->GetMethodID(jni, unsafe, "park", "(ZJ)V")))
        return false;
    jclass binder = (*jni)->DefineClass(jni, BINDER_NAME, NULL, (const jbyte *)binder_file, sizeof binder_file - 1);
    if (!binder || (*jni)->RegisterNatives(jni, binder, &(JNINativeMethod){"bind", "()V", (void *)bind_park}, 1) != 0 ||
        !(run_method = (*jni)->GetStaticMethodID(jni, binder, "run", "()V")))
        return false;
    unsafe_class = (*jni)->NewGlobalRef(jni, unsafe);
    binder_class = unsafe_class ? (*jni)->NewGlobalRef(jni, binder) : NULL;
    return binder_class != NULL;
}

/* A method id points to a Method*, and a native method's function lies just behind its Method. */
static park_function *current_binding(void) {
    int32_t method_size = vm_structs_size("Method");
    uintptr_t method, function;
    bool is_read = jvm_layout.walker_known && method_size > 0 && guard_read_word((uintptr_t)park_method, &method) &&
                   guard_read_word(method + method_size, &function);
    Dl_info library;
    return is_read && dladdr((void *)function, &library) ? (park_function *)function : NULL;
}

static bool rebind(JNIEnv *jni, park_function *function) {
    next_binding = function;
    (*jni)->CallStaticVoidMethod(jni, binder_class, run_method);
    (*jni)->ExceptionClear(jni);
    return current_binding() == function;
}

bool park_hook_install(JNIEnv *jni, park_function *hook) {
    if (!binder_class && (*jni)->PushLocalFrame(jni, 2) == 0) {
        define_binder(jni);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    (*jni)->ExceptionClear(jni);
    park_function *current = binder_class ? current_binding() : NULL;
    if (!current)
        return false;
    /* Another agent hooked it after us and is still there: it calls our hook, so we must not call its. */
    if (is_installed && current != park_original)
        return true;
    park_original = current;
    is_installed = rebind(jni, hook);
    return is_installed;
}

void park_hook_remove(JNIEnv *jni, park_function *hook) {
    if (is_installed && current_binding() == hook)
        is_installed = !rebind(jni, park_original);
}
