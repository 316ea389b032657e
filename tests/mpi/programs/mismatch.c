/* Two ranks disagree in the way that argv[1] names, after argv[2] correct calls. */
#include "mpi/job.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int rank = rank_in(comm);
    for (int i = atoi(argv[2]); i > 0; i--)
        MPI_Barrier(comm);

    int values[4] = {0};
    if (same_text(argv[1], "kind") && rank == 0)
        MPI_Barrier(comm);
    else if (same_text(argv[1], "kind"))
        MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, comm);
    if (same_text(argv[1], "size"))
        MPI_Allreduce(MPI_IN_PLACE, values, 1 + rank, MPI_INT, MPI_SUM, comm);
    if (same_text(argv[1], "no_root"))
        MPI_Bcast(values, 1, MPI_INT, !rank, comm);
    if (strstr(argv[1], "two_roots"))
        MPI_Bcast(values, 1, MPI_INT, rank, comm);
    if (same_text(argv[1], "two_roots_then_correct")) {
        values[0] = 7;
        MPI_Bcast(values, 1, MPI_INT, 0, comm);
        CHECK_EQUAL(values[0], 7);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
