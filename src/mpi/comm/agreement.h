/* How processes that make a communicator together find each other, and hear of each other's errors.
 *
 * Where no parent holds them all, they come to a meeting: an id that each computes alike from the
 * user's tag and from the kind of call, so that different calls may use one tag at once. */
#pragma once

#include "mpi/comm/comm.h"

#pragma GCC visibility push(hidden)

enum meeting_kind { MEETING_OF_GROUP = 1, MEETING_OF_SIDE, MEETING_OF_LEADERS };

/* These tell apart the teams whose ids come from one id. */
enum { SALT_FIRST_SIDE = 1, SALT_SECOND_SIDE, SALT_BRIDGE, SALT_CONTACTS };

/* The meeting for a user's stringtag. */
HW_MUST_USE int meeting_named(const void *on, const char *name, enum meeting_kind kind,
                              struct hw_group *members, uint64_t *meeting);

/* Collective over the members, who get a new team. Others get NULL. */
struct hw_team *group_meet(struct hw_group *members, uint64_t meeting);
/* The same for this process and one other. */
struct hw_team *pair_meet(int other, uint64_t meeting);

/* An order of processes that all of them agree on. */
bool peer_comes_before(int peer, int other);

/* Collective. The root comes with MPI_SUCCESS, or with an error that it has raised. The others then
 * raise one of the same class, and say "rank ROOT" and the `failure`. */
HW_MUST_USE int share_roots_error(const void *on, struct hw_team *team, int root, int roots_error,
                                  const char *failure);

#pragma GCC visibility pop
