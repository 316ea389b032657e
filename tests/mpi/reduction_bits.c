/* A sum of floats has the same bits whoever asks, however long the vector is, in whichever form,
 * and on slots or not. Ranks: 3 6 7 */
#include "job.h"
#include "support/random.h"

enum { PERIOD = 61, LONGEST = 1000 * PERIOD };

static float addends[LONGEST], sums[LONGEST];

static void check_sums(const float *wanted, int first, int count) {
    for (int i = 0; i < count; i++)
        CHECK(sums[i] == wanted[(first + i) % PERIOD]);
    memset(sums, 0, sizeof sums);
}

static void compare_ways(MPI_Comm comm, const float *total, const float *prefix, int count) {
    int rank = rank_in(comm);
    int size = size_of(comm);
    MPI_Request request;
    MPI_Iallreduce(addends, sums, count, MPI_FLOAT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_sums(total, 0, count);
    for (int root = 0; root < size; root++) {
        MPI_Reduce(addends, sums, count, MPI_FLOAT, MPI_SUM, root, comm);
        check_sums(total, 0, rank == root ? count : 0);
    }
    MPI_Reduce_scatter_block(addends, sums, count / size, MPI_FLOAT, MPI_SUM, comm);
    check_sums(total, rank * (count / size), count / size);
    MPI_Scan(addends, sums, count, MPI_FLOAT, MPI_SUM, comm);
    check_sums(prefix, 0, count);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    uint64_t state = (uint64_t)rank_in(MPI_COMM_WORLD);
    for (int i = 0; i < LONGEST; i++)
        addends[i] = i < PERIOD ? (float)random_below(&state, 1 << 24) / 7 : addends[i % PERIOD];

    /* A team's first calls go by messages, and its later ones on slots. */
    float total[PERIOD];
    float prefix[PERIOD];
    MPI_Allreduce(addends, total, PERIOD, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Scan(addends, prefix, PERIOD, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    compare_ways(MPI_COMM_WORLD, total, prefix, LONGEST);
    for (int count = PERIOD; count <= LONGEST; count *= 10)
        compare_ways(MPI_COMM_WORLD, total, prefix, count);

    /* The data is such that the order does matter. */
    float all[MOST_RANKS][PERIOD];
    MPI_Allgather(addends, PERIOD, MPI_FLOAT, all, PERIOD, MPI_FLOAT, MPI_COMM_WORLD);
    int differences = 0;
    for (int i = 0; i < PERIOD; i++) {
        float forward = 0;
        float backward = 0;
        for (int rank = 0, size = size_of(MPI_COMM_WORLD); rank < size; rank++) {
            forward += all[rank][i];
            backward += all[size - 1 - rank][i];
        }
        differences += forward != backward;
    }
    CHECK(differences > 0);
    return MPI_Finalize();
}
