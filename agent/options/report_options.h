/* report_options.h: what only cprof-report needs to know. */
#ifndef CPROF_OPTIONS_REPORT_OPTIONS_H
#define CPROF_OPTIONS_REPORT_OPTIONS_H
#include <stdbool.h>

struct report_options {
    const char *base;
};

#endif
