#include "session/java_api.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"
#include "events/trace/probe_hooks.h"
#include "jvm/virtual_threads.h"
#include "session/control.h"
#include "sigsafe/record/task_labels.h"

static java_api_join *join_jvm;

void request_log_notices(const struct request *request) {
    for (const char *line = buffer_text(&request->notices); *line; line += strcspn(line, "\n") + 1)
        log_line("%.*s", (int)strcspn(line, "\n"), line);
}

static int serve(JNIEnv *jni, jbyteArray items, struct request *request, struct error *error) {
    JavaVM *vm;
    jbyte *text = (*jni)->GetJavaVM(jni, &vm) == JNI_OK ? (*jni)->GetByteArrayElements(jni, items, NULL) : NULL;
    if (!text)
        return error_set(error, ENOMEM, "out of memory");
    int result = options_parse_items(&request->options, (const char *)text, (size_t)(*jni)->GetArrayLength(jni, items),
                                     0, error);
    (*jni)->ReleaseByteArrayElements(jni, items, text, JNI_ABORT);
    if (result < 0 || (result = options_finish(&request->options, error)) < 0 || (result = join_jvm(vm, error)) < 0)
        return result;
    return control_serve(request, error);
}

/* The options are separated by NUL. The answer is 1 and the result, or 0 and the error. */
static jbyteArray JNICALL request(JNIEnv *jni, jclass agent, jbyteArray items) {
    (void)agent;
    struct request request = {0};
    struct error error;
    jbyte succeeded = (jbyte)(serve(jni, items, &request, &error) == 0);
    request_log_notices(&request);
    const char *text = succeeded ? buffer_text(&request.result) : error.text;
    size_t size = succeeded ? request.result.size : strlen(error.text);
    jbyteArray answer =
        size < INT32_MAX && !(*jni)->ExceptionCheck(jni) ? (*jni)->NewByteArray(jni, (jsize)size + 1) : NULL;
    if (answer) {
        (*jni)->SetByteArrayRegion(jni, answer, 0, 1, &succeeded);
        (*jni)->SetByteArrayRegion(jni, answer, 1, (jsize)size, (const jbyte *)text);
    }
    request_release(&request);
    return answer;
}

/* Not before a virtual thread sets a label: asking for a field initialises the class, which sets up its scheduler. */
static void JNICALL follow_virtual_threads(JNIEnv *jni, jclass agent, jclass virtual_thread) {
    (void)agent;
    if (!virtual_threads_follow_mounts(jni, virtual_thread))
        log_line("the samples of virtual threads get no labels: this JVM keeps them in an unknown way");
}

static pthread_key_t exit_key;

static void on_thread_exit(void *unused) {
    (void)unused;
    task_labels_free_own();
}

static struct task_label_table *map_label_table(void) {
    size_t size = sizeof(struct task_label_table);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE);
    struct task_label_table *table = memory;
    table->frees_at_exit = pthread_key_create(&exit_key, on_thread_exit) == 0;
    return table;
}

/* Each class loader that has the jar asks, and all get the same table. */
static jobject JNICALL label_table(JNIEnv *jni, jclass agent) {
    (void)agent;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!task_labels.table)
        task_labels.table = map_label_table();
    task_labels_set_traced(task_labels.is_traced);
    pthread_mutex_unlock(&lock);
    struct task_label_table *table = task_labels.table;
    return table ? (*jni)->NewDirectByteBuffer(jni, table, sizeof *table) : NULL;
}

static jint JNICALL claim_slot(JNIEnv *jni, jclass agent, jlong virtual_id) {
    (void)jni, (void)agent;
    if (!virtual_id && task_labels.table->frees_at_exit)
        pthread_setspecific(exit_key, &exit_key);
    return task_labels_claim(virtual_id);
}

bool java_api_bind(JNIEnv *jni, jclass agent, jint version, java_api_join *join) {
    static const JNINativeMethod methods[] = {
        {"request", "([B)[B", (void *)request},
        {"labelTable", "()Ljava/nio/ByteBuffer;", (void *)label_table},
        {"followVirtualThreads", "(Ljava/lang/Class;)V", (void *)follow_virtual_threads},
        {"claimSlot", "(J)I", (void *)claim_slot},
    };
    join_jvm = join;
    if (version != TASK_LABELS_VERSION || (*jni)->RegisterNatives(jni, agent, methods, COUNT_OF(methods)) != JNI_OK)
        return false;
    /* An older jar lacks these. */
    (*jni)->RegisterNatives(jni, agent, label_hooks, LABEL_HOOK_COUNT);
    (*jni)->ExceptionClear(jni);
    return true;
}
