/* Who this process is in its job, and a key-value exchange with the others. Failures are fatal. */
#pragma once

#include "base/compiler.h"

extern struct hw_job {
    int rank, size;
    int node, node_count;       /* nodes are numbered in the order of their lowest ranks */
    int local_rank, local_size; /* among the ranks of this node, in rank order */
    int *local_ranks;           /* the job rank of each local rank */
    int program;                /* which of the launcher's programs this is, from 0 */
    int universe_size;
    int host_ranks, host_cores; /* the job's ranks on this host, and the cores that they share */
} hw_job;

/* Joins the job and fills hw_job. A process may start again after it has finished. */
void hw_boot_start(void);
/* After this the process may exit without failing the job. */
void hw_boot_finish(void);
/* Ends every rank, and makes the launcher return this status. It may be called at any time. */
_Noreturn void hw_boot_abort(int status);

int hw_boot_node_of(int rank);

/* A value that a rank has put under a key can be got by any rank after the next fence. */
void hw_boot_put(const char *key, const void *value, size_t size);
void hw_boot_fence(void);
/* Returns the value's size, which must not exceed the capacity. */
size_t hw_boot_get(int rank, const char *key, void *value, size_t capacity);
