#include "jvm/prepare.h"

#include <errno.h>
#include <string.h>

#include "jvm/layout.h"
#include "jvm/precise_code.h"
#include "sigsafe/guard/guard.h"

int jvm_prepare_without_heap(JNIEnv *jni, struct error *error) {
    static bool is_prepared;
    if (is_prepared)
        return 0;
    if (!jni)
        return error_set(error, ENOMEM, "the JVM refused the agent's thread; is its heap full?");
    int result = guard_install();
    if (result < 0)
        return error_set(error, -result, "cannot install the fault guard: %s", strerror(-result));
    is_prepared = true;
    layout_discover(jni);
    precise_code_request();
    return 0;
}

int jvm_prepare(JNIEnv *jni, struct error *error) {
    static bool has_looked_for_continuations;
    int result = jvm_prepare_without_heap(jni, error);
    if (result == 0 && jni && !has_looked_for_continuations) {
        has_looked_for_continuations = true;
        layout_discover_continuations(jni);
    }
    return result;
}

void jvm_append_limits(struct buffer *lines) {
    static const char *const consequences[JVM_CAPABILITY_COUNT] = {
        [JVM_CODE_CACHE] = "there are no Java frames",
        [JVM_METHODS] = "methods are named through JVMTI, and waits for java.util.concurrent locks are not seen",
        [JVM_FRAMES] = "cprof's own walker is disabled; expect more broken stacks",
        [JVM_CONTINUATIONS] = "the frozen frames of virtual threads are [truncated]",
        [JVM_THREAD_STATES] = "blocked threads count as sleeping"};
    /* Much of a frame's shape is in no table, so a later JDK could change it unnoticed. */
    if (jvm.version > NEWEST_TESTED_JDK)
        buffer_printf(lines, "JDK %d is newer than any that cprof was tested on; --walker compare checks its stacks.\n",
                      jvm.version);
    for (int capability = 0; capability < JVM_CAPABILITY_COUNT; capability++)
        if (jvm.missing[capability] && consequences[capability])
            buffer_printf(lines, "This JVM lacks %s, so %s.\n", jvm.missing[capability], consequences[capability]);
}
