/* Works out how many ranks run where, from the flags and the batch system. */
#pragma once

#include "hosts.h"

/* The job's ranks in order. If no host was named, it has a size but no items. Also gives a number
 * of ranks to each program that has none. */
struct runs placement_make(void);

bool placement_is_here(const struct runs *placement);

/* The number of nodes in the Slurm allocation that this job should spread over, or 0. */
int placement_slurm_nodes(void);
