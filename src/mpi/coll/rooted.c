/* Broadcast, gather and scatter. */
#include "mpi/coll/words.h"

HW_INLINE int broadcast(const struct form *form, MPI_Comm handle, const struct side *data,
                        int root) {
    struct comm *comm = NEED_COMM(handle);
    if (try_broadcast(form, comm, data, root))
        return MPI_SUCCESS;
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_BROADCAST);
    struct role role;
    TRY(take_root(comm, root, &call, &role));
    if (role.is_root || role.is_leaf)
        TRY(take_buffer(comm, data, &call.receive));
    return submit(form, comm, &call);
}

/* The root has `many` parts, and each leaf has `one`. */
HW_INLINE int take_rooted(struct comm *comm, int root, struct hw_coll_call *call, struct side *one,
                          struct hw_parts *single, struct side *many, struct hw_parts *parts) {
    struct role role;
    TRY(take_root(comm, root, call, &role));
    call->is_uneven = many->shape != EVEN;
    call->is_in_place = role.is_root && is_in_place(comm, one->base);
    if (role.is_leaf && !call->is_in_place)
        TRY(take_buffer(comm, one, single));
    if (role.is_root)
        TRY(take_parts(comm, many, comm->team->size, parts));
    if (role.is_root && role.is_leaf)
        TRY(require_apart(comm, single->buffer, hw_part(parts, root)));
    return MPI_SUCCESS;
}

HW_INLINE int gather(const struct form *form, MPI_Comm handle, struct side *send,
                     struct side *receive, int root) {
    struct comm *comm = NEED_COMM(handle);
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_GATHER);
    TRY(take_rooted(comm, root, &call, send, &call.send, receive, &call.receive));
    return submit(form, comm, &call);
}

HW_INLINE int scatter(const struct form *form, MPI_Comm handle, struct side *send,
                      struct side *receive, int root) {
    struct comm *comm = NEED_COMM(handle);
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_SCATTER);
    TRY(take_rooted(comm, root, &call, receive, &call.receive, send, &call.send));
    return submit(form, comm, &call);
}

THREE_FORMS(PMPI_Bcast_c, PMPI_Ibcast_c, PMPI_Bcast_init_c,
            (void *buffer, MPI_Count count, MPI_Datatype datatype, int root),
            broadcast(&form, comm, SIDE(buffer, count, datatype), root))

THREE_FORMS(PMPI_Gather_c, PMPI_Igather_c, PMPI_Gather_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root),
            gather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                   SIDE(recvbuf, recvcount, recvtype), root))

THREE_FORMS(PMPI_Gatherv, PMPI_Igatherv, PMPI_Gatherv_init,
            (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root),
            gather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                   SIDE_V(recvbuf, recvcounts, displs, recvtype), root))

THREE_FORMS(PMPI_Gatherv_c, PMPI_Igatherv_c, PMPI_Gatherv_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
             int root),
            gather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                   SIDE_V(recvbuf, recvcounts, displs, recvtype), root))

THREE_FORMS(PMPI_Scatter_c, PMPI_Iscatter_c, PMPI_Scatter_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root),
            scatter(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                    SIDE(recvbuf, recvcount, recvtype), root))

THREE_FORMS(PMPI_Scatterv, PMPI_Iscatterv, PMPI_Scatterv_init,
            (const void *sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype,
             void *recvbuf, int recvcount, MPI_Datatype recvtype, int root),
            scatter(&form, comm, SIDE_V(sendbuf, sendcounts, displs, sendtype),
                    SIDE(recvbuf, recvcount, recvtype), root))

THREE_FORMS(PMPI_Scatterv_c, PMPI_Iscatterv_c, PMPI_Scatterv_init_c,
            (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
             MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
             int root),
            scatter(&form, comm, SIDE_V(sendbuf, sendcounts, displs, sendtype),
                    SIDE(recvbuf, recvcount, recvtype), root))
