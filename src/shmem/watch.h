/* Waits and tests on this PE's own variables, behind their typed entry points. */
#pragma once

#include "shmem/address.h"

/* `value` is converted from the variable's type. This returns, likewise, the value that it saw. */
uint64_t wait_one(const void *variable, int comparison, uint64_t value, enum hw_type type,
                  const char *call);
bool test_one(const void *variable, int comparison, uint64_t value, enum hw_type type,
              const char *call);

enum {
    WATCH_BLOCKS = 1,
    WATCH_VECTOR = 2, /* there is a value for each variable */
};

/* These leave out the variables whose entry in `excluded`, if given, is not 0. */
bool watch_all(const void *variables, size_t count, const int *excluded, int comparison,
               const void *values, int flags, enum hw_type type, const char *call);
size_t watch_any(const void *variables, size_t count, const int *excluded, int comparison,
                 const void *values, int flags, enum hw_type type, const char *call);
size_t watch_some(const void *variables, size_t count, const int *excluded, int comparison,
                  const void *values, int flags, enum hw_type type, const char *call,
                  size_t *indices);
