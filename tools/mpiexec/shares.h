/* Gives each rank its share of the CPUs, and keeps clear of other jobs.
 *
 * A job claims a CPU by binding an abstract socket that is named after it. The kernel makes that
 * atomic, drops the claim however the job ends, and keeps no file for it. */
#pragma once

#include "topology.h"

/* Returns a share for each rank, or NULL if the ranks had better stay unbound. */
struct share *shares_assign(const struct topology *topology, const struct binding *binding,
                            int ranks);
