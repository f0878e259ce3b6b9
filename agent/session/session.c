#include "session/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "events/cpu/event_supply.h"
#include "events/wall/waiting_thread.h"
#include "jvm/jvm.h"
#include "jvm/prepare.h"
#include "native/unwinder.h"
#include "sigsafe/guard/guard.h"

_Static_assert(EVENT_KIND_COUNT <= DELTA_MAX_STREAMS, "the link has a stream for each");

static struct session *running[MAX_PROFILES + 1];

struct session *session_running(size_t index) {
    return running[index];
}

/* A profile that stays in the agent may be dumped as JFR later. A histogram must never be thinned. */
static size_t log_bytes_of(const struct options *options, enum event_kind kind, size_t limit_bytes) {
    bool is_traced = options->sampling.traced.count > 0;
    if (kind == EVENT_LATENCY)
        return 0;
    if (options->recording.wanted || output_options_need_logs(&options->output, is_traced))
        return limit_bytes / 2;
    return options->sampling.action == ACTION_COLLECT ? 0 : limit_bytes / (is_traced ? 2 : 16);
}

/* Only a timed run is sure of its format. Collapsed stacks hold no more than they show. */
static struct frame_detail detail_of(const struct options *options) {
    const struct sampling_options *sampling = &options->sampling;
    bool is_collapsed = sampling->action == ACTION_COLLECT && !sampling->no_events &&
                        output_options_want(&options->output, FORMAT_COLLAPSED);
    return (struct frame_detail){(uint16_t)sampling->max_depth,
                                 sampling->walker == WALKER_VM && (!is_collapsed || options->output.annotate),
                                 !is_collapsed || options->output.lines};
}

static int start_stream(struct session *session, struct stream *stream, JNIEnv *jni,
                        const struct sampling_options *sampling, struct buffer *notices, struct error *error) {
    const struct sampling_options *own = &session->options.sampling;
    size_t limit_bytes = (size_t)(own->memory_limit_bytes / (sampling_event_count(sampling) + (own->traced.count > 0)));
    stream->limits = (struct stream_limits){limit_bytes, log_bytes_of(&session->options, stream->kind, limit_bytes),
                                            detail_of(&session->options), own->traced.count > 0};
    stream->subscription = (struct subscription){.kind = stream->kind,
                                                 .interval = sampling->events[stream->kind].interval,
                                                 .all_user = sampling->all_user,
                                                 .event_server = &session->event_server,
                                                 .patterns = stream->kind == EVENT_CALLS ? &own->called : &own->traced,
                                                 .expects_classes = !own->owner};
    stream->window = &session->client.window;
    int result = stream_start(stream, sampling, jni, session->origin_ns, notices, error);
    if (result > 0)
        sampler_drain(jni); /* what came before is the other profiles' alone */
    stream->takes_samples = result >= 0;
    return result < 0 ? result : 0;
}

static int start_streams(struct session *session, JNIEnv *jni, const struct sampling_options *sampling, bool resumes,
                         struct buffer *notices, struct error *error) {
    int result = 0;
    FOR_EACH_STREAM_OF(stream, session) {
        bool is_in_vain = stream->kind == EVENT_LATENCY && !session->streams[EVENT_TRACE].is_running;
        if (!sampling->events[stream->kind].name || stream->is_running || is_in_vain)
            continue;
        if (!resumes)
            stream_release(stream);
        struct error later;
        int outcome = start_stream(session, stream, jni, sampling, notices, result ? &later : error);
        if (outcome < 0 && result == 0 && sampling->events[stream->kind].is_implied)
            buffer_printf(notices, "%s without %s: %s\n", session->options.recording.wanted ? "recording" : "profiling",
                          sampling->events[stream->kind].name, error->text);
        else
            result = result ? result : outcome;
    }
    return result;
}

static void stop_stream(struct stream *stream, JNIEnv *jni) {
    if (!stream->is_running)
        return;
    sampler_drain(jni);
    stream_stop(stream, jni);
}

int session_change(struct session *session, JNIEnv *jni, const struct sampling_options *sampling,
                   struct buffer *notices, struct error *error) {
    sampler_flush(jni);
    FOR_EACH_STREAM_OF(stream, session) {
        if (!sampling->events[stream->kind].name)
            stop_stream(stream, jni);
    }
    sampler_drain(jni);
    FOR_EACH_STREAM_OF(stream, session) {
        stream_close(stream);
    }
    return start_streams(session, jni, sampling, false, notices, error);
}

static void append_start_notices(JNIEnv *jni, struct buffer *notices) {
    struct error error;
    if (unwinder_load(&error) < 0)
        buffer_printf(notices,
                      "walking unusual native frames by frame pointers, because libunwind cannot be loaded: %s\n",
                      error.text);
    jvm_append_limits(notices);
    if (!jni)
        buffer_append_text(notices, "the JVM's heap is full, so threads have the kernel's names for them\n");
}

static int refuse_as_full(struct error *error) {
    struct buffer list = {0};
    for (size_t i = 0; i < MAX_PROFILES; i++) {
        buffer_printf(&list, "%s(%zu) ", i ? "; " : "", i + 1);
        session_append_description(running[i], &list);
    }
    error_format(error, "%d profiles are already running, the most that a JVM takes; end one: %s", MAX_PROFILES,
                 buffer_text(&list));
    buffer_release(&list);
    return -EBUSY;
}

