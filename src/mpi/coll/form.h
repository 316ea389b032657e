/* MPI's collectives. Each has one function that checks its arguments and describes it as a
 * hw_coll_call; `submit` then runs that in the form that the program asked for.
 *
 *   rooted.c     broadcast, gather and scatter       reduce.c      reductions and scans
 *   exchange.c   barrier, allgather and alltoall     neighbor.c    on a topology
 *   parts.h      buffers with a part for each rank   form.c        requests
 *   words.h      a short cut for two ranks */
#pragma once

#include "base/events.h"
#include "coll/coll.h"
#include "mpi/comm/comm.h"
#include "mpi/datatype/op.h"

#pragma GCC visibility push(hidden)

struct form {
    enum { BLOCKING, NONBLOCKING, PERSISTENT } kind;
    MPI_Info info;
    MPI_Request *request;
};

#define UNPACKED(...) __VA_ARGS__

/* Defines a collective's three functions. `call` may use `form`, `comm` and the parameters. */
#define THREE_FORMS(blocking, nonblocking, persistent, parameters, call)                      \
    int blocking(UNPACKED parameters, MPI_Comm comm) {                                        \
        const struct form form = {.kind = BLOCKING};                                          \
        return call;                                                                          \
    }                                                                                         \
    int nonblocking(UNPACKED parameters, MPI_Comm comm, MPI_Request *request) {               \
        const struct form form = {.kind = NONBLOCKING, .request = request};                   \
        return call;                                                                          \
    }                                                                                         \
    int persistent(UNPACKED parameters, MPI_Comm comm, MPI_Info info, MPI_Request *request) { \
        const struct form form = {.kind = PERSISTENT, .info = info, .request = request};      \
        return call;                                                                          \
    }

/* Makes a request, which copies or holds all that the call points to. */
HW_MUST_USE int submit_request(struct form form, struct comm *comm,
                               const struct hw_coll_call *call);
/* hw_coll_run, while a tool or the report listens. */
void run_observed(struct hw_team *team, const struct hw_coll_call *call);
HW_COLD int fault_code(const struct hw_coll_fault *fault);

HW_MUST_USE HW_INLINE int submit(const struct form *form, struct comm *comm,
                                 struct hw_coll_call *call) {
    if (HW_UNLIKELY(comm_is_inter(comm)))
        call->bridge = comm->team;
    if (form->kind != BLOCKING)
        return submit_request(*form, comm, call);
    struct hw_coll_fault fault;
    fault.happened = false;
    call->fault = &fault;
    if (hw_event_is_wanted(HW_EVENT_COLLECTIVE))
        run_observed(comm->local, call);
    else
        hw_coll_run(comm->local, call);
    call->fault = NULL;
    return HW_UNLIKELY(fault.happened) ? error_raise(comm, fault_code(&fault)) : MPI_SUCCESS;
}

/* What this rank does in a call that has a root. */
struct role {
    bool is_root;
    bool is_leaf; /* it has data for the root, or gets some: as the root of one group does too */
};

/* Checks the root, and gives it to the call. */
HW_MUST_USE HW_INLINE int take_root(struct comm *comm, int root, struct hw_coll_call *call,
                                    struct role *role) {
    if (HW_UNLIKELY(comm_is_inter(comm)) && (root == MPI_ROOT || root == MPI_PROC_NULL)) {
        call->root = root == MPI_ROOT ? HW_ROOT_HERE : HW_ROOT_BESIDE;
        *role = (struct role){.is_root = root == MPI_ROOT};
        return MPI_SUCCESS;
    }
    REQUIRE_BELOW(comm, root, comm->team->size, MPI_ERR_ROOT);
    call->root = root;
    *role = (struct role){!comm_is_inter(comm) && root == comm->team->rank, true};
    return MPI_SUCCESS;
}

/* On an intercommunicator MPI_IN_PLACE is no buffer, and the buffer's check says so. */
HW_INLINE bool is_in_place(const struct comm *comm, const void *base) {
    return base == MPI_IN_PLACE && !comm_is_inter(comm);
}

HW_MUST_USE HW_INLINE int require_apart(struct comm *comm, struct hw_buffer in,
                                        struct hw_buffer out) {
    REQUIRE(comm, in.base != out.base || in.layout != out.layout || !in.size || !out.size,
            MPI_ERR_BUFFER, "the send and receive buffers are both at %p; use MPI_IN_PLACE",
            (void *)in.base);
    return MPI_SUCCESS;
}

#pragma GCC visibility pop
