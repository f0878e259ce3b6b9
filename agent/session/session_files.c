#include "session/session_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/native_names.h"
#include "output/output.h"

static struct output_run run_of(struct file_stamp stamp) {
    return (struct output_run){getpid(), stamp.time_ns, stamp.sequence, AT_FDCWD};
}

int session_files_check(const struct options *options, struct error *error) {
    struct output_run run = run_of((struct file_stamp){0, clock_read_ns(CLOCK_REALTIME)});
    return output_check(options, &run, error);
}

static int copy_with_names(struct stream *stream, struct symbolizer *symbolizer, struct profile **out) {
    stream_settle(stream);
    struct profile_copier *copier;
    if (profile_create(profile_info(stream->profile), 0, out) < 0 ||
        profile_copier_create(stream->profile, *out, native_names_rewrite, symbolizer, &copier) < 0)
        return -ENOMEM;
    profile_copier_samples(copier, 0);
    profile_copier_destroy(copier);
    profile_set_notes(*out, profile_notes(stream->profile));
    return 0;
}

int session_files_write(struct session *session, const struct options *options, struct file_stamp stamp,
                        struct buffer *result, struct buffer *report, struct error *error) {
    struct profile *named[EVENT_KIND_COUNT] = {0};
    size_t count = 0;
    struct symbolizer *symbolizer = NULL;
    int outcome = symbolizer_create(getpid(), &symbolizer);
    for (int kind = 0; kind < EVENT_KIND_COUNT && outcome == 0; kind++)
        if (session->streams[kind].profile)
            outcome = copy_with_names(&session->streams[kind], symbolizer, &named[count++]);
    symbolizer_destroy(symbolizer);

    struct output_run run = run_of(stamp);
    struct buffer paths = {0};
    if (outcome < 0)
        error_format(error, "out of memory for writing the profile");
    else
        outcome = output_write(options, (const struct profile *const *)named, count, &run, result, &paths, error);
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1)
        buffer_printf(report, "Wrote %s\n", paths.data + at);
    buffer_release(&paths);
    while (count > 0)
        profile_destroy(named[--count]);
    return outcome;
}
