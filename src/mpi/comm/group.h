/* An MPI group is a handle on one of the core's groups. */
#pragma once

#include "core/group.h"
#include "mpi/face.h"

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

#pragma GCC visibility pop
