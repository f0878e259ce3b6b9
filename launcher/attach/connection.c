#include "attach/connection.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/checks.h"
#include "attach/hotspot.h"
#include "attach/staging.h"
#include "attach/waiting.h"
#include "base/text.h"

enum { BACKLOG = 8, GREETING_BYTES = 256, MESSAGE_SLACK_BYTES = 1 << 20 };

/* A perf map of a large code cache, or the first start in a JVM with very many classes, takes more patience. */
enum { WORK_FACTOR = 6 };
/* A dump may be of a profile that was started with any memlimit. */
static const size_t largest_memory_limit = (size_t)4 << 30;

/* The socket is the JVM's user's alone. The agent sees that user as its peer too, which matters in a user namespace,
 * where the host's root is nobody. */
static int listen_in(const struct target *target, int tmp, const char *name, struct error *error) {
    int result = target_become(target, error);
    if (result < 0)
        return result;
    struct sockaddr_un address = socket_address_at(tmp, name);
    mode_t mask = umask(0177);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 || listen(fd, BACKLOG) < 0)
        result = error_from_errno(error, "cannot make a socket in /tmp of JVM %d", target->pid);
    umask(mask);
    target_return();
    if (result < 0 && fd >= 0)
        close(fd);
    return result < 0 ? result : fd;
}

static int load_agent(const struct connection *connection, const char *options, struct error *error) {
    const struct target *target = connection->target;
    const struct target_images *images = &target->images;
    int result = -ELIBACC;
    /* Whatever lies at the path of a deleted copy is another file; the loader still knows the copy by its soname. */
    if (*images->agent)
        result = hotspot_load_agent(target, images->agent_deleted ? AGENT_NAME : images->agent, options,
                                    connection->patience_ns, error);
    if (result != -ELIBACC)
        return result;
    char agent[PATH_MAX], staged[PATH_MAX];
    if ((result = staging_find_agent(agent, error)) < 0)
        return result;
    if (!connection->must_stage && staging_is_needless(target, agent) &&
        (result = hotspot_load_agent(target, agent, options, connection->patience_ns, error)) != -ELIBACC)
        return result;
    result = staging_copy(target, agent, staged, error);
    return result < 0 ? result : hotspot_load_agent(target, staged, options, connection->patience_ns, error);
}

/* The agent has connected by the time that the JVM answers. */
static int accept_agent(struct connection *connection, int listener, struct error *error) {
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0; close(fd)) {
        if (socket_peer(fd).pid == connection->target->pid) {
            connection->link.fd = fd;
            return 0;
        }
    }
    return error_set(error, EPROTO, "the agent in JVM %d did not connect; it may be of another release of cprof",
                     connection->target->pid);
}

static int reach_agent(struct connection *connection, struct error *error) {
    int tmp = target_open_tmp(connection->target, error);
    if (tmp < 0)
        return tmp;
    char name[32], options[48];
    random_name(".cprof-link-", name, sizeof name);
    snprintf(options, sizeof options, "link=/tmp/%s", name);
    int listener = listen_in(connection->target, tmp, name, error), result = listener;
    if (listener >= 0) {
        result = load_agent(connection, options, error);
        if (result == 0)
            result = accept_agent(connection, listener, error);
        close(listener);
        unlinkat(tmp, name, 0);
    }
    close(tmp);
    return result;
}

static int explain_link_failure(const struct connection *connection, int result, struct error *error) {
    pid_t pid = connection->target->pid;
    if (result == -EPIPE)
        return error_set(error, EPIPE, "JVM %d has ended", pid);
    return error_set(error, EPROTO, "cannot read from the agent in JVM %d: %s", pid, strerror(-result));
}

static int await_greeting(struct connection *connection, struct error *error) {
    int64_t deadline_ns = clock_monotonic_ns() + connection->patience_ns;
    struct link_message hello;
    int result;
    while ((result = link_receive(&connection->link, &hello)) == -EAGAIN) {
        if ((result = wait_for(connection->link.fd, POLLIN, deadline_ns)) == -EINTR)
            return error_set(error, EINTR, "interrupted");
        if (result < 0)
            break;
    }
    if (result < 0)
        return explain_link_failure(connection, result, error);
    static const char expected[] = LINK_PROTOCOL " ";
    if (hello.type == LINK_HELLO && hello.size >= strlen(expected) &&
        memcmp(hello.payload, expected, strlen(expected)) == 0)
        return 0;
    return error_set(error, EPROTO,
                     "JVM %d already holds the agent of another release (%.*s), which cprof " CPROF_VERSION
                     " cannot talk to; use that release, or restart the JVM",
                     connection->target->pid, (int)hello.size, hello.payload);
}

