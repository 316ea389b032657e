/* Reads host lists and host files, and works out how many ranks run where. */
#pragma once

#include "options.h"

/* Consecutive ranks on one host. */
struct run {
    const char *host;
    int ranks;
};

struct placement {
    struct run *runs; /* in rank order; none if no host was named */
    size_t count, capacity;
    int size;
};

/* Also gives a number of ranks to each program that has none. */
struct placement hosts_place(void);

/* Whether every run is on this host, judged without asking a name server. */
bool hosts_are_all_local(const struct placement *placement);

/* The number of nodes in the Slurm allocation that this job should spread over, or 0. */
int hosts_slurm_nodes(void);
