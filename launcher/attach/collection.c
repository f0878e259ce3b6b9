#include "attach/collection.h"

#include <errno.h>

/* Thirty years. */
static const int64_t endless_slice_ns = INT64_C(1000000000) * 1000000000;

static void forget_stream(struct collection *collection, uint32_t stream) {
    profile_copier_destroy(collection->copiers[stream]);
    profile_destroy(collection->profiles[stream]);
    collection->copiers[stream] = NULL;
    collection->profiles[stream] = NULL;
}

int collection_add(struct collection *collection, const struct delta *delta, struct error *error) {
    const struct profile_info *info = profile_info(delta->profile);
    struct profile **profile = &collection->profiles[delta->stream];
    struct profile_copier **copier = &collection->copiers[delta->stream];
    if (delta->is_fresh && info->is_snapshot) {
        forget_stream(collection, delta->stream);
    } else if (delta->is_fresh) {
        profile_copier_destroy(*copier);
        *copier = NULL;
    }
    if ((!*profile && profile_create(info, collection->limit_bytes, profile) < 0) ||
        (!*copier &&
         profile_copier_create(delta->profile, *profile, native_names_rewrite, collection->symbolizer, copier) < 0))
        return error_set(error, ENOMEM, "out of memory for the profile");
    if (profile_info(*profile)->value_count != info->value_count)
        return error_set(error, EPROTO, "the agent changed the values of its %s profile in mid-run", info->event);
    if (info->is_snapshot)
        profile_clear_samples(*profile);
    if (collection->is_timeless)
        profile_widen_slices(*profile, endless_slice_ns);
    /* An event that was switched off and on again counts its time from a later start. */
    int64_t start_ns = profile_info(*profile)->start_ns;
    int64_t shift_ns = info->start_ns > start_ns ? info->start_ns - start_ns : 0;
    profile_copier_samples(*copier, shift_ns);
    profile_set_time(*profile, start_ns, shift_ns + info->duration_ns);
    profile_set_notes(*profile, profile_notes(delta->profile));
    return 0;
}

size_t collection_list(const struct collection *collection, const struct profile *profiles[EVENT_KIND_COUNT]) {
    size_t count = 0;
    for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (collection->profiles[kind])
            profiles[count++] = collection->profiles[kind];
    return count;
}

void collection_clear(struct collection *collection) {
    for (uint32_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
        forget_stream(collection, kind);
}
