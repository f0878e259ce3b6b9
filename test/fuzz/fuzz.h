/* fuzz.h: what the libFuzzer targets share. */
#ifndef CPROF_TEST_FUZZ_H
#define CPROF_TEST_FUZZ_H
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs("violated: " #condition "\n", stderr), abort()))

/* A descriptor, which the caller closes, at the start of a file with these bytes. */
static inline int fuzz_file(const void *data, size_t size) {
    int fd = memfd_create("fuzz", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && file_write_all(fd, data, size) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

#endif
