/* What the sends and receives share. A transfer is the checked arguments of one of them.
 *
 * The busiest calls first ask transfer_is_plain, inline. Whatever it turns down, errors included,
 * goes to a function that starts again with transfer_check. */
#pragma once

#include "core/wait.h"
#include "data/layout.h"
#include "mpi/datatype/datatype.h"
#include "mpi/p2p/request.h"

#pragma GCC visibility push(hidden)

enum direction { SENDING, RECEIVING };

HW_INLINE bool rank_is_valid(const struct comm *comm, enum direction direction, int rank) {
    return HW_LIKELY((unsigned)rank < (unsigned)comm->team->size) ||
           (direction == RECEIVING && rank == MPI_ANY_SOURCE);
}

HW_INLINE bool tag_is_valid(enum direction direction, int tag) {
    return HW_LIKELY(tag >= 0) || (direction == RECEIVING && tag == MPI_ANY_TAG);
}

/* A valid rank or tag as the core takes it. */
HW_INLINE int core_pattern(int rank_or_tag) {
    return rank_or_tag < 0 ? HW_ANY : rank_or_tag;
}

/* Whether the arguments are valid, and stand for the `size` bytes at `base` and a real peer. */
HW_INLINE bool transfer_is_plain(const struct comm *comm, enum direction direction,
                                 const void *base, int count, MPI_Datatype datatype, int rank,
                                 int tag, size_t *size) {
    const struct datatype *type = FIND_EARLY(KIND_DATATYPE, datatype);
    if (HW_UNLIKELY(!comm) || HW_UNLIKELY(!datatype_is_plain_buffer(type, base, count)))
        return false;
    *size = (size_t)count * type->size;
    return HW_LIKELY(rank_is_valid(comm, direction, rank)) &&
           HW_LIKELY(tag_is_valid(direction, tag));
}

HW_INLINE struct transfer transfer_of(struct hw_buffer buffer, int rank, int tag) {
    return (struct transfer){{buffer.base, buffer.size, buffer.layout}, .rank = rank, .tag = tag};
}

/* These accept MPI_PROC_NULL. The buffer borrows its layout. */
HW_MUST_USE int envelope_check(struct comm *comm, enum direction direction, int rank, int tag);
HW_MUST_USE int transfer_check_buffer(struct transfer *transfer, struct comm *comm,
                                      const void *base, MPI_Count count, MPI_Datatype datatype);
HW_MUST_USE int transfer_check(struct transfer *transfer, struct comm *comm,
                               enum direction direction, const void *base, MPI_Count count,
                               MPI_Datatype datatype, int rank, int tag);

/* Keeps the layout for a transfer that waits, since the program may free its datatype meanwhile. */
HW_INLINE void transfer_hold(const struct transfer *transfer) {
    if (transfer->buffer.layout)
        hw_layout_hold(transfer->buffer.layout);
}

HW_INLINE void transfer_let_go(const struct transfer *transfer) {
    if (transfer->buffer.layout)
        hw_layout_release(transfer->buffer.layout);
}

/* A request that keeps the transfer, and holds its layout until transfer_release. */
struct request *transfer_request(const struct request_class *class, struct comm *comm,
                                 const struct transfer *transfer, MPI_Request *handle);
void transfer_release(struct request *request);
/* The whole of a call such as MPI_Send_init. */
HW_MUST_USE int transfer_init(const struct request_class *class, enum direction direction,
                              const void *base, MPI_Count count, MPI_Datatype datatype, int rank,
                              int tag, MPI_Comm handle, MPI_Request *request);

/* True if nothing is left to do, as for a small message or MPI_PROC_NULL. */
HW_INLINE bool transfer_send_now(struct hw_team *team, const struct transfer *transfer) {
    return transfer->rank == MPI_PROC_NULL ||
           (!transfer->buffer.layout &&
            hw_send_now(team, HW_CHANNEL_PROGRAM, transfer->rank, transfer->tag,
                        transfer->buffer.base, transfer->buffer.size));
}

/* The same, for a send that would otherwise need a copy of its buffer. */
HW_INLINE bool transfer_send_uncopied(struct hw_team *team, const struct transfer *transfer) {
    return transfer_send_now(team, transfer) ||
           hw_send_eagerly(team, HW_CHANNEL_PROGRAM, transfer->rank, transfer->tag,
                           &transfer->buffer);
}

HW_INLINE void transfer_send(struct hw_send *send, struct hw_team *team,
                             const struct transfer *transfer, enum hw_send_mode mode) {
    hw_send_start(send, team, HW_CHANNEL_PROGRAM, transfer->rank, transfer->tag, &transfer->buffer,
                  mode);
}

/* From MPI_PROC_NULL, the receive is done at once. */
void transfer_receive(struct hw_receive *receive, struct hw_team *team,
                      const struct transfer *transfer);
/* Receives, waits, and raises any error. */
HW_MUST_USE int transfer_receive_wait(struct comm *comm, const struct transfer *transfer,
                                      MPI_Status *status);

/* Fills the status of a receive, and returns its error without raising it. */
int receive_result(const struct transfer *transfer, struct hw_status found, MPI_Status *status);

/* The same, and raises the error. */
HW_MUST_USE int receive_conclude(struct comm *comm, const struct transfer *transfer,
                                 struct hw_status found, MPI_Status *status);

/* For the class of a transfer_request that uses `receive`. */
int receive_report(struct request *request, MPI_Status *status);

/* A nonblocking receive that holds no layout. Nothing of it is set past `receive`. */
extern const struct request_class plain_receive_class;
/* One that was made by transfer_request. */
extern const struct request_class receive_class;
/* Those of MPI_Recv_init and MPI_Send_init. */
extern const struct request_class persistent_receive_class, persistent_send_class;

#pragma GCC visibility pop
