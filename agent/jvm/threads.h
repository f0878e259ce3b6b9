/* threads.h: every thread of the process, Java or not, while a profile runs: when it comes and goes, and its name.
 * All of these are for the agent's thread. Its `jni` is NULL if it could not attach to the JVM; then threads are
 * found in /proc alone. */
#ifndef CPROF_JVM_THREADS_H
#define CPROF_JVM_THREADS_H
#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

#include "sigsafe/record/own_name.h"
#include "sigsafe/record/raw_sample.h"

enum { MAX_THREAD_WATCHERS = 12 };

/* Called on any thread, under the registry's lock. A thread that is told of by another may have ended already; one
 * whose end is told by another has ended. */
struct thread_watcher {
    /* Returns what to keep for this thread. `ended` is called only if that is not NULL. */
    void *(*started)(const struct thread_watcher *self, int32_t tid);
    void (*ended)(int32_t tid, void *kept);
};

void threads_start(JNIEnv *jni);
/* After each drain: looks for the threads that do not announce themselves, and forgets those that have gone. */
void threads_tick(JNIEnv *jni, int64_t now_ns);
void threads_stop(JNIEnv *jni);

/* Tells the watcher of every thread, now and from now on. */
void threads_watch(const struct thread_watcher *watcher);
/* Calls `visit` with what the watcher keeps for each thread, under the registry's lock. */
void threads_visit(const struct thread_watcher *watcher, void (*visit)(int32_t tid, void *kept));
/* Calls `ended` for every thread that is left, though these live on. */
void threads_unwatch(const struct thread_watcher *watcher);

/* For any thread. Offers the JavaThreads until one is wanted, under the registry's lock; read them under the guard. */
void threads_search_java(bool (*is_wanted)(void *context, int32_t tid, uintptr_t java_thread), void *context);
typedef void java_thread_visitor(void *context, JNIEnv *jni, int32_t tid, jobject thread);
/* Lends each java.lang.Thread, without the lock. */
void threads_visit_java(JNIEnv *jni, java_thread_visitor *visit, void *context);
/* A local reference, or NULL. */
jobject threads_find_java(JNIEnv *jni, int32_t tid);
/* The tid of one of the JVM's own threads, or 0. */
int32_t threads_find_named(const char *name);

/* The name that the sample's thread had at that time. */
void threads_name(JNIEnv *jni, const struct raw_sample *raw, char name[THREAD_NAME_SIZE]);

#endif
