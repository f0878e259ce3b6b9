#include "symbols/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "symbols/scan.h"

enum { MAX_MAPS_BYTES = 64 << 20, MAX_STAT_BYTES = 4096, FIELDS_BEFORE_START_TIME = 19 };

static void close_if_open(int fd) {
    if (fd >= 0)
        close(fd);
}

static int open_proc_entry(const struct process *process, const char *name, int flags) {
    char own[PATH_MAX];
    snprintf(own, sizeof own, "/proc/self/%s", name);
    if (process->is_other)
        return openat(process->proc_fd, name, flags | O_CLOEXEC);
    return process->pid ? open(own, flags | O_CLOEXEC) : -1;
}

static int read_proc_entry(const struct process *process, const char *name, size_t limit_bytes, struct buffer *out) {
    char own[PATH_MAX];
    snprintf(own, sizeof own, "/proc/self/%s", name);
    return file_read_at(process->proc_fd, process->is_other ? name : own, limit_bytes, out);
}

/* Since 1970, or 0 if it cannot be told. */
static int64_t start_time_ns(const struct process *process) {
    struct buffer stat = {0};
    const char *at = read_proc_entry(process, "stat", MAX_STAT_BYTES, &stat) < 0 ? NULL : buffer_text(&stat);
    at = at ? strrchr(at, ')') : NULL;
    for (int field = 0; at && field <= FIELDS_BEFORE_START_TIME; field++)
        at = strchr(at + 1, ' ');
    int64_t ticks, boot_ns = clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME);
    bool is_known = at && scan_decimal(&at, &ticks);
    buffer_release(&stat);
    return is_known ? boot_ns + ticks * (SECOND_NS / sysconf(_SC_CLK_TCK)) : 0;
}

void process_open(struct process *process, pid_t pid) {
    *process = (struct process){.pid = pid, .proc_fd = -1, .root_fd = -1, .is_other = pid && pid != getpid()};
    if (process->is_other) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d", pid);
        process->proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        process->root_fd = open_proc_entry(process, "root", O_PATH | O_DIRECTORY);
        process_read_maps(process);
    }
    process->unchanged_since_ns = pid ? start_time_ns(process) : INT64_MAX;
}

void process_close(struct process *process) {
    close_if_open(process->proc_fd);
    close_if_open(process->root_fd);
    buffer_release(&process->maps_text);
    free(process->maps);
    intern_clear(&process->recorded_inodes);
}

bool process_read_maps(struct process *process) {
    struct buffer text = {0};
    int64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    if (!process->pid || read_proc_entry(process, "maps", MAX_MAPS_BYTES, &text) < 0 || text.size == 0) {
        buffer_release(&text);
        return false;
    }
    buffer_release(&process->maps_text);
    process->maps_text = text;
    process->maps_time_ns = now_ns;
    process->map_count = 0;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) != NULL;) {
        struct maps_entry entry;
        if (maps_parse_line(line, &entry) && entry.path[0] == '/' &&
            array_reserve(&process->maps, &process->map_capacity, process->map_count + 1, sizeof entry) == 0)
            process->maps[process->map_count++] = entry;
    }
    return true;
}

const struct maps_entry *process_find_map(const struct process *process, uint64_t address) {
    for (size_t i = 0; i < process->map_count; i++)
        if (address >= process->maps[i].start && address < process->maps[i].limit)
            return &process->maps[i];
    return NULL;
}

uint64_t process_image_start(const struct process *process, const struct maps_entry *entry) {
    for (size_t at = (size_t)(entry - process->maps) + 1; at > 0 && process->maps[at - 1].inode == entry->inode; at--) {
        /* In a small file, several segments map the first page. */
        bool is_first = at == 1 || process->maps[at - 2].inode != entry->inode || process->maps[at - 2].file_offset;
        if (process->maps[at - 1].file_offset == 0 && is_first)
            return process->maps[at - 1].start;
    }
    return 0;
}

/* Opening a device or a FIFO has effects of its own, so a file is first looked at through an O_PATH descriptor. The
 * files of /proc, whose reads may block, have no size. */
static int reopen_if_regular(int path_fd) {
    struct stat status;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", path_fd);
    bool is_regular = path_fd >= 0 && fstat(path_fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    int fd = is_regular ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    close_if_open(path_fd);
    return fd;
}

int open_trusted_path(const char *path) {
    return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}

int process_open_memory(const struct process *process) {
    return open_proc_entry(process, "mem", O_RDONLY);
}

int process_open_mapped(const struct process *process, const struct maps_entry *entry) {
    char name[64];
    snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, entry->start, entry->limit);
    return reopen_if_regular(open_proc_entry(process, name, O_PATH));
}

/* Resolves ".." in the text, where it cannot climb out of the root. `out` has room for the path and two more bytes. */
static void drop_dots(const char *path, char *out) {
    char *end = out;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 2 && path[0] == '.' && path[1] == '.') {
            char *slash = memrchr(out, '/', (size_t)(end - out));
            end = slash ? slash : out;
        } else if (length > 1 || path[0] != '.') {
            *end++ = '/';
            end = mempcpy(end, path, length);
        }
    }
    *end = '\0';
}

int process_open_path(const struct process *process, const char *path, bool on_host) {
    if (!process->is_other)
        return on_host ? -1 : open_trusted_path(path); /* there is only one root, and one try is enough */
    char plain[PATH_MAX + 2];
    if (strlen(path) >= PATH_MAX)
        return -1;
    drop_dots(path, plain);
    int fd = openat(process->root_fd, on_host ? "/" : ".", O_PATH | O_CLOEXEC);
    for (char *rest, *name = strtok_r(plain, "/", &rest); name && fd >= 0; name = strtok_r(NULL, "/", &rest)) {
        int next = openat(fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        close(fd);
        fd = next;
    }
    return reopen_if_regular(fd);
}
