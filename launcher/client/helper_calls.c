#include "client/helper_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/agent_loader.h"
#include "client/event_server.h"
#include "client/shared_map.h"
#include "output/output.h"
#include "symbols/process_files.h"

const char *const default_files[FILE_COUNT] = {[FILE_DEFAULT] = "cprof-%p-%t.pb.gz",
                                               [FILE_DEFAULT_OF_EVENT] = "cprof-%p-%t-%e.pb.gz",
                                               [FILE_DEFAULT_OF_CALLS] = "cprof-%p-%t.jfr"};

/* Returns the reply's number. It may set the message's text and descriptor. */
typedef int call_handler(const struct helper_state *state, struct helper_message *message, struct error *error);

static int give(struct helper_message *message, int fd) {
    message->fd = fd < 0 ? -1 : fd;
    return fd < 0 ? fd : 0;
}

static int attach(const struct helper_state *state, struct helper_message *message, struct error *error) {
    return give(message, agent_loader_connect(state->target, &state->grant.options->launcher, error));
}

static int find_again(const struct helper_state *state, struct helper_message *message, struct error *error) {
    (void)message;
    if (!state->grant.successor)
        return error_set(error, EPERM, "only serve follows a name");
    struct target found;
    int result = finder_open_successor(state->grant.successor, state->target, &found, error);
    if (result < 0)
        return result;
    target_close(state->target);
    *state->target = found;
    return found.pid;
}

static int is_alive(const struct helper_state *state, struct helper_message *message, struct error *error) {
    (void)message, (void)error;
    return target_is_alive(state->target);
}

/* A path is the JVM's to choose, so it is opened with the JVM's rights. */
static int open_file(const struct helper_state *state, struct helper_message *message, struct error *error) {
    const struct target *target = state->target;
    int result = message->number == PROCESS_PATH ? target_become(target, error) : 0;
    int fd = result < 0 ? -1 : process_file_open(target->proc_fd, target->root_fd, message->number, message->text);
    target_return();
    return give(message, fd < 0 ? error_set(error, ENOENT, "cannot open that file") : fd);
}

/* The launcher writes to the open file itself. */
static int fetch_content(const void *context, struct sink *sink) {
    const struct helper_state *state = context;
    struct helper_message message = {.call = CALL_CONTENT, .fd = fcntl(sink->fd, F_DUPFD_CLOEXEC, 0)};
    if (message.fd < 0)
        return -errno;
    if (helper_channel_send(state->channel, &message) < 0 || helper_channel_receive(state->channel, &message) < 0)
        return -EPIPE;
    if (message.fd >= 0)
        close(message.fd);
    return message.number < 0 ? message.number : 0;
}

static int expand_granted_name(const struct helper_state *state, const struct helper_message *message,
                               struct buffer *path, struct error *error) {
    const char *pattern = message->number == FILE_AS_TYPED         ? state->grant.options->output.file
                          : (uint32_t)message->number < FILE_COUNT ? default_files[message->number]
                                                                   : NULL;
    if (!pattern || !state->grant.may_write)
        return error_set(error, EPERM, "no such file was asked for");
    struct output_run run = {.pid = state->target->pid, .time_ns = state->grant.time_ns};
    return output_expand_name(pattern, &run, message->text, path, error);
}

static int create_file(const struct helper_state *state, struct helper_message *message, struct error *error) {
    struct buffer path = {0};
    int result = expand_granted_name(state, message, &path, error);
    if (result == 0)
        result = give(message, destination_create(AT_FDCWD, buffer_text(&path)));
    buffer_release(&path);
    return result;
}

static int write_file(const struct helper_state *state, struct helper_message *message, struct error *error) {
    struct buffer path = {0};
    int result = expand_granted_name(state, message, &path, error);
    if (result == 0)
        result = destination_write(AT_FDCWD, buffer_text(&path),
                                   &(struct content){.produce = fetch_content, .context = state});
    buffer_release(&path);
    return result;
}

static int rescue(const struct helper_state *state, struct helper_message *message, struct error *error) {
    if (!state->grant.may_write)
        return error_set(error, EPERM, "no file was asked for");
    struct buffer path = {0};
    int result =
        destination_rescue(message->text, &(struct content){.produce = fetch_content, .context = state}, &path);
    snprintf(message->text, sizeof message->text, "%s", buffer_text(&path));
    buffer_release(&path);
    return result;
}

static int share_map(const struct helper_state *state, struct helper_message *message, struct error *error) {
    if (!state->grant.may_share_map)
        return error_set(error, EPERM, "no perf map was asked for");
    return shared_map_create(state->target, message->text, sizeof message->text, error);
}

static int serve_events(const struct helper_state *state, struct helper_message *message, struct error *error) {
    const struct target *target = state->target;
    bool has_own_events = target->uid == 0 && target->capabilities >> CAP_SYS_ADMIN & 1 && !target->has_seccomp_filter;
    if (!state->grant.may_serve_events || has_own_events)
        return error_set(error, EPERM, "no perf events are needed");
    const struct sampling_options *sampling = &state->grant.options->sampling;
    return give(message, event_server_start(target, sampling->events[EVENT_CPU].name, !sampling->all_user));
}

void helper_calls_answer(const struct helper_state *state, struct helper_message *message) {
    static call_handler *const handlers[CALL_COUNT] = {
        [CALL_ATTACH] = attach,  [CALL_FIND_AGAIN] = find_again, [CALL_IS_ALIVE] = is_alive,
        [CALL_OPEN] = open_file, [CALL_WRITE] = write_file,      [CALL_CREATE] = create_file,
        [CALL_RESCUE] = rescue,  [CALL_SHARE_MAP] = share_map,   [CALL_SERVE_EVENTS] = serve_events};
    struct error error = {"the launcher's helper was asked for what it does not do"};
    if (message->fd >= 0)
        close(message->fd);
    message->fd = -1;
    message->number = message->call < CALL_COUNT ? handlers[message->call](state, message, &error) : -EINVAL;
    message->call = CALL_REPLY;
    if (message->number < 0)
        snprintf(message->text, sizeof message->text, "%s", error.text);
}
