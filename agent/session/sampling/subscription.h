/* subscription.h: one source serves all the profiles that want its event. It runs at the shortest of their intervals,
 * and stops with the last of them. For the agent's thread. */
#ifndef CPROF_SESSION_SAMPLING_SUBSCRIPTION_H
#define CPROF_SESSION_SAMPLING_SUBSCRIPTION_H
#include "events/event_source.h"

/* Starts with its first six members set. It must stay where it is until it ends. */
struct subscription {
    enum event_kind kind;
    int64_t interval;
    bool all_user;
    int *event_server;                  /* as in cpu/event_supply.h */
    const struct option_list *patterns; /* for an event of methods */
    bool expects_classes;               /* so it is no news that a pattern matches nothing yet */

    uint32_t source, selection;
    struct subscription *next;
};

/* Describes the profile, and appends what the user should hear. Returns 0, 1 if the source was running already, or a
 * negative errno value. */
int subscription_begin(struct subscription *subscription, const char *event, JNIEnv *jni, struct profile_info *info,
                       struct buffer *notices, struct error *error);
/* Appends the source's last notes. Returns whether the source runs on for others. */
bool subscription_end(struct subscription *subscription, JNIEnv *jni, struct buffer *notes);
void subscription_append_notes(const struct subscription *subscription, struct buffer *notes);

/* The kind of the samples that carry this id. */
enum event_kind source_kind(uint32_t source);
/* As in struct event_source, for all that are running. */
void sources_tick(JNIEnv *jni, int64_t now_ns);
bool sources_flush(void);
/* The time until the next tick: the shortest of `drain_ns` and what the sources ask for. While one samples in its tick,
 * it is random with that mean. */
int64_t sources_choose_wait_ns(JNIEnv *jni, int64_t drain_ns);

#endif
