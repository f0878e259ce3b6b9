#include "attach/checks.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "attach/hotspot.h"
#include "attach/waiting.h"
#include "base/files.h"

#define CHECK(name)                                                                                                    \
    static int name(const struct process *process, __attribute__((unused)) const struct jvm_settings *settings,        \
                    struct error *error)
#define START_WITH_AGENT "-agentpath:/path/to/libcprof.so=start,file=out.pb.gz"

/* Time for a shell to get from fork to exec, or for a short script to exec java. */
static const int64_t newborn_ns = 500 * MILLISECOND_NS;

bool process_is_jvm(const struct process *process) {
    /* The mappings of another user's process, or of one that is not dumpable, are hidden; its threads are not. */
    return process->images.readable ? *process->images.libjvm || process->images.has_openj9
                                    : process_has_thread(process, "VM Thread\n");
}

static bool is_stopped(const struct process *process) {
    return process->state == 'T' || process->state == 't';
}

static bool may_become_jvm(const struct process *process) {
    return process->images.has_java_launcher || strcmp(process->name, "java") == 0;
}

/* Catching SIGQUIT proves little: from 17 on the JVM does so early, and drops the signal until it is up. Every JDK
 * starts its service thread after that. Only old updates of 8, with the CPU in their paths, do not name threads. */
static bool has_started(const struct process *process) {
    if (process_has_thread(process, "Service Thread\n"))
        return true;
    return strstr(process->images.libjvm, "/amd64/") && !process_has_thread(process, "VM Thread\n") &&
           (process->catches_quit || process->age_ns > 10 * SECOND_NS);
}

CHECK(check_user) {
    if (geteuid() != 0 && geteuid() != process->uid)
        return error_set(error, EPERM, "no permission: process %d belongs to user %s; run as that user or as root",
                         process->pid, user_name(process->uid));
    if (geteuid() != 0 && getegid() != process->gid)
        return error_set(error, EPERM,
                         "no permission: process %d runs in group %u, and HotSpot answers no other; "
                         "run in that group (see sg) or as root",
                         process->pid, process->gid);
    if (process->root_fd < 0)
        return error_set(error, EPERM,
                         "no permission to see the files of process %d, which has mounts of its own; "
                         "run as root with CAP_SYS_PTRACE, or inside its container",
                         process->pid);
    return 0;
}

/* People often name the script that started java. Returns 0 if there is none. */
static pid_t find_child_jvm(const struct process *process) {
    char path[48];
    snprintf(path, sizeof path, "task/%d/children", process->pid);
    struct buffer children = {0};
    file_read_at(process->proc_fd, path, 1 << 16, &children);
    pid_t found = 0, pid;
    for (char *at = children.data; !found && at && (pid = (pid_t)strtol(at, &at, 10)) > 0;) {
        struct process child;
        struct error ignored;
        if (process_open(pid, &child, &ignored) == 0 && process_is_jvm(&child))
            found = pid;
        process_close(&child);
    }
    buffer_release(&children);
    return found;
}

CHECK(check_jvm) {
    if (process->images.has_openj9)
        return error_set(error, ENOTSUP, "process %d is an OpenJ9 JVM; cprof needs HotSpot, as in OpenJDK or Temurin",
                         process->pid);
    if (process_is_jvm(process) || may_become_jvm(process))
        return 0;
    pid_t child = find_child_jvm(process);
    if (child)
        return error_set(error, ENOEXEC, "process %d (%s) is not a JVM, but its child %d is; name that one",
                         process->pid, process->name, child);
    return error_set(error, ENOEXEC, "process %d (%s) is not a JVM; `cprof-attach ps` lists the JVMs", process->pid,
                     process->name);
}

static bool read_elf_header(int directory, const char *path, Elf64_Ehdr *header) {
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool whole = read(fd, header, sizeof *header) == sizeof *header;
    close(fd);
    return whole;
}

CHECK(check_platform) {
    Elf64_Ehdr header;
    if (read_elf_header(process->proc_fd, "exe", &header) && header.e_ident[EI_CLASS] == ELFCLASS32)
        return error_set(error, ENOTSUP, "process %d is a 32-bit JVM; cprof needs a 64-bit one", process->pid);
    if (process->images.has_musl)
        return error_set(error, ENOTSUP,
                         "JVM %d runs on musl, as in Alpine, and the agent needs glibc; use an image with glibc",
                         process->pid);
    return 0;
}

