/* Info objects: keys and values, in the order in which the keys were first set. */
#pragma once

#include "mpi/face.h"

#pragma GCC visibility push(hidden)

/* All zero is an empty one with no handle, as an object keeps for its hints. */
struct info {
    struct info_entry {
        char *key, *value;
    } * entries;
    size_t count, capacity;
};

/* For an argument that holds hints. Yields NULL for MPI_INFO_NULL. */
#define NEED_INFO(on, handle) \
    ((const struct info *)((handle) == MPI_INFO_NULL ? NULL : NEED(on, KIND_INFO, handle)))

/* The value, until the key is next changed; NULL if it is not set or `info` is NULL. */
const char *info_find(const struct info *info, const char *key);
/* A value such as "true" or "False"; `otherwise` if there is none. */
bool info_flag(const struct info *info, const char *key, bool otherwise);
/* The value of mpi_minimum_memory_alignment, or 0. */
HW_MUST_USE int info_alignment(const void *on, const struct info *info, size_t *alignment);

void info_set(struct info *info, const char *key, const char *value);
void info_set_number(struct info *info, const char *key, long long value);
/* Sets every key of `from`, which may be NULL. */
void info_merge(struct info *info, const struct info *from);
void info_clear(struct info *info);

/* Moves the entries into a new object that the user must free, and leaves `info` empty. */
MPI_Info info_hand_over(struct info *info);

/* Sets these keys of MPI_INFO_ENV, which other threads may be reading. */
void info_merge_into_environment(const struct info *from);

#pragma GCC visibility pop
