/* Barrier, allgather and alltoall. */
#include "mpi/coll/words.h"

HW_INLINE int barrier(const struct form *form, MPI_Comm handle) {
    struct comm *comm = NEED_COMM(handle);
    if (form->kind == BLOCKING && HW_LIKELY(!comm_is_inter(comm)) &&
        !hw_event_is_wanted(HW_EVENT_COLLECTIVE)) {
        hw_coll_barrier(comm->team);
        return MPI_SUCCESS;
    }
    if (form->kind == NONBLOCKING && try_barrier(form, comm))
        return MPI_SUCCESS;
    return submit(form, comm, &(struct hw_coll_call){.kind = HW_COLL_BARRIER});
}

int PMPI_Barrier(MPI_Comm comm) {
    return barrier(&(struct form){.kind = BLOCKING}, comm);
}

int PMPI_Ibarrier(MPI_Comm comm, MPI_Request *request) {
    return barrier(&(struct form){.kind = NONBLOCKING, .request = request}, comm);
}

int PMPI_Barrier_init(MPI_Comm comm, MPI_Info info, MPI_Request *request) {
    return barrier(&(struct form){.kind = PERSISTENT, .info = info, .request = request}, comm);
}

HW_INLINE int allgather(const struct form *form, MPI_Comm handle, struct side *send,
                        struct side *receive) {
    struct comm *comm = NEED_COMM(handle);
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_ALLGATHER);
    call.is_uneven = receive->shape != EVEN;
    call.is_in_place = is_in_place(comm, send->base);
    if (!call.is_in_place)
        TRY(take_buffer(comm, send, &call.send));
    TRY(take_parts(comm, receive, comm->team->size, &call.receive));
    if (!comm_is_inter(comm))
        TRY(require_apart(comm, call.send.buffer, hw_part(&call.receive, comm->team->rank)));
    return submit(form, comm, &call);
}

HW_INLINE int alltoall(const struct form *form, MPI_Comm handle, struct side *send,
                       struct side *receive) {
    struct comm *comm = NEED_COMM(handle);
    if (try_alltoall(form, comm, send, receive))
        return MPI_SUCCESS;
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_ALLTOALL);
    call.is_uneven = receive->shape != EVEN;
    call.is_in_place = is_in_place(comm, send->base);
    if (!call.is_in_place)
        TRY(take_parts(comm, send, comm->team->size, &call.send));
    TRY(take_parts(comm, receive, comm->team->size, &call.receive));
    if (HW_UNLIKELY(send->base == receive->base) && !comm_is_inter(comm))
        TRY(require_apart(comm, hw_part(&call.send, comm->team->rank),
                          hw_part(&call.receive, comm->team->rank)));
    return submit(form, comm, &call);
}

THREE_FORMS(PMPI_Allgather_c, PMPI_Iallgather_c, PMPI_Allgather_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype),
            allgather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                      SIDE(recvbuf, recvcount, recvtype)))

THREE_FORMS(PMPI_Allgatherv, PMPI_Iallgatherv, PMPI_Allgatherv_init,
            (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype),
            allgather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                      SIDE_V(recvbuf, recvcounts, displs, recvtype)))

THREE_FORMS(PMPI_Allgatherv_c, PMPI_Iallgatherv_c, PMPI_Allgatherv_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype),
            allgather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                      SIDE_V(recvbuf, recvcounts, displs, recvtype)))

THREE_FORMS(PMPI_Alltoall_c, PMPI_Ialltoall_c, PMPI_Alltoall_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype),
            alltoall(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                     SIDE(recvbuf, recvcount, recvtype)))

THREE_FORMS(PMPI_Alltoallv, PMPI_Ialltoallv, PMPI_Alltoallv_init,
            (const void *sendbuf, const int sendcounts[], const int sdispls[],
             MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
             MPI_Datatype recvtype),
            alltoall(&form, comm, SIDE_V(sendbuf, sendcounts, sdispls, sendtype),
                     SIDE_V(recvbuf, recvcounts, rdispls, recvtype)))

THREE_FORMS(PMPI_Alltoallv_c, PMPI_Ialltoallv_c, PMPI_Alltoallv_init_c,
            (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], MPI_Datatype recvtype),
            alltoall(&form, comm, SIDE_V(sendbuf, sendcounts, sdispls, sendtype),
                     SIDE_V(recvbuf, recvcounts, rdispls, recvtype)))

THREE_FORMS(PMPI_Alltoallw, PMPI_Ialltoallw, PMPI_Alltoallw_init,
            (const void *sendbuf, const int sendcounts[], const int sdispls[],
             const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
             const int rdispls[], const MPI_Datatype recvtypes[]),
            alltoall(&form, comm, SIDE_W(sendbuf, sendcounts, sdispls, sendtypes),
                     SIDE_W(recvbuf, recvcounts, rdispls, recvtypes)))

THREE_FORMS(PMPI_Alltoallw_c, PMPI_Ialltoallw_c, PMPI_Alltoallw_init_c,
            (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], const MPI_Datatype recvtypes[]),
            alltoall(&form, comm, SIDE_W(sendbuf, sendcounts, sdispls, sendtypes),
                     SIDE_W(recvbuf, recvcounts, rdispls, recvtypes)))