CHECK(check_running) {
    if (process->state == 't')
        return error_set(error, EAGAIN, "JVM %d is stopped by a debugger; let it continue", process->pid);
    if (is_stopped(process))
        return error_set(error, EAGAIN, "JVM %d is stopped; continue it with `kill -CONT %d`", process->pid,
                         process->pid);
    return 0;
}

CHECK(check_started) {
    if (has_started(process))
        return 0;
    return error_set(error, EAGAIN, "JVM %d is still starting; try again, or wait longer with --patience",
                     process->pid);
}

CHECK(check_attach_enabled) {
    if (!settings->attach_disabled)
        return 0;
    return error_set(error, ENOTSUP,
                     "JVM %d runs with -XX:+DisableAttachMechanism; restart it without, or with " START_WITH_AGENT,
                     process->pid);
}

CHECK(check_dynamic_loading) {
    return settings->dynamic_loading_disabled ? hotspot_refuses_agents(process, error) : 0;
}

CHECK(check_tmp) {
    int tmp = process_open_tmp(process, error);
    if (tmp < 0)
        return tmp;
    int result = process_become(process, error);
    if (result == 0 && faccessat(tmp, ".", W_OK | X_OK, AT_EACCESS) < 0)
        result = error_set(error, EROFS,
                           "/tmp of JVM %d is %s, so HotSpot can make no attach socket; give it a writable /tmp "
                           "(--tmpfs /tmp, or an emptyDir), or start it with " START_WITH_AGENT,
                           process->pid, errno == EROFS ? "read-only" : "not writable for its user");
    process_return();
    close(tmp);
    return result;
}

CHECK(check_socket) {
    if (process->catches_quit || hotspot_has_socket(process))
        return 0;
    return error_set(error, ENOTSUP,
                     "JVM %d has no attach socket /tmp/.java_pid%d (deleted?), and %s, so asking for a new one would "
                     "kill it; restart it, and keep cleaners of /tmp away from that file",
                     process->pid, process->inner_pid,
                     settings->reduces_signals ? "runs with -Xrs" : "does not catch SIGQUIT (-Xrs, or a library)");
}

const struct check attach_checks[] = {
    {"you may attach to it", check_user, true},
    {"it is a HotSpot JVM", check_jvm, true},
    {"it is 64-bit and runs on glibc", check_platform, true},
    {"it is not stopped", check_running, false},
    {"it has finished starting", check_started, true},
    {"attaching is enabled", check_attach_enabled, false},
    {"agents may be loaded", check_dynamic_loading, false},
    {"its /tmp is writable", check_tmp, false},
    {"it has an attach socket, or can be asked for one", check_socket, false},
    {0}};

static bool is_starting(const struct process *process) {
    struct error ignored;
    if (is_stopped(process) || process->images.has_openj9 || check_platform(process, NULL, &ignored) < 0)
        return false;
    if (process->age_ns < newborn_ns && !process_is_jvm(process))
        return true;
    return check_user(process, NULL, &ignored) == 0 && (process_is_jvm(process) || may_become_jvm(process)) &&
           !has_started(process);
}

int checks_await_start(struct process *process, int64_t patience_ns, struct error *error) {
    bool waited = false;
    for (int64_t since_ns = clock_monotonic_ns(); is_starting(process); waited = true) {
        int result = wait_briefly(since_ns, patience_ns);
        if (result == -EINTR)
            return error_set(error, EINTR, "interrupted");
        if (result < 0)
            break;
        if (process_refresh(process, error) < 0)
            return -ESRCH;
    }
    /* It may have come up between the last reading and the look at its threads. */
    return waited || !process->catches_quit ? process_refresh(process, error) : 0;
}

int checks_run(struct process *process, int64_t patience_ns, struct error *error) {
    int result = checks_await_start(process, patience_ns, error);
    struct jvm_settings settings;
    jvm_settings_read(process, &settings);
    for (const struct check *check = attach_checks; result == 0 && check->run; check++)
        result = check->run(process, &settings, error);
    return result;
}
