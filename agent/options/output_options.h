/* output_options.h: where results go, in which formats, under which names, and what is left out. */
#ifndef CPROF_OPTIONS_OUTPUT_OPTIONS_H
#define CPROF_OPTIONS_OUTPUT_OPTIONS_H
#include <stdbool.h>
#include <stddef.h>

struct output_options {
    const char *file;    /* with its % patterns; NULL if none was named */
    size_t format_count; /* how many formats were named */
    bool annotate;
};

#endif
