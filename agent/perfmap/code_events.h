/* code_events.h: listens to what JVMTI says about generated code, and passes it on to the writer. One caller at a time.
 */
#ifndef CPROF_PERFMAP_CODE_EVENTS_H
#define CPROF_PERFMAP_CODE_EVENTS_H
#include <jni.h>

#include "base/error.h"
#include "options/perfmap_options.h"

/* Starts listening, or changes the style of the names from here on. */
int code_events_enable(JavaVM *vm, const struct perfmap_style *style, struct error *error);
/* Passes on all the code that exists now, before it returns. Only while enabled. */
int code_events_replay(struct error *error);
void code_events_disable(void);

#endif
