#include "session/profiler.h"

#include <errno.h>

#include "base/clock.h"
#include "jvm/jvm.h"
#include "jvm/prepare.h"
#include "perfmap/perfmap.h"
#include "session/recording/recording.h"
#include "session/started_profile.h"
#include "session/timed_runs.h"

static int dump_or_stop(JNIEnv *jni, struct request *request, struct error *error) {
    const struct session *started = started_profile();
    bool stops = request->options.sampling.action == ACTION_STOP;
    if (started && (started->is_running || !stops))
        return started_profile_deliver(jni, request, error);
    if (stops && timed_runs_end(jni, "stopped by another request", &request->report) > 0)
        return 0;
    if (stops && session_running(0))
        return error_set(error, ENOENT, "no profile is running but the recorder; end that with record --stop");
    if (started)
        return error_set(error, ENOENT, "no profile is running; dump writes the last one");
    if (session_running(0))
        return error_set(error, ENOENT, "dump writes the profile of start, and there is none; status lists the others");
    return error_set(error, ENOENT, "no profile is running; begin one with start");
}

static void append_status_line(const char *state, struct session *session, struct buffer *text) {
    buffer_printf(text, "Profiling is %s: ", state);
    session_append_description(session, text);
    buffer_append_char(text, '\n');
}

static void append_status(JNIEnv *jni, struct buffer *text) {
    sampler_drain(jni);
    for (size_t i = 0; session_running(i); i++)
        append_status_line("running", session_running(i), text);
    if (started_profile() && !started_profile()->is_running)
        append_status_line("stopped; dump writes the last profile", started_profile(), text);
    else if (!session_running(0))
        buffer_append_text(text, "Profiling is not running\n");
    recording_append_status(text);
    perfmap_append_status(text);
}

static int serve(JNIEnv *jni, int wake_fd, struct request *request, struct error *error) {
    const struct options *options = &request->options;
    enum agent_action action = options->sampling.action;
    if (options->version)
        buffer_append_text(&request->result, "cprof " CPROF_VERSION "\n");
    if (options->version && action == ACTION_NONE && !options->recording.wanted && !options->perfmap.wanted)
        return 0;
    if (options->recording.wanted)
        return action == ACTION_STOP ? recording_stop(jni, &request->report, error)
                                     : recording_start(jni, wake_fd, request, error);
    if (options->perfmap.wanted) {
        /* It has an environment of its own, and must end while JVMTI still answers: ours brings VMDeath. */
        int result = jni ? jvm_open_jvmti(error) : 0;
        if (result == 0)
            result = perfmap_request(jvm.vm, options, request->at_startup, &request->report, error);
        if (result < 0 || action != ACTION_START)
            return result;
    }
    switch (action) {
    case ACTION_COLLECT:
        return timed_runs_start(jni, wake_fd, request, error);
    case ACTION_START:
    case ACTION_RESUME:
        return started_profile_start(jni, wake_fd, request, error);
    case ACTION_DUMP:
    case ACTION_STOP:
        return dump_or_stop(jni, request, error);
    case ACTION_STATUS:
        append_status(jni, &request->result);
        return 0;
    case ACTION_LIST:
        jvm_prepare(jni, error);
        event_sources_append_list(jni, request->link ? request->link->passed_fd : &(int){-1}, &request->result);
        return 0;
    default:
        return error_set(error, EINVAL, "the options name no action; add start");
    }
}

int profiler_serve(JNIEnv *jni, int wake_fd, struct request *request, struct error *error) {
    bool is_quiet = request->options.is_quiet; /* a profile that starts takes the options over */
    buffer_append_text(&request->notices, buffer_text(&request->options.notices));
    int result = serve(jni, wake_fd, request, error);
    if (is_quiet)
        buffer_truncate(&request->notices, 0);
    return result;
}

int64_t profiler_tick(JNIEnv *jni) {
    int64_t wait_ns = sampler_tick(jni);
    if (wait_ns < 0)
        return -1;
    int64_t due_ns[] = {timed_runs_tick(jni), started_profile_tick(jni), recording_tick(jni)};
    int64_t now_ns = clock_monotonic_ns();
    for (size_t i = 0; i < COUNT_OF(due_ns); i++)
        wait_ns = due_ns[i] - now_ns < wait_ns ? due_ns[i] - now_ns : wait_ns;
    return wait_ns < 0 || !session_running(0) ? 0 : wait_ns;
}

bool profiler_has_profile_to_lose(void) {
    return session_running(0) || started_profile_is_owed();
}

/* The recorder comes last, since it may wait for its disk. */
void profiler_finish(JNIEnv *jni) {
    struct buffer report = {0};
    struct error none_running;
    timed_runs_end(jni, "the JVM exited", NULL);
    started_profile_finish(jni);
    recording_stop(jni, &report, &none_running);
    buffer_release(&report);
}
