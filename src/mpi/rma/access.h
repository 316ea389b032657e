/* What all communication calls on a window share: finding the target's bytes, and requests. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/rma/window.h"

#pragma GCC visibility push(hidden)

/* The arguments that name memory in a window. */
struct remote {
    int rank;
    MPI_Aint displacement;
    MPI_Count count;
    MPI_Datatype datatype;
};

/* An operation between access_begin and access_end. */
struct access {
    struct hw_target *target; /* NULL if nothing is to be moved */
    size_t offset;
    const struct hw_layout *layout;
    struct hw_access counting;

    struct hw_target piece;
    bool is_scattered;
};

/* Checks the rank, the epoch and the range of the first `size` bytes of `remote`, whose datatype is
 * `type`. If `request` is set, it gets the operation's. */
HW_MUST_USE int access_begin(struct access *access, struct window *window,
                             const struct remote *remote, const struct datatype *type, size_t size,
                             MPI_Request *request);

HW_INLINE void access_end(const struct access *access, struct window *window) {
    /* It went in packets, which the next access to a mapped piece would overtake. */
    if (HW_UNLIKELY(access->is_scattered))
        hw_access_fence(window->lane, &window->remote);
}

/* For the fast paths: the target, if it is open, and the displacement in bytes. Any doubt gives
 * NULL, and is for access_begin to settle. */
HW_INLINE struct hw_target *access_quickly(const struct window *window, int rank,
                                           MPI_Aint displacement, size_t *offset) {
    if (HW_UNLIKELY(!window) || HW_UNLIKELY((unsigned)rank >= (unsigned)window->static_size))
        return NULL;
    struct member *member = &window->members[rank];
    MPI_Aint bytes;
    if (HW_UNLIKELY(!member_is_open(window, member)) ||
        HW_UNLIKELY(__builtin_mul_overflow(displacement, member->unit, &bytes)))
        return NULL;
    *offset = (size_t)bytes;
    return &member->data;
}

#pragma GCC visibility pop
