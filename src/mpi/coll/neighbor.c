/* Collectives between the neighbours of a topology. */
#include "mpi/coll/parts.h"
#include "mpi/comm/topology.h"

static int exchange(const struct form *form, MPI_Comm handle, struct side *send,
                    bool sends_one_buffer, struct side *receive) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *topology = comm->topology;
    REQUIRE(comm, topology, MPI_ERR_TOPOLOGY, "the communicator has no topology");
    struct hw_neighbors neighbors = {.sources = topology->in.ranks,
                                     .source_count = topology->in.count,
                                     .targets = topology->out.ranks,
                                     .target_count = topology->out.count,
                                     .is_grid = topology->kind == MPI_CART};
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_NEIGHBORS);
    call.is_uneven = receive->shape != EVEN;
    call.neighbors = &neighbors;
    TRY(take_parts(comm, send, neighbors.target_count, &call.send));
    TRY(take_parts(comm, receive, neighbors.source_count, &call.receive));
    if (sends_one_buffer)
        call.send.stride = 0;
    return submit(form, comm, &call);
}

static int allgather(const struct form *form, MPI_Comm handle, struct side *send,
                     struct side *receive) {
    return exchange(form, handle, send, true, receive);
}

static int alltoall(const struct form *form, MPI_Comm handle, struct side *send,
                    struct side *receive) {
    return exchange(form, handle, send, false, receive);
}

THREE_FORMS(PMPI_Neighbor_allgather_c, PMPI_Ineighbor_allgather_c, PMPI_Neighbor_allgather_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype),
            allgather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                      SIDE(recvbuf, recvcount, recvtype)))

THREE_FORMS(PMPI_Neighbor_allgatherv, PMPI_Ineighbor_allgatherv, PMPI_Neighbor_allgatherv_init,
            (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype),
            allgather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                      SIDE_V(recvbuf, recvcounts, displs, recvtype)))

THREE_FORMS(PMPI_Neighbor_allgatherv_c, PMPI_Ineighbor_allgatherv_c,
            PMPI_Neighbor_allgatherv_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype),
            allgather(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                      SIDE_V(recvbuf, recvcounts, displs, recvtype)))

THREE_FORMS(PMPI_Neighbor_alltoall_c, PMPI_Ineighbor_alltoall_c, PMPI_Neighbor_alltoall_init_c,
            (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype),
            alltoall(&form, comm, SIDE(sendbuf, sendcount, sendtype),
                     SIDE(recvbuf, recvcount, recvtype)))

THREE_FORMS(PMPI_Neighbor_alltoallv, PMPI_Ineighbor_alltoallv, PMPI_Neighbor_alltoallv_init,
            (const void *sendbuf, const int sendcounts[], const int sdispls[],
             MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
             MPI_Datatype recvtype),
            alltoall(&form, comm, SIDE_V(sendbuf, sendcounts, sdispls, sendtype),
                     SIDE_V(recvbuf, recvcounts, rdispls, recvtype)))

THREE_FORMS(PMPI_Neighbor_alltoallv_c, PMPI_Ineighbor_alltoallv_c, PMPI_Neighbor_alltoallv_init_c,
            (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], MPI_Datatype recvtype),
            alltoall(&form, comm, SIDE_V(sendbuf, sendcounts, sdispls, sendtype),
                     SIDE_V(recvbuf, recvcounts, rdispls, recvtype)))

THREE_FORMS(PMPI_Neighbor_alltoallw, PMPI_Ineighbor_alltoallw, PMPI_Neighbor_alltoallw_init,
            (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
             const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
             const MPI_Aint rdispls[], const MPI_Datatype recvtypes[]),
            alltoall(&form, comm, SIDE_W(sendbuf, sendcounts, sdispls, sendtypes),
                     SIDE_W(recvbuf, recvcounts, rdispls, recvtypes)))

THREE_FORMS(PMPI_Neighbor_alltoallw_c, PMPI_Ineighbor_alltoallw_c, PMPI_Neighbor_alltoallw_init_c,
            (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], const MPI_Datatype recvtypes[]),
            alltoall(&form, comm, SIDE_W(sendbuf, sendcounts, sdispls, sendtypes),
                     SIDE_W(recvbuf, recvcounts, rdispls, recvtypes)))
