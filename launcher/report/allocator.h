/* allocator.h: tells the frames of malloc and its profiler from those of the program that called it. */
#ifndef CPROF_REPORT_ALLOCATOR_H
#define CPROF_REPORT_ALLOCATOR_H
#include "profile/profile.h"

bool allocator_is_library(const char *path);
/* The stack without the allocator's frames at its leaf end; 0 if it has no others. */
uint32_t allocator_caller(const struct profile *profile, uint32_t stack);

#endif
