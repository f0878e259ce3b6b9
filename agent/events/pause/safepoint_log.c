/* The log is a file in memory, so the JVM never waits for its reader. What has been read is given back to the kernel.
 */
#include "events/pause/safepoint_log.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events/event_source.h"
#include "events/pause/log_lines.h"
#include "jvm/jvm.h"

enum { FIRST_JDK_WITH_UNIFIED_LOGGING = 9, FIRST_JDK_WITH_OPERATIONS_AT_INFO = 11 };
enum { READ_BYTES = 16384, RELEASED_BYTES = 65536 };

static int fd = -1;
static off_t read_bytes;
static struct pause_record next;
static jstring (*execute)(JNIEnv *jni, jobject unused, jstring command);

/* The JVM's own interface for diagnostic commands changes its layout between JDKs; this library's function does not. */
bool safepoint_log_is_possible(void) {
    static bool has_looked;
    Dl_info library;
    if (has_looked || jvm.version < FIRST_JDK_WITH_UNIFIED_LOGGING || !dladdr(jvm_address(), &library))
        return execute != NULL;
    has_looked = true;
    char path[PATH_MAX];
    const char *name = strrchr(library.dli_fname, '/');
    snprintf(path, sizeof path, "%.*s/../libmanagement_ext.so", name ? (int)(name - library.dli_fname) : 0,
             library.dli_fname);
    void *handle = dlopen(path, RTLD_LAZY);
    jint (*on_load)(JavaVM *, void *) = handle ? (jint(*)(JavaVM *, void *))dlsym(handle, "JNI_OnLoad") : NULL;
    if (on_load && on_load(jvm.vm, NULL) > 0)
        execute = (__typeof__(execute))dlsym(
            handle, "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand");
    return execute != NULL;
}

/* Returns the length of the answer, which has only errors and warnings, or -1 if the command was not run. The options
 * keep the JVM from rotating the file. */
static int configure(JNIEnv *jni, const char *arguments) {
    char text[192];
    snprintf(text, sizeof text, "VM.log output=file=/proc/self/fd/%d output_options=filecount=0 %s", fd, arguments);
    jstring command = (*jni)->NewStringUTF(jni, text), answer = command ? execute(jni, NULL, command) : NULL;
    int length = !(*jni)->ExceptionCheck(jni) && answer ? (*jni)->GetStringLength(jni, answer) : -1;
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, command);
    (*jni)->DeleteLocalRef(jni, answer);
    return length;
}

bool safepoint_log_open(JNIEnv *jni) {
    safepoint_log_close(jni);
    if (fd >= 0 || !safepoint_log_is_possible() ||
        (fd = (int)syscall(SYS_memfd_create, "cprof-pauses", MFD_CLOEXEC)) < 0)
        return false;
    read_bytes = 0;
    next = (struct pause_record){0};
    if (configure(jni, jvm.version < FIRST_JDK_WITH_OPERATIONS_AT_INFO
                           ? "what=safepoint=debug,gc=info decorators=timenanos"
                           : "what=safepoint=info,gc=info decorators=timenanos") == 0)
        return true;
    close(fd);
    fd = -1;
    return false;
}

int64_t safepoint_log_read(pause_taker *take) {
    int64_t count = 0;
    off_t before = read_bytes;
    char text[READ_BYTES + 1];
    for (ssize_t size = READ_BYTES; size == READ_BYTES && (size = pread(fd, text, READ_BYTES, read_bytes)) > 0;) {
        char *line = text;
        for (char *end; (end = memchr(line, '\n', (size_t)(text + size - line))); line = end + 1) {
            *end = '\0';
            if (log_lines_add(&next, line)) {
                take(&next);
                next = (struct pause_record){0};
                count++;
            }
        }
        read_bytes += line == text && size == READ_BYTES ? size : line - text;
    }
    if (read_bytes / RELEASED_BYTES != before / RELEASED_BYTES)
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, read_bytes / RELEASED_BYTES * RELEASED_BYTES);
    return count;
}

/* If the JVM's heap has no room for the command, the descriptor stays: the JVM knows the output by its number. */
void safepoint_log_close(JNIEnv *jni) {
    if (fd >= 0 && jni && configure(jni, "what=all=off") >= 0) {
        close(fd);
        fd = -1;
    }
}
