/* The action perfmap: the agent writes the map, and the launcher sees to it that this side's perf finds it.
 *
 * For a process with mounts of its own, perf looks in that process's /tmp under its inner pid, and then in its own /tmp
 * under the outer pid. The first place is the agent's, and is current. But only root can look there, and only while the
 * process lives, so the launcher leaves a copy in the second. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "attach/command.h"
#include "attach/jvm_settings.h"
#include "base/files.h"
#include "base/fresh_file.h"

#define MAP_LIMIT_BYTES ((size_t)2 << 30)

static int copy_map(const struct target *target, const char *inner_path, const char *path, struct error *error) {
    struct buffer map = {0};
    struct fresh_file copy;
    int result = target_read_file(target, inner_path, MAP_LIMIT_BYTES, &map);
    if (result < 0)
        error_format(error, "cannot read %s of JVM %d: %s", inner_path, target->pid, strerror(-result));
    else if ((result = fresh_file_create(&copy, path, 0644, error)) == 0 &&
             (result = fresh_file_publish(&copy, file_write_all(copy.fd, map.data, map.size), error)) == 0)
        close(copy.fd);
    buffer_release(&map);
    return result;
}

/* With only the pids apart, perf never looks under the inner one. A link stays as current as the map. */
static int link_map(const char *inner_path, const char *path, struct error *error) {
    if ((unlink(path) != 0 && errno != ENOENT) || symlink(inner_path, path) != 0)
        return error_from_errno(error, "cannot replace %s", path);
    return 0;
}

static int share_map(const struct target *target, struct error *error) {
    char inner_path[32], path[32];
    snprintf(inner_path, sizeof inner_path, "/tmp/perf-%d.map", target->inner_pid);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", target->pid);
    if (target->pid == target->inner_pid && (target->shares_root || target_sees_same_file(target, "/tmp")))
        return 0;
    int result = target->shares_root ? link_map(inner_path, path, error) : copy_map(target, inner_path, path, error);
    if (result == 0)
        printf("That is as the JVM sees it; this side has a %s at %s\n", target->shares_root ? "link" : "copy", path);
    return result;
}

static void note_missing_flags(const struct options *options, const struct target *target) {
    struct jvm_settings settings;
    jvm_settings_read(target, &settings);
    if (!settings.preserves_frame_pointer)
        puts("Note: this JVM lacks -XX:+PreserveFramePointer, so perf's call stacks break off in compiled Java code");
    if (!settings.debugs_non_safepoints &&
        (options->perfmap.style.unfolding != UNFOLD_NONE || options->perfmap.jitdump_folder))
        puts("Note: without -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints, inlined methods and lines are "
             "exact only in code that is compiled while the map is live");
}

int action_perfmap(struct command *command, struct target *target, struct error *error) {
    int result = action_ask(command, target, error);
    if (result == 0)
        result = share_map(target, error);
    if (result == 0 && command->options.sampling.action != ACTION_STOP)
        note_missing_flags(&command->options, target);
    return result;
}
