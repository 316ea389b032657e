/* The CPUs that this process may use, with neighbours next to each other. */
#pragma once

#include "options.h"

#include <sched.h>

enum { MOST_CPUS = 8192 };

struct share {
    cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
};

struct cpu {
    int number;              /* the kernel's */
    int within[MACHINE + 1]; /* at each level, which object holds it */
};

struct topology {
    struct cpu *cpus;
    int count;
    bool has_unlike_cores; /* fast ones and frugal ones */
};

/* Whether this is the first of the CPUs that its core, package or other object holds. */
static inline bool topology_begins_object(const struct topology *topology, int index,
                                          enum level level) {
    return !index || topology->cpus[index].within[level] != topology->cpus[index - 1].within[level];
}

struct share topology_own_share(void);

/* Takes each CPU for a core of its own, which needs no look at the hardware. */
struct topology topology_flat(void);
/* Corrects a flat topology with hwloc, which takes milliseconds. False if hwloc is missing. */
HW_MUST_USE bool topology_discover(struct topology *topology);
