/* control.h: the agent's one thread, which does all its work outside signal handlers. It exists only while there is
 * work, so an idle agent holds no thread and no descriptor. These may be called from any thread once the JVM is up. */
#ifndef CPROF_SESSION_CONTROL_H
#define CPROF_SESSION_CONTROL_H
#include "session/profiler.h"

/* Connects to a launcher, and leaves it to the thread. Returns 0 or a negative errno value. */
int control_add_launcher(const char *path);
/* Waits until the thread has served the request. */
int control_serve(struct request *request, struct error *error);
/* From VMDeath: waits until the profile has been delivered. Nothing is served after it. */
void control_finish(void);

#endif
