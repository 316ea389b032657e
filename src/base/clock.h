#pragma once

#include <stdint.h>
#include <time.h>

enum { HW_MICROSECOND = 1000, HW_MILLISECOND = 1000000, HW_SECOND = 1000000000 };

/* Monotonic nanoseconds, comparable between the processes of one host. */
static inline uint64_t hw_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * HW_SECOND + (uint64_t)now.tv_nsec;
}
