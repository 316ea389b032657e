/* A peer is a small index that stands for a process. The ranks of this job come first, each under
 * its own rank, and processes of other jobs are added as they become known. */
#pragma once

#include "base/compiler.h"

/* What a process is called everywhere. */
struct hw_peer_name {
    uint64_t job;
    int64_t rank;
};

/* Drawn at random for each job. */
extern uint64_t hw_job_id;

/* Adds the process if it is new. */
int hw_peer_named(struct hw_peer_name name);
struct hw_peer_name hw_peer_name(int peer);

/* The peer's rank within this node, or -1 if it shares no memory with this process. */
int hw_peer_local_rank(int peer);