int connection_open(struct connection *connection, struct target *target, const struct options *options,
                    struct error *error) {
    bool is_own_profile = options->sampling.action == ACTION_COLLECT;
    size_t limit_bytes = is_own_profile ? (size_t)options->sampling.memory_limit_bytes : largest_memory_limit;
    *connection = (struct connection){.target = target,
                                      .link = {.fd = -1, .limit_bytes = GREETING_BYTES},
                                      .decoder = {.limit_bytes = limit_bytes},
                                      .must_stage = options->launcher.from_jar,
                                      .patience_ns = options->launcher.patience_ns};
    int result = checks_run(target, connection->patience_ns, error);
    if (result < 0 || (result = reach_agent(connection, error)) < 0 || (result = await_greeting(connection, error)) < 0)
        return result;
    connection->link.limit_bytes = 2 * limit_bytes + MESSAGE_SLACK_BYTES;
    connection->heard_ns = clock_monotonic_ns();
    connection_send(connection, LINK_REQUEST, &options->for_agent);
    return 0;
}

void connection_close(struct connection *connection) {
    link_close(&connection->link);
    delta_decoder_release(&connection->decoder);
}

void connection_send(struct connection *connection, enum link_type type, const struct buffer *payload) {
    link_send(&connection->link, type, payload ? buffer_text(payload) : "", payload ? payload->size : 0);
    link_flush(&connection->link);
}

static void print_lines(const char *text, size_t size) {
    struct buffer lines = {0};
    for (const char *end = text + size; text < end;) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        size_t length = (size_t)((newline ? newline : end) - text);
        text_append_printable(&lines, text, length);
        buffer_append_char(&lines, '\n');
        text += length + (newline != NULL);
    }
    fputs(buffer_text(&lines), stdout);
    buffer_release(&lines);
}

int connection_receive(struct connection *connection, struct agent_message *message, struct error *error) {
    link_flush(&connection->link);
    struct link_message raw;
    int result = link_receive(&connection->link, &raw);
    if (result < 0)
        return result == -EAGAIN ? result : explain_link_failure(connection, result, error);
    connection->heard_ns = clock_monotonic_ns();
    message->type = raw.type;
    if (raw.type == LINK_DELTA) {
        if (delta_decode(&connection->decoder, raw.payload, raw.size, &message->delta, error) < 0)
            return -EPROTO;
        return message->delta.stream < EVENT_KIND_COUNT ? 0 : explain_link_failure(connection, -EPROTO, error);
    }
    error_format(&message->text, "%.*s", (int)(raw.size < sizeof message->text ? raw.size : sizeof message->text),
                 raw.payload);
    if (raw.type == LINK_NOTICE)
        log_line("%s", message->text.text);
    if (raw.type == LINK_TEXT)
        print_lines(raw.payload, raw.size);
    return raw.type == LINK_ERROR ? error_set(error, ECANCELED, "%s", message->text.text) : 0;
}

int connection_await(struct connection *connection, int64_t deadline_ns, struct agent_message *message,
                     struct error *error) {
    /* Looking first lets neither a deadline nor Ctrl-C go unnoticed while messages keep coming. */
    int result = wait_for(-1, 0, 0);
    if (result == -EINTR)
        return result;
    while ((result = connection_receive(connection, message, error)) == -EAGAIN) {
        short events = POLLIN | (connection->link.outgoing.size ? POLLOUT : 0);
        if ((result = wait_for(connection->link.fd, events, deadline_ns)) == -EINTR)
            return result;
        /* A child that the JVM forked may keep the socket open after it. */
        if (result < 0)
            return target_is_alive(connection->target) ? -EAGAIN : explain_link_failure(connection, -EPIPE, error);
    }
    return result;
}

int connection_await_type(struct connection *connection, enum link_type type, struct error *error) {
    struct agent_message message = {0};
    int result = 0;
    while (result == 0 && message.type != type)
        result =
            connection_await(connection, connection->heard_ns + WORK_FACTOR * connection->patience_ns, &message, error);
    if (result == -EINTR)
        return error_set(error, EINTR, "interrupted");
    if (result == -EAGAIN)
        return error_set(error, ETIMEDOUT, "the agent in JVM %d does not answer", connection->target->pid);
    return result;
}

void connection_stop(struct connection *connection) {
    if (connection->link.fd < 0)
        return;
    interrupts_take();
    connection_send(connection, LINK_STOP, NULL);
    int64_t deadline_ns = clock_monotonic_ns() + 2 * SECOND_NS;
    struct agent_message message;
    struct error ignored;
    while (connection_await(connection, deadline_ns, &message, &ignored) == 0 && message.type != LINK_DONE &&
           clock_monotonic_ns() < deadline_ns) {
    }
}
