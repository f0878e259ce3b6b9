#include "events/event_source.h"

#include <stdio.h>

static const struct event_source *const sources[EVENT_KIND_COUNT] = {
    [EVENT_CPU] = &cpu_source,
};

const struct event_source *event_source_for(enum event_kind kind) {
    return sources[kind];
}

void event_sources_append_list(struct buffer *text) {
    for (int kind = 0; kind < EVENT_LIVE_HEAP; kind++)
        if (sources[kind])
            sources[kind]->append_list(text);
}

void event_describe(struct profile_info *info, const char *event, const char *type, const char *unit, int64_t period) {
    *info =
        (struct profile_info){.values = {{"samples", "count"}}, .value_count = 2, .default_value = 1, .period = period};
    snprintf(info->event, sizeof info->event, "%s", event);
    snprintf(info->period_type.type, sizeof info->period_type.type, "%s", type);
    snprintf(info->period_type.unit, sizeof info->period_type.unit, "%s", unit);
    info->values[1] = info->period_type;
}

void event_append_list_line(struct buffer *text, const char *event, const char *meaning) {
    buffer_printf(text, "%-24s %s\n", event, meaning);
}
