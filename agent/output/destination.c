#include "output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define READER_WAIT_NS (10 * SECOND_NS)
enum { RESCUE_NAME_MAX = 100 };

int destination_write_fd(int fd, const struct content *content) {
    struct buffer buffer = {0};
    struct sink sink = {.buffer = &buffer, .fd = fd};
    int result = content->produce(content->context, &sink);
    result = result < 0 ? result : sink_finish(&sink);
    buffer_release(&buffer);
    return result;
}

/* Some file systems report a full disk only at close. */
static int write_and_close(int fd, const struct content *content) {
    int result = destination_write_fd(fd, content);
    return close(fd) < 0 && result == 0 && errno != EINTR ? -errno : result;
}

/* Leaves st_mode 0 if nothing is there yet. */
static int inspect(int directory_fd, const char *path, struct stat *old) {
    struct stat target;
    *old = (struct stat){0};
    if (fstatat(directory_fd, path, old, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT && *path ? 0 : -errno;
    if (fstatat(directory_fd, path, &target, 0) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (S_ISDIR(target.st_mode))
        return -EISDIR;
    return faccessat(directory_fd, path, W_OK, AT_EACCESS) < 0 ? -errno : 0;
}

static bool is_replaced(const struct stat *old) {
    return old->st_mode == 0 || S_ISREG(old->st_mode);
}

/* Creates a hidden file in the directory of `path`. Returns its descriptor or a negative errno value. */
static int create_beside(int directory_fd, const char *path, char temporary[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    if (snprintf(temporary, PATH_MAX, "%.*s.cprof-%d-%" PRIx64 ".tmp", slash ? (int)(slash - path) + 1 : 0, path,
                 (int)getpid(), clock_monotonic_ns()) >= PATH_MAX)
        return -ENAMETOOLONG;
    int fd = openat(directory_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd < 0 ? -errno : fd;
}

int destination_check(int directory_fd, const char *path) {
    struct stat old;
    int result = inspect(directory_fd, path, &old);
    if (result < 0 || !is_replaced(&old))
        return result;
    char temporary[PATH_MAX];
    int fd = create_beside(directory_fd, path, temporary);
    if (fd < 0)
        return fd;
    close(fd);
    unlinkat(directory_fd, temporary, 0);
    return 0;
}

static int replace(int directory_fd, const char *path, const struct stat *old, const struct content *content) {
    char temporary[PATH_MAX];
    int fd = create_beside(directory_fd, path, temporary);
    if (fd < 0)
        return fd;
    if (old->st_mode)
        fchmod(fd, old->st_mode & ACCESSPERMS);
    int result = write_and_close(fd, content);
    if (result == 0 && renameat(directory_fd, temporary, directory_fd, path) < 0)
        result = -errno;
    if (result < 0)
        unlinkat(directory_fd, temporary, 0);
    return result;
}

/* A named pipe that nobody opens must not hold up a JVM's exit for ever. */
static int write_in_place(int directory_fd, const char *path, const struct content *content) {
    int64_t deadline_ns = clock_monotonic_ns() + READER_WAIT_NS;
    int fd;
    while ((fd = openat(directory_fd, path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666)) <
           0) {
        if (errno != ENXIO || clock_monotonic_ns() > deadline_ns)
            return -errno;
        clock_sleep_ns(20 * MILLISECOND_NS);
    }
    fcntl(fd, F_SETFL, 0);
    return write_and_close(fd, content);
}

int destination_write(int directory_fd, const char *path, const struct content *content) {
    struct stat old;
    int result = inspect(directory_fd, path, &old);
    if (result < 0)
        return result;
    return is_replaced(&old) ? replace(directory_fd, path, &old, content) : write_in_place(directory_fd, path, content);
}

int destination_rescue(const char *name, const struct content *content, struct buffer *path) {
    const char *directories[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", getenv("HOME"), "/dev/shm"};
    const char *slash = strrchr(name, '/');
    name = slash ? slash + 1 : name;
    name += strlen(name) > RESCUE_NAME_MAX ? strlen(name) - RESCUE_NAME_MAX : 0;
    int result = -ENOENT;
    for (size_t i = 0; i < COUNT_OF(directories) && result < 0; i++) {
        char candidate[PATH_MAX];
        if (!directories[i] || directories[i][0] != '/' ||
            snprintf(candidate, sizeof candidate, "%s/cprof-XXXXXX-%s", directories[i], name) >= PATH_MAX)
            continue;
        int fd = mkostemps(candidate, (int)strlen(name) + 1, O_CLOEXEC);
        result = fd < 0 ? -errno : write_and_close(fd, content);
        if (result == 0)
            buffer_append_text(path, candidate);
        else if (fd >= 0)
            unlink(candidate);
    }
    return result;
}
