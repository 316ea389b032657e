/* Communicators.
 *
 * A communicator is one team, or two if it is an intercommunicator. Either way, `team` carries its
 * messages: team->rank is this process's rank, and destinations and sources are below team->size.
 * An operation that outlives its call keeps the communicator with comm_hold.
 *
 *   comm.c      their life                   world.c       the predefined ones
 *   create.c    dup, split and create        inter.c       making and merging intercommunicators
 *   hints.c     their info                   hardware.c    splits along the hardware
 *   group.h     groups                       session.c     sessions and process sets
 *   topology.h  grids and graphs             agreement.h   how makers of one find each other */
#pragma once

#include "core/team.h"
#include "mpi/environment/memory_kinds.h"
#include "mpi/object/info.h"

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
    struct hw_list sibling; /* among the communicators that the user holds of its session */
    /* Twins of `team` and `local` for nonblocking collectives; NULL before the first. */
    struct hw_team *nonblocking_team, *nonblocking_local;
};

struct session {
    struct object object;
    struct annex *send_buffer; /* or NULL; from MPI_Session_attach_buffer */
    struct info hints;
    struct hw_list comms;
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

/* Takes over the team, and gives NULL for none. The error handler and the session are those of
 * `parent`. */
struct comm *comm_create(const struct comm *parent, struct hw_team *team);
/* Local. Both sides give the same new team id. */
struct comm *comm_create_inter(const struct comm *parent, uint64_t id, struct hw_group *local,
                               struct hw_group *remote);
/* Collective over an intracommunicator, but without communication. NULL for those outside the
 * group. Groups that are made together differ in `color`. */
struct comm *comm_create_subset(struct comm *parent, struct hw_group *members, uint64_t color);

/* Collective: a new team of all who take part, with an intercommunicator's first side first. */
struct hw_team *comm_join_sides(struct comm *comm);
/* Takes over a part of such a team, or NULL, and makes a communicator of the parent's kind. */
struct comm *comm_create_part(struct comm *parent, struct hw_team *part);

/* A parent for communicators that have none. Errors in the call that makes them are raised on it.
 * Release it with object_destroy. */
HW_MUST_USE int comm_stand_in(struct comm *parent, MPI_Errhandler errhandler);

/* Keeps the hints that the standard defines for communicators. */
void comm_set_hints(struct comm *comm, const struct info *hints);
/* Ends what the user has not freed of a session, or with NULL of the world model. */
void comm_end_all(struct session *session);
/* Whether the test holds for any other communicator that the user has of the same session. It runs
 * under a lock. */
bool comm_any_other(const struct comm *comm,
                    bool (*test)(const struct comm *other, const struct comm *comm));
void annex_release(struct annex **annex);

/* The parts of MPI_Init and MPI_Finalize that concern the predefined communicators. */
void world_create(void);
HW_MUST_USE int world_delete_attributes(void);
void world_end_all(void);
void world_destroy(void);

/* These take NULL. */
struct session *session_hold(struct session *session);
void session_release(struct session *session);

void comm_destroy(struct comm *comm);
/* The same, but leaves the struct itself. */
void comm_destroy_parts(struct comm *comm);

HW_INLINE void comm_hold(struct comm *comm) {
    object_hold(&comm->object);
}

/* Not with a lane held, since it may destroy the teams. */
HW_INLINE void comm_release(struct comm *comm) {
    if (HW_UNLIKELY(object_drop(&comm->object)))
        comm_destroy(comm);
}

#pragma GCC visibility pop
