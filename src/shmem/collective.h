/* Collectives, behind their typed entry points. Each does nothing and returns 1 if it is given no
 * team, and else returns 0. Sizes are in bytes for each PE. */
#pragma once

#include "data/reduce.h"
#include "shmem/face.h"

/* NULL for SHMEM_TEAM_INVALID. */
struct hw_team *core_team(shmem_team_t handle, const char *call);
struct hw_team *find_active_set(int start, int log_stride, int size, const long *sync,
                                const char *call);

/* NULL for a PE outside the set. Without threads, calls on all PEs come in one order, and so can
 * share the world's team. */
HW_INLINE struct hw_team *active_set(int start, int log_stride, int size, const long *sync,
                                     const char *call) {
    if (HW_LIKELY(size == face.pes && size && !start && !log_stride && !face.is_threaded))
        return face.world.core;
    return find_active_set(start, log_stride, size, sync, call);
}

/* A barrier that also tells whether all PEs are willing, and have the same hash. */
bool all_agree(struct hw_team *team, uint64_t hash, bool is_willing);

int broadcast(const char *call, struct hw_team *team, void *dest, const void *source, size_t size,
              int root, bool writes_root);
int collect(const char *call, struct hw_team *team, void *dest, const void *source, size_t size);
int fcollect(const char *call, struct hw_team *team, void *dest, const void *source, size_t size);
int alltoall(const char *call, struct hw_team *team, void *dest, const void *source, size_t size);
int alltoalls(const char *call, struct hw_team *team, void *dest, const void *source,
              ptrdiff_t dest_stride, ptrdiff_t source_stride, size_t count, size_t element);
int reduce(const char *call, struct hw_team *team, void *dest, const void *source, size_t count,
           enum hw_op op, enum hw_type type);
int scan(const char *call, struct hw_team *team, void *dest, const void *source, size_t count,
         bool is_exclusive, enum hw_type type);
