/* writer.h: carries changes of the code cache to the map and the jitdump. The JVM's threads only add to a queue, under
 * a lock that is never held across input or output, so none of them ever waits for the disk.
 *
 * There is one writer in a process. writer_add, writer_note_freed and writer_append_status are for any thread; the rest
 * is for one caller at a time. */
#ifndef CPROF_PERFMAP_WRITER_H
#define CPROF_PERFMAP_WRITER_H
#include "perfmap/code.h"

/* Takes over the caller's reference. NULL stands for a block that could not be described, and is counted as lost. */
void writer_add(struct code *code);
void writer_note_freed(const void *method, const void *start);
/* Appends a line if the map is live. */
void writer_append_status(struct buffer *text);

/* Changes are ignored until the writer is open. Opening it again does nothing. */
void writer_open(void);
/* From now on blocks that bring their `detail` also go to a jitdump. Does nothing if one is being written. */
int writer_begin_jitdump(const char *folder, struct error *error);
bool writer_has_jitdump(void);
/* Brings the files up to date with the queue, and appends a line about each to `text`. */
int writer_flush(struct buffer *text, struct error *error);
/* Starts a thread that flushes whenever there is something new, if there is none yet. */
int writer_go_live(struct error *error);
bool writer_is_live(void);
/* Ends the thread and frees everything, without a flush. The files stay. */
void writer_close(void);

#endif
