/* jitdump.h: jit-PID.dump, the log of generated code that `perf inject --jit` reads. The format is described in
 * tools/perf/Documentation/jitdump-specification.txt of the Linux sources. Not thread-safe. */
#ifndef CPROF_PERFMAP_JITDUMP_H
#define CPROF_PERFMAP_JITDUMP_H
#include "perfmap/code.h"

struct jitdump;

/* Creates the file in `folder`, and maps it, which is how perf learns of it. The file will not grow past limit_bytes.
 */
int jitdump_create(const char *folder, int64_t limit_bytes, struct jitdump **out, struct error *error);
const char *jitdump_path(const struct jitdump *dump);
/* Appends a block that has its `detail`. perf names the samples from time_ns (CLOCK_MONOTONIC) on by it; a time before
 * the file's creation means from then on. After a failure the file still ends with a whole record. */
int jitdump_write(struct jitdump *dump, const struct code *code, int64_t time_ns, struct error *error);
/* Accepts NULL. The file stays. */
void jitdump_destroy(struct jitdump *dump);

/* Notes that the code from `address` on, up to the next that is added, comes from this line. */
void jitdump_add_line(struct code_detail *detail, uintptr_t address, const char *file, int line);

#endif
