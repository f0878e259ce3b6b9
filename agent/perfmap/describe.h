/* describe.h: makes a struct code of what a JVMTI event says. Call these from within the event: only until it returns
 * does the JVM keep the code and its classes from being unloaded. Both return NULL if memory runs out. */
#ifndef CPROF_PERFMAP_DESCRIBE_H
#define CPROF_PERFMAP_DESCRIBE_H
#include <jvmti.h>

#include "options/perfmap_options.h"
#include "perfmap/code.h"

struct description_style {
    struct perfmap_style names;
    bool with_detail;
};

/* The arguments of CompiledMethodLoad. */
struct compiled_method {
    jmethodID method;
    const void *start;
    uint32_t size;
    const void *compile_info;
};

struct code *describe_method(jvmtiEnv *jvmti, const struct compiled_method *compiled,
                             const struct description_style *style);
struct code *describe_stub(const char *name, const void *start, uint32_t size, const struct description_style *style);

#endif
