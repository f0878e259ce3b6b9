#include "events/allocations.h"

#include <stdio.h>

#include "events/call_site.h"
#include "events/chance.h"

void allocations_start(struct allocations *allocations, const struct event_run *run, struct profile_info *info) {
    const struct event_request *request = &run->sampling->events[run->kind];
    bool is_live = run->kind == allocations->live_kind;
    if (!allocations->interval_bytes)
        allocations->interval_bytes = request->interval;
    event_describe(info, request->name, "space", "bytes", allocations->interval_bytes);
    if (is_live)
        event_describe_values(info, "inuse_objects", "inuse_space");
    else
        event_describe_values(info, "alloc_objects", "alloc_space");
    if (is_live && run->sampling->live_too)
        snprintf(info->event, sizeof info->event, "%s-live", request->name);
    info->is_snapshot = is_live;
    *(is_live ? &allocations->wants_live : &allocations->wants_all) = true;
}

void allocations_stop(struct allocations *allocations, const struct event_run *run) {
    *(run->kind == allocations->live_kind ? &allocations->wants_live : &allocations->wants_all) = false;
    if (!allocations->wants_all && !allocations->wants_live)
        allocations->interval_bytes = 0;
}

bool allocations_record(const struct allocations *allocations, struct walk_start start,
                        const struct allocation *allocation) {
    if (!recorder_enter())
        return false;
    struct raw_sample sample = {.event = allocations->all_kind};
    struct sample_leaf leaf = {.class_name = allocation->class_name};
    chance_weigh(allocation->size_bytes, allocation->chance, sample.values);
    struct walk *walk = call_site_walk(start);
    if (allocations->wants_all)
        recorder_push(walk, &sample, &leaf);
    sample.event = allocations->live_kind;
    sample.token = allocation->token;
    /* Without a walk, it counts as lost. */
    bool is_followed = allocations->wants_live && recorder_push(sample.token ? walk : NULL, &sample, &leaf);
    recorder_finish(walk);
    recorder_leave();
    return is_followed;
}
