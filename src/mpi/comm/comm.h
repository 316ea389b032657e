/* Communicators.
 *
 * A communicator is one team, or two if it is an intercommunicator. Either way, `team` carries its
 * messages: team->rank is this process's rank, and destinations and sources are below team->size.
 * An operation that outlives its call keeps the communicator with comm_hold. */
#pragma once

#include "core/team.h"
#include "mpi/info.h"

#pragma GCC visibility push(hidden)

/* Something that another part of the face keeps with a communicator or a session. */
struct annex {
    void (*release)(struct annex *annex); /* called as the user frees the owner; may wait */
};

struct comm {
    struct object object;
    struct hw_team *team;      /* of an intercommunicator: the bridge to the remote group */
    struct hw_team *local;     /* this process's own group; `team`, unless an intercommunicator */
    bool is_first_side;        /* true in just one of an intercommunicator's two groups */
    struct topology *topology; /* or NULL; see topology.h */
    struct session *session;   /* NULL if it descends from MPI_COMM_WORLD or MPI_COMM_SELF */
    struct annex *send_buffer; /* or NULL; from MPI_Comm_attach_buffer */
    struct info hints;
};

struct session {
    struct object object;
    struct annex *send_buffer; /* or NULL; from MPI_Session_attach_buffer */
    struct info hints;
};

/* MPI_TAG_UB. Every int that is not negative is a tag. */
enum { LARGEST_TAG = 0x7fffffff };

#define NEED_COMM(handle) ((struct comm *)NEED(NULL, KIND_COMM, handle))

HW_INLINE bool comm_is_inter(const struct comm *comm) {
    return comm->team != comm->local;
}

#define REQUIRE_INTRA(comm) \
    REQUIRE(comm, !comm_is_inter(comm), MPI_ERR_COMM, "this call takes no intercommunicator")
#define REQUIRE_INTER(comm) \
    REQUIRE(comm, comm_is_inter(comm), MPI_ERR_COMM, "this call needs an intercommunicator")

HW_INLINE MPI_Comm comm_handle(const struct comm *comm) {
    return comm ? HANDLE_OF(MPI_Comm, comm->object.id) : MPI_COMM_NULL;
}

/* Takes over the teams, which are the same one for an intracommunicator. The error handler and the
 * session come from `parent`, if there is one. */
struct comm *comm_create(const struct comm *parent, struct hw_team *team, struct hw_team *local);

void comm_destroy(struct comm *comm);

HW_INLINE void comm_hold(struct comm *comm) {
    object_hold(&comm->object);
}

/* Not with a lane held, since it may destroy the teams. */
HW_INLINE void comm_release(struct comm *comm) {
    if (HW_UNLIKELY(object_drop(&comm->object)))
        comm_destroy(comm);
}

#pragma GCC visibility pop
