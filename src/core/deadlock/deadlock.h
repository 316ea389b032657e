/* Finds a deadlock that is certain, and ends the job. tests/models/snapshot.pml checks the idea.
 *
 *   look       a waiter tests its condition and polls every lane, and finds nothing
 *   round      a number that a node's first rank raises. A rank answers it with a view of itself,
 *              once each of its threads has made a look that began in that round
 *   snapshot   the sum of all ranks' answers to one round on each node
 *
 * A snapshot begins after the last has ended. If two are equal, with nothing in flight, then nobody
 * has moved in between, and yet everybody has seen all that the others ever did. So nobody will.
 * A rank that computes, polls or is stopped does not answer, and the snapshot just stays open.
 *
 * sleepers.c answers for a rank, threads.c accounts for its other threads, and snapshot.c asks. */
#pragma once

#include "base/clock.h"
#include "core/deadlock/notice.h"

/* A shorter wait costs nothing here. */
enum { HW_LONG_WAIT = 20 * HW_MILLISECOND };

/* Before any packet can arrive. */
void hw_deadlock_start(void);

/* Sleeps like hw_port_sleep, for a long wait that has just made a look. */
bool hw_deadlock_sleep(struct hw_waiter *waiter, uint64_t nanoseconds);

/* Counts work in (1) or out (-1) that may end a wait with no call from any rank. */
void hw_deadlock_excuse(int change);

/* The rest is private to this folder. */

/* On a node's first rank, from a program thread in a long wait, one at a time. */
void hw_snapshot_advance(uint64_t waiting_since);
/* What the snapshots' own packets add to hw_ofi_traffic. */
void hw_snapshot_traffic(uint32_t *sent, uint32_t *taken);

bool hw_process_is_traced(void);
/* Whether only these sleepers can ever call Hawser. Mixes the other threads' state into `hash`. */
bool hw_other_threads_are_parked(const pid_t *sleepers, int count, uint64_t *hash);
