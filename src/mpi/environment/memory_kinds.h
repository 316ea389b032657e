/* The kinds of memory that buffers may be in: all of the host's, and no device's. */
#pragma once

#include "mpi/object/info.h"

#pragma GCC visibility push(hidden)

struct comm;

/* Sets mpi_memory_alloc_kinds: the usual kinds, and the supported ones of those that `hints`, or
 * else mpiexec, asks for. */
void memory_kinds_grant(struct info *info, const struct info *hints);
/* The same for a communicator, or for what was made from it. */
void memory_kinds_report(struct info *info, const struct comm *comm);
/* Copies mpi_assert_memory_alloc_kinds, if all of its kinds are supported. */
void memory_kinds_keep_assertion(struct info *kept, const struct info *hints);

#pragma GCC visibility pop
