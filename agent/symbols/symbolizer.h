/* symbolizer.h: names for the native addresses of one process. Files are read when first needed, and trusted in
 * nothing. Not thread-safe. */
#ifndef CPROF_SYMBOLS_SYMBOLIZER_H
#define CPROF_SYMBOLS_SYMBOLIZER_H
#include <sys/types.h>

struct symbolizer;

/* `pid` is the process as the caller sees it, perhaps the caller itself, or 0 if there is none. It may end while the
 * symbolizer is in use. Returns 0 and the caller owns *out, or -ENOMEM. */
int symbolizer_create(pid_t pid, struct symbolizer **out);
void symbolizer_destroy(struct symbolizer *symbolizer);

#endif
