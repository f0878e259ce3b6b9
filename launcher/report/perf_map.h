/* perf_map.h: the names of generated code, from a /tmp/perf-PID.map. */
#ifndef CPROF_REPORT_PERF_MAP_H
#define CPROF_REPORT_PERF_MAP_H
#include "profile/profile.h"
#include "symbols/symbol_table.h"

/* Adds a map's lines to the table, and sorts it. Returns 0 or a negative errno value. */
int perf_map_read(int fd, struct symbol_table *table, struct error *error);
/* Gives the frame the kind and the name that a line's name stands for. */
void perf_map_name_frame(struct profile *profile, const char *name, struct frame *frame);

#endif
