/* An allreduce on buffers that every member has mapped, with no copy through slots. Each rank folds
 * one share from all inputs along the tree of tree.h, and writes it to all outputs: n bytes read
 * and n written. The caller meets the others before and after, and the team lies within one node.
 */
#pragma once

#include "core/team.h"
#include "data/reduce.h"

struct hw_mapped_buffers {
    const char *input;
    char *output; /* may be the input */
};

/* `buffers` has an entry for each rank, and `count` is in items. */
void hw_coll_reduce_share(const struct hw_team *team, const struct hw_mapped_buffers *buffers,
                          size_t count, const struct hw_reduction *reduction);
