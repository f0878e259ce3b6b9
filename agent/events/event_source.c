#include "events/event_source.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "jvm/jvm.h"

#define SOURCE(kind, name, ...) [kind] = &name##_source,
#define TOKENS(kind, of) [kind] = &of##_tokens,
static const struct event_source *const sources[EVENT_KIND_COUNT] = {EVENT_TABLE(SOURCE, SOURCE)};
static const struct token_keeper *const keepers[EVENT_KIND_COUNT] = {EVENT_TABLE(EVENT_SKIP, TOKENS)};

const struct event_source *event_source_for(enum event_kind kind) {
    return sources[kind];
}

const struct token_keeper *event_token_keeper_for(enum event_kind kind) {
    return keepers[kind];
}

int event_source_check_jvm(enum event_kind kind, const char *event, JNIEnv *jni, struct error *error) {
    const struct event_source *source = sources[kind];
    if (jvm.version < source->oldest_jdk)
        return error_set(error, ENOTSUP, "%s needs JDK %d or later; this is JDK %d", event, source->oldest_jdk,
                         jvm.version);
    if ((source->needs_jni || source->needs_jvmti) && !jni)
        return error_set(error, ENOMEM, "%s is not available while the JVM's heap is full; cpu and wall are", event);
    const char *obstacle = source->find_obstacle ? source->find_obstacle(jni) : NULL;
    return obstacle ? error_set(error, ENOTSUP, "%s is not available in this JVM: %s", event, obstacle) : 0;
}

void event_sources_append_list(JNIEnv *jni, int *event_server, struct buffer *text) {
    struct buffer missing = {0};
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        struct error why_not;
        if (!event_types[kind].name)
            continue;
        if (event_source_check_jvm(kind, event_types[kind].name, jni, &why_not) < 0)
            buffer_printf(&missing, "(%s)\n", why_not.text);
        else if (sources[kind]->append_list)
            sources[kind]->append_list(event_server, text);
        else
            event_append_list_line(text, event_types[kind].name, event_types[kind].meaning);
    }
    buffer_append_text(text, buffer_text(&missing));
    buffer_release(&missing);
}

void event_describe(struct profile_info *info, const char *event, const char *type, const char *unit, int64_t period) {
    *info =
        (struct profile_info){.values = {{"samples", "count"}}, .value_count = 2, .default_value = 1, .period = period};
    snprintf(info->event, sizeof info->event, "%s", event);
    snprintf(info->period_type.type, sizeof info->period_type.type, "%s", type);
    snprintf(info->period_type.unit, sizeof info->period_type.unit, "%s", unit);
    info->values[1] = info->period_type;
}

void event_describe_values(struct profile_info *info, const char *count_type, const char *total_type) {
    info->values[1] = info->values[0];
    info->values[2] = info->period_type;
    snprintf(info->values[1].type, sizeof info->values[1].type, "%s", count_type);
    snprintf(info->values[2].type, sizeof info->values[2].type, "%s", total_type);
    info->value_count = 3;
    info->default_value = 2;
}

int64_t event_polling_interval_ns(const struct event_run *run) {
    (void)run;
    return 20 * MILLISECOND_NS;
}

void event_append_list_line(struct buffer *text, const char *event, const char *meaning) {
    buffer_printf(text, "%-24s %s\n", event, meaning);
}
