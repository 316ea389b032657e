/* Connections between jobs. */
#include "coll/coll.h"
#include "mpi/p2p/request.h"

/* No job is started by another. */
int PMPI_Comm_get_parent(MPI_Comm *parent) {
    REQUIRE_RUNNING();
    REQUIRE_POINTER(NULL, parent);
    *parent = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

int PMPI_Comm_disconnect(MPI_Comm *handle) {
    REQUIRE_POINTER(NULL, handle);
    struct comm *comm = NEED_COMM(*handle);
    if (!comm->object.predefined) {
        requests_finish_freed(comm);
        annex_release(&comm->send_buffer);
        struct hw_team *both = comm_join_sides(comm);
        hw_coll_barrier(both);
        hw_team_destroy(both);
    }
    return PMPI_Comm_free(handle);
}
