/* event_source.h: what makes samples happen. A source calls the recorder on the thread to be sampled; the session does
 * all the rest. Each of these functions runs on the agent's thread. */
#ifndef CPROF_EVENTS_EVENT_SOURCE_H
#define CPROF_EVENTS_EVENT_SOURCE_H
#include <jni.h>

#include "options/sampling_options.h"
#include "profile/profile.h"

/* Several sources of the kind EVENT_CPU can run at once, each for another event. Their ids begin here. */
enum { FIRST_CPU_SOURCE = EVENT_KIND_COUNT, SOURCE_COUNT = FIRST_CPU_SOURCE + MAX_PROFILES };

/* Lent for the call. */
struct event_run {
    enum event_kind kind;
    uint32_t source; /* the id that its samples carry: but for EVENT_CPU, the kind */
    const char *name;
    int64_t interval;
    bool all_user;
    int *event_server;  /* as in cpu/event_supply.h */
    uint32_t selection; /* of one profile, for `deselect` and `append_notes` */
    JNIEnv *jni;        /* NULL if the heap was too full for the agent's thread to attach */
};

struct event_source {
    /* Before a profile uses the source: checks the name, and checks or fills in the interval. May be NULL. */
    int (*check)(const char *name, int64_t *interval, struct error *error);
    /* Returns NULL, or why this JVM cannot have the event: "it runs with...". `jni` may be NULL. May be NULL. */
    const char *(*find_obstacle)(JNIEnv *jni);
    /* The recorder is open and the threads are known. Fills in the event, its value types (at most RAW_VALUE_COUNT) and
     * its period, and appends to `notices` whatever the user should hear at once, in whole lines. */
    int (*start)(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error);
    /* When it returns, no further sample begins. One that has begun may still reach the ring. */
    void (*stop)(const struct event_run *run);
    /* For a source of the methods that each profile names: after start, and before stop. Only samples with the bit of
     * its selection reach a profile. `patterns` stay where they are until then, and `notices` may be NULL. */
    int (*select)(const struct event_run *run, const struct option_list *patterns, uint32_t *selection,
                  struct buffer *notices, struct error *error);
    void (*deselect)(const struct event_run *run);
    /* May be NULL; the source is then stopped and started again. */
    void (*set_interval)(const struct event_run *run);
    /* For a source that samples things by their size: how likely one is to be sampled. NULL for one that counts
     * intervals. */
    double (*chance)(int64_t size, int64_t interval);
    /* After each drain. May be NULL. */
    void (*tick)(const struct event_run *run, int64_t now_ns);
    /* How soon the next tick must come, or INT64_MAX; it comes within 150 ms anyway. May be NULL. */
    int64_t (*tick_interval_ns)(const struct event_run *run);
    /* Appends whole lines for the summary, while running or just after stop. May be NULL. */
    void (*append_notes)(const struct event_run *run, struct buffer *notes);
    /* Before its profile is read: records what it has held back. Returns true if there is more, for another call after
     * a drain. May be NULL. */
    bool (*flush)(void);
    /* For a source that offers several events: appends a line for each, in place of the table's. May be NULL. */
    void (*append_list)(int *event_server, struct buffer *text);
    int oldest_jdk; /* 0 for any */
    bool needs_jni;
    bool needs_jvmti;     /* and so JNI too */
    bool samples_in_tick; /* so the ticks that it asks for come at random, and cannot beat with a periodic task */
};

/* How the samples of a live kind are followed. Each carries a token, which must be released once, even after stop. */
struct token_keeper {
    bool (*is_live)(JNIEnv *jni, uint64_t token);
    /* For a further profile. Returns 0 if the sample is dead already. */
    uint64_t (*copy)(JNIEnv *jni, uint64_t token);
    void (*release)(JNIEnv *jni, uint64_t token);
};

const struct event_source *event_source_for(enum event_kind kind);
/* NULL unless it is a live kind. */
const struct token_keeper *event_token_keeper_for(enum event_kind kind);
/* Returns 0, or -ENOTSUP or -ENOMEM if this JVM cannot have the event now. */
int event_source_check_jvm(enum event_kind kind, const char *event, JNIEnv *jni, struct error *error);
void event_sources_append_list(JNIEnv *jni, int *event_server, struct buffer *text);

/* For a source's start: samples/count, then this total, which is also what the period counts. */
void event_describe(struct profile_info *info, const char *event, const char *type, const char *unit, int64_t period);
/* After that, for an event that also counts things: samples/count, then their number, then their total. */
void event_describe_values(struct profile_info *info, const char *count_type, const char *total_type);
/* The tick_interval_ns of a source that looks for changes in its tick. */
int64_t event_polling_interval_ns(const struct event_run *run);
void event_append_list_line(struct buffer *text, const char *event, const char *meaning);

/* Counts whole intervals from its origin. Starts with that set. */
struct tick_counter {
    int64_t origin_ns, taken;
};

/* Returns those that have ended since the last call. */
static inline int64_t tick_counter_take(struct tick_counter *counter, int64_t interval_ns, int64_t now_ns) {
    int64_t ticks = (now_ns - counter->origin_ns) / interval_ns - counter->taken;
    counter->taken += ticks > 0 ? ticks : 0;
    return ticks > 0 ? ticks : 0;
}

#define DECLARE_SOURCE(kind, name, ...) extern const struct event_source name##_source;
#define DECLARE_TOKENS(kind, of) extern const struct token_keeper of##_tokens;
EVENT_TABLE(DECLARE_SOURCE, DECLARE_TOKENS)

#endif
