/* stream.h: the profile of one event as it grows, with its totals. For the agent's thread. */
#ifndef CPROF_SESSION_SAMPLING_STREAM_H
#define CPROF_SESSION_SAMPLING_STREAM_H
#include "events/live_samples.h"
#include "protocol/delta.h"
#include "session/sampling/stack_namer.h"
#include "session/sampling/thinning.h"
#include "session/sampling/window.h"

struct stream_limits {
    size_t bytes;
    size_t log_bytes; /* of those; 0 for no log */
    struct frame_detail detail;
    bool with_virtual_threads; /* their ids, in the log */
};

/* Starts as {.kind}. The next two are set before each start, and takes_samples after it. */
struct stream {
    enum event_kind kind;
    struct stream_limits limits;
    struct subscription subscription;
    bool takes_samples;
    const struct window *window;
    const char *own_note; /* a line for the summary, or NULL */

    bool is_running;
    struct thinning thinning;
    struct profile *profile; /* NULL until the first start */
    struct stack_namer *namer;
    struct delta_cursor cursor;
    struct buffer notes_at_stop;

    /* A live kind keeps its samples here, and its profile gets them when it is updated. */
    struct live_samples live;
    size_t renewed_bytes; /* what the profile took when it last held only the stacks of live samples */
    size_t added_since_renewal;
    int64_t renewed_ns;

    /* These cover all that has been recorded, also what has been sent away since. */
    int64_t origin_ns, start_ns; /* the same moment on the monotonic clock, and since 1970 */
    int64_t accounted_ns, duration_ns;
    int64_t accounted_cpu_ns, process_cpu_ns;
    int64_t sample_count, imprecise_count, total;
    uint64_t sent_event_count, merged_event_count; /* of the logs that have been sent */
};

/* Returns as subscription_begin does. A stream that has run before goes on with its profile; a live one begins anew,
 * because it does not know what was freed meanwhile. */
int stream_start(struct stream *stream, const struct sampling_options *sampling, JNIEnv *jni, int64_t origin_ns,
                 struct buffer *notices, struct error *error);
/* Before it starts again: that time is no part of the profile's. */
static inline void stream_skip_time(struct stream *stream, int64_t ns) {
    stream->origin_ns += ns;
}
void stream_stop(struct stream *stream, JNIEnv *jni);
/* Once the ring has been drained after a stop: what is live now stays in the profile for good. */
void stream_close(struct stream *stream);
void stream_release(struct stream *stream);

static inline bool stream_takes(const struct stream *stream, uint32_t source) {
    return stream->takes_samples && stream->subscription.source == source;
}

/* The sample's token stays the caller's. */
void stream_add(struct stream *stream, JNIEnv *jni, const struct raw_sample *raw);
void stream_add_lost(struct stream *stream, const int64_t lost[RAW_VALUE_COUNT], int64_t now_ns);
/* Brings the profile's duration and notes up to date, and the samples of a live one. */
void stream_update(struct stream *stream);
/* Appends a delta, of the log if there is one, and forgets its samples. */
void stream_send(struct stream *stream, struct buffer *out);
/* Begins a new, empty profile with new totals. A live one just goes on. */
void stream_begin_period(struct stream *stream, int64_t now_ns);

#endif
