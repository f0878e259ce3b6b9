/* perfmap_options.h: what the agent tells Linux perf about generated code. */
#ifndef CPROF_OPTIONS_PERFMAP_OPTIONS_H
#define CPROF_OPTIONS_PERFMAP_OPTIONS_H
#include <stdbool.h>

struct perfmap_options {
    bool wanted;
};

#endif
