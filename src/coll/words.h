/* The shortest collectives: two ranks, and one word of 4 or 8 bytes from each. They go as fast as
 * one cache line passes to and fro, and each rank holds that line for two whole calls. So every
 * instruction counts twice, and these take their arguments in registers.
 *
 * Each returns whether the call has ended. If not, it may have begun, and an equal call must follow
 * through coll.h. The team has two ranks, and the other one need not come this way. */
#pragma once

#include "coll/coll.h"

/* A nonblocking call looks for the other's word only as long as making a request would take. */
enum hw_patience { HW_BRIEFLY = 2, HW_PATIENTLY = 32 };

HW_INLINE bool hw_coll_is_word(size_t size) {
    return size == sizeof(uint64_t) || size == sizeof(uint32_t);
}

bool hw_word_barrier(struct hw_team *team, enum hw_patience patience);
bool hw_word_broadcast(struct hw_team *team, void *data, size_t size, int root,
                       enum hw_patience patience);
/* Each buffer has two words. */
bool hw_word_alltoall(struct hw_team *team, void *to, const void *from, size_t size,
                      enum hw_patience patience);
/* The word is one item. */
bool hw_word_allreduce(struct hw_team *team, void *result, const void *mine, size_t size,
                       hw_reduce_kernel *kernel, enum hw_patience patience);
