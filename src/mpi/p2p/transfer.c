#include "mpi/p2p/transfer.h"

int envelope_check(struct comm *comm, enum direction direction, int rank, int tag) {
    REQUIRE(comm, rank_is_valid(comm, direction, rank) || rank == MPI_PROC_NULL, MPI_ERR_RANK,
            "the %s is rank %d, but the %s has ranks 0 to %d",
            direction == SENDING ? "destination" : "source", rank,
            comm_is_inter(comm) ? "remote group" : "communicator", comm->team->size - 1);
    REQUIRE(comm, tag_is_valid(direction, tag), MPI_ERR_TAG, "the tag is %d%s", tag,
            tag == MPI_ANY_TAG ? ", MPI_ANY_TAG, which only a receive may use"
                               : ", which is negative");
    return MPI_SUCCESS;
}

int transfer_check_buffer(struct transfer *transfer, struct comm *comm, const void *base,
                          MPI_Count count, MPI_Datatype datatype) {
    struct datatype *type;
    TRY(datatype_buffer(comm, base, count, datatype, &transfer->buffer, &type));
    /* Programs do receive any bytes into plain arrays of a wider type, and other MPIs let them. */
    bool is_checked = transfer->buffer.layout && type->basic && type->basic->elements == 1;
    transfer->element_size = is_checked ? type->basic->size : 0;
    return MPI_SUCCESS;
}

int transfer_check(struct transfer *transfer, struct comm *comm, enum direction direction,
                   const void *base, MPI_Count count, MPI_Datatype datatype, int rank, int tag) {
    transfer->rank = rank;
    transfer->tag = tag;
    size_t size;
    if (count == (int)count &&
        transfer_is_plain(comm, direction, base, (int)count, datatype, rank, tag, &size)) {
        hw_buffer_assign(&transfer->buffer, &(struct hw_buffer){(char *)base, size, NULL});
        transfer->element_size = 0;
        return MPI_SUCCESS;
    }
    TRY(envelope_check(comm, direction, rank, tag));
    /* Programs pass NULL for the buffers at the edges of a grid. */
    if (rank == MPI_PROC_NULL && count > 0)
        count = 0;
    return transfer_check_buffer(transfer, comm, base, count, datatype);
}

struct request *transfer_request(const struct request_class *class, struct comm *comm,
                                 const struct transfer *transfer, MPI_Request *handle) {
    struct request *request = request_create(class, comm, handle);
    hw_buffer_assign(&request->transfer.buffer, &transfer->buffer);
    request->transfer.rank = transfer->rank;
    request->transfer.tag = transfer->tag;
    request->transfer.element_size = transfer->element_size;
    transfer_hold(transfer);
    return request;
}

void transfer_release(struct request *request) {
    transfer_let_go(&request->transfer);
}

int transfer_init(const struct request_class *class, enum direction direction, const void *base,
                  MPI_Count count, MPI_Datatype datatype, int rank, int tag, MPI_Comm handle,
                  MPI_Request *request) {
    struct comm *comm = NEED_COMM(handle);
    struct transfer transfer;
    TRY(transfer_check(&transfer, comm, direction, base, count, datatype, rank, tag));
    REQUIRE_POINTER(comm, request);
    transfer_request(class, comm, &transfer, request);
    return MPI_SUCCESS;
}
