/* The actions that the agent answers with text alone. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/command.h"
#include "attach/connection.h"
#include "base/clock.h"
#include "base/text.h"

/* A perf map of a large code cache, or the first start in a JVM with very many classes, takes its time. */
enum { PATIENCE_FACTOR = 6 };

int action_ask(struct command *command, struct process *process, struct error *error) {
    struct connection connection;
    int result = connection_open(&connection, process, &command->options, error);
    struct agent_message message = {0};
    while (result == 0 && message.type != LINK_DONE)
        result = connection_await(&connection, connection.heard_ns + PATIENCE_FACTOR * connection.patience_ns, &message,
                                  error);
    connection_close(&connection);
    if (result == -EINTR)
        return error_set(error, EINTR, "interrupted");
    if (result == -EAGAIN)
        return error_set(error, ETIMEDOUT, "the agent in JVM %d does not answer", process->pid);
    return result;
}

int action_perfmap(struct command *command, struct process *process, struct error *error) {
    return action_ask(command, process, error);
}

static void append_literal(struct buffer *pattern, const char *text) {
    for (; *text; text++)
        buffer_append(pattern, *text == '%' ? "%%" : text, *text == '%' ? 2 : 1);
}

/* The JVM has another environment, and perhaps another idea of its pid. The other patterns are left to it. */
static int expand_own_patterns(const char *name, pid_t pid, struct buffer *out, struct error *error) {
    for (const char *at = name, *end; *at; at = end + 1) {
        if (text_starts_with(at, "%{") && (end = strchr(at, '}'))) {
            char variable[NAME_MAX + 1];
            snprintf(variable, sizeof variable, "%.*s", (int)(end - at - 2), at + 2);
            const char *value = getenv(variable);
            if (!value)
                return error_set(error, EINVAL, "the file name needs the environment variable %s", variable);
            append_literal(out, value);
            continue;
        }
        end = at + (at[0] == '%' && at[1]);
        if (text_starts_with(at, "%p"))
            buffer_printf(out, "%d", pid);
        else
            buffer_append(out, at, (size_t)(end - at) + 1);
    }
    return 0;
}

/* Only the folders before the first pattern can be compared. */
static void warn_of_other_place(const struct process *process, const char *pattern) {
    char folder[PATH_MAX], resolved[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)strcspn(pattern, "%"), pattern);
    strrchr(folder, '/')[1] = '\0';
    if (process->shares_root || (realpath(folder, resolved) && process_sees_same_file(process, resolved)))
        return;
    log_line("warning: JVM %d has mounts of its own and writes this file itself, so from here it is /proc/%d/root%s; "
             "`dump -f` and `stop -f` write on this side",
             process->pid, process->pid, pattern);
}

static int settle_file(struct options *options, const struct process *process, struct error *error) {
    struct buffer name = {0}, absolute = {0};
    char working[PATH_MAX];
    int result = expand_own_patterns(options->output.file, process->pid, &name, error);
    if (result == 0 && *buffer_text(&name) != '/') {
        if (getcwd(working, sizeof working))
            append_literal(&absolute, strcmp(working, "/") == 0 ? "" : working);
        else
            result = error_from_errno(error, "cannot tell the working directory");
        buffer_append_char(&absolute, '/');
    }
    buffer_append_text(&absolute, buffer_text(&name));
    if (result == 0 && (result = options_set(options, "file", buffer_text(&absolute), error)) == 0)
        warn_of_other_place(process, options->output.file);
    buffer_release(&name);
    buffer_release(&absolute);
    return result;
}

int action_start(struct command *command, struct process *process, struct error *error) {
    int result = command->options.output.file ? settle_file(&command->options, process, error) : 0;
    return result < 0 ? result : action_ask(command, process, error);
}