static int run(struct session *session, JNIEnv *jni, bool resumes, int wake_fd, struct request *request,
               struct error *error) {
    size_t count = 0;
    while (running[count])
        count++;
    sampler_flush(jni);
    int result = count == MAX_PROFILES ? refuse_as_full(error) : jvm_prepare(jni, error);
    session->client = (struct sampler_client){.sampling = &session->options.sampling, .streams = session->streams};
    if (result == 0)
        append_start_notices(jni, &request->notices);
    if (result < 0 || (result = sampler_join(&session->client, jni, wake_fd, error)) < 0)
        return result;
    running[count] = session;
    session->is_running = true;
    if (request->link) {
        session->event_server = *request->link->passed_fd;
        *request->link->passed_fd = -1;
    }
    int64_t now_ns = clock_monotonic_ns();
    if (!resumes)
        session->origin_ns = session->stopped_ns = now_ns;
    FOR_EACH_STREAM_OF(stream, session) {
        stream_skip_time(stream, now_ns - session->stopped_ns);
    }
    result = window_start(&session->client.window, &session->options.sampling, &session->event_server, jni, error);
    if (result == 0)
        result = start_streams(session, jni, &session->options.sampling, resumes, &request->notices, error);
    if (result < 0)
        session_stop(session, jni);
    return result;
}

int session_start(JNIEnv *jni, int wake_fd, struct request *request, struct session **out, struct error *error) {
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return error_set(error, ENOMEM, "out of memory");
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        session->streams[kind].kind = kind;
    session->event_server = -1;
    session->options = request->options;
    request->options = (struct options){0};
    int result = run(session, jni, false, wake_fd, request, error);
    if (result < 0)
        session_destroy(session);
    else
        *out = session;
    return result;
}

static bool has_same_events(const struct session *session, const struct sampling_options *sampling) {
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        const struct event_request *before = &session->options.sampling.events[kind], *now = &sampling->events[kind];
        if (!before->name != !now->name ||
            (now->name && (strcmp(before->name, now->name) != 0 || before->interval != now->interval)))
            return false;
    }
    return true;
}

int session_resume(struct session *session, JNIEnv *jni, int wake_fd, struct request *request, struct error *error) {
    if (!has_same_events(session, &request->options.sampling))
        return error_set(error, EINVAL, "resume must name the events and intervals of the profile that it adds to");
    struct options before = session->options;
    session->options = request->options;
    int result = run(session, jni, true, wake_fd, request, error);
    if (result < 0) {
        session->options = before;
        session->client.window = (struct window){{before.sampling.begin, before.sampling.end}, .opened_count = 1};
    } else {
        request->options = before;
    }
    return result;
}

void session_stop(struct session *session, JNIEnv *jni) {
    if (!session->is_running)
        return;
    if (jvm.is_dying)
        guard_install();
    sampler_flush(jni);
    /* In a dying JVM the events are left on, since stopping them calls it. */
    for (int kind = EVENT_KIND_COUNT; kind-- > 0 && !jvm.is_dying;)
        stop_stream(&session->streams[kind], jni);
    if (!jvm.is_dying)
        window_stop(&session->client.window, jni);
    sampler_leave(&session->client, jni);
    FOR_EACH_STREAM_OF(stream, session) {
        stream_close(stream);
    }
    event_supply_close(&session->event_server);
    session->is_running = false;
    session->stopped_ns = clock_monotonic_ns();
    struct session **place = running;
    while (*place != session)
        place++;
    for (; *place; place++)
        *place = place[1];
}

void session_prepare_for_full_heap(JNIEnv *jni) {
    struct error error;
    if (jvm_prepare_without_heap(jni, &error) == 0)
        waiting_thread_prepare();
}

void session_destroy(struct session *session) {
    if (!session)
        return;
    FOR_EACH_STREAM_OF(stream, session) {
        stream_release(stream);
    }
    options_release(&session->options);
    free(session);
}

void session_append_events(const struct session *session, struct buffer *text) {
    const char *separator = "";
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        if (session->streams[kind].profile && kind != EVENT_LATENCY) {
            buffer_printf(text, "%s%s", separator, profile_info(session->streams[kind].profile)->event);
            separator = ", ";
        }
    }
    if (!*separator)
        buffer_append_text(text, "no event yet");
}

void session_append_description(struct session *session, struct buffer *text) {
    int64_t sample_count = 0, duration_ns = 0;
    FOR_EACH_STREAM_OF(stream, session) {
        if (!stream->profile || stream->kind == EVENT_LATENCY)
            continue;
        stream_update(stream);
        sample_count += stream->sample_count;
        duration_ns = stream->duration_ns;
    }
    session_append_events(session, text);
    if (session->options.recording.wanted)
        buffer_printf(text, ", %" PRId64 " s, the recorder", (clock_monotonic_ns() - session->origin_ns) / SECOND_NS);
    else
        buffer_printf(text, ", %" PRId64 " s, %" PRId64 " samples", duration_ns / SECOND_NS, sample_count);
    buffer_printf(text, ", started by %s", sampling_owner(&session->options.sampling));
}
