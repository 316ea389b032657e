/* The algorithms that only many ranks choose, with far more ranks than cores. Ranks: 64 */
#include "collectives.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    try_collectives(MPI_COMM_WORLD, 0, 60, 10);

    /* Odd sizes, for the trees that are not full. */
    int rank = rank_in(MPI_COMM_WORLD);
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 35 ? 0 : rank < 54 ? 1 : rank < 63 ? 2 : 3, -rank, &part);
    try_collectives(part, 0, 60, rank < 54 ? 11 : 17);
    MPI_Comm_free(&part);
    return MPI_Finalize();
}
