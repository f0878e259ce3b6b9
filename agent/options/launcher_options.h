/* launcher_options.h: what only cprof-attach needs to know. */
#ifndef CPROF_OPTIONS_LAUNCHER_OPTIONS_H
#define CPROF_OPTIONS_LAUNCHER_OPTIONS_H
#include <stdbool.h>

struct launcher_options {
    const char *listen;
};

#endif
