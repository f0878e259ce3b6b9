/* method_names.h: the names of a sampled Java frame, whose class may have been unloaded since. */
#ifndef CPROF_JVM_METHOD_NAMES_H
#define CPROF_JVM_METHOD_NAMES_H
#include <jni.h>

#include "base/buffer.h"
#include "sigsafe/record/raw_sample.h"

/* Starts as {0}, and may be used again and again. The texts are in modified UTF-8. */
struct method_name {
    struct buffer name;      /* "java/util/HashMap.get" */
    struct buffer signature; /* "(Ljava/lang/Object;)Ljava/lang/Object;" */
    struct buffer file;      /* "java/util/HashMap.java", or empty */
    int32_t line, start_line;
};

enum method_facts { METHOD_LINES, METHOD_NAMES_AND_LINES };

bool method_names_need_jni(const struct raw_frame *frame);
/* Returns false if the method is gone. */
bool method_names_find(JNIEnv *jni, const struct raw_frame *frame, enum method_facts facts, struct method_name *out);
/* The same, always through VMStructs. */
bool method_names_read(const struct raw_frame *frame, enum method_facts facts, struct method_name *out);
void method_name_release(struct method_name *name);

#endif
