/* Runs a job on this host, for mpiexec and for hw_boot_fork.
 *
 *   front     the process that the user started: it passes on signals and returns the status
 *    keeper   serves PMI-1, judges how each rank ends, and ends the job
 *     ranks   in the front's process group, so the terminal treats the job as one program
 *
 * The front and the keeper each adopt orphans, and each ends all its descendants if the other is
 * killed. The keeper writes no output, so a reader that stalls cannot keep a failed job alive. */
#pragma once

#include "base/compiler.h"

struct hw_plan {
    const char *speaker; /* the name that opens each message */
    int size, universe_size;
    const int *programs; /* each rank's program number; NULL if all are 0 */
    int timeout_seconds; /* 0 for none */
    int grace_seconds;   /* for ranks after a signal to stop, and for processes that outlive them */
    void (*after_forks)(void); /* lets the keeper close files that were meant for the ranks */
    void (*before_verdict)(bool has_message); /* lets the front finish the ranks' output */
};

struct hw_plan hw_plan_for(const char *speaker, int size);

/* A status has eight bits, and a failure must not turn into a success. */
static inline int hw_exit_status(int code) {
    return code & 0xff ? code & 0xff : code != 0;
}

enum { HW_FRONT = -1 };

struct hw_role {
    int rank;   /* or HW_FRONT */
    int socket; /* a rank's PMI-1 connection, closed on exec */
};

/* Returns in the caller and in every rank. Ranks other than 0 have no standard input. */
struct hw_role hw_keeper_fork(const struct hw_plan *plan);

/* In the front: a descriptor that becomes readable when the job is over. */
int hw_keeper_descriptor(void);
/* In the front: waits for the job to end, says why if it failed, and returns its status. */
int hw_keeper_wait(const struct hw_plan *plan);
