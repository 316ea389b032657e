/* An MPI group is a handle on one of the core's groups. */
#pragma once

#include "mpi/comm/comm.h"

#pragma GCC visibility push(hidden)

struct group {
    struct hw_group *members;
    struct session *session; /* that it descends from, or NULL */
};

#define NEED_GROUP(on, handle) ((struct group *)NEED(on, KIND_GROUP, handle))

/* Hands a reference to `members` over to the user. */
MPI_Group group_hand_over(struct hw_group *members, struct session *session);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(struct hw_group *a, struct hw_group *b);

/* A new reference to the members of `first`, followed by those of `second` that are not among
 * them. */
struct hw_group *group_unite(struct hw_group *first, struct hw_group *second);
/* A new reference to those of `members` that are, or are not, in `other`. */
struct hw_group *group_filter(struct hw_group *members, struct hw_group *other, bool inside);

/* A new reference, or NULL if there is no such set. */
struct hw_group *process_set_named(const char *name);

#pragma GCC visibility pop
