/* Checks for programs that run as jobs. A failed one ends the rank, and so the job. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

_Noreturn static inline void check_failed(const char *file, int line, const char *text) {
    fprintf(stderr, "%s:%d: check failed: %s\n", file, line, text);
    _Exit(1);
}

static inline void check_equal(long long got, long long wanted, const char *file, int line,
                               const char *text) {
    if (got == wanted)
        return;
    fprintf(stderr, "%s:%d: got %lld, wanted %lld\n", file, line, got, wanted);
    check_failed(file, line, text);
}

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_EQUAL(got, wanted) \
    check_equal((long long)(got), (long long)(wanted), __FILE__, __LINE__, #got " == " #wanted)
