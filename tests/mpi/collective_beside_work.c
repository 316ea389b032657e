/* Beside a thread that never waits, crowded ranks get on and keep their CPU set. Ranks: 5 */
#include "job.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

static atomic_bool is_over;

static void *keep_busy(void *unused) {
    while (!is_over)
        continue;
    return unused;
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    int rank = rank_in(MPI_COMM_WORLD);
    int size = size_of(MPI_COMM_WORLD);
    cpu_set_t before;
    cpu_set_t after;
    CHECK(sched_getaffinity(0, sizeof before, &before) == 0);
    pthread_t thread;
    if (rank == 0)
        CHECK(pthread_create(&thread, NULL, keep_busy, NULL) == 0);

    double end = MPI_Wtime() + 0.05;
    for (int round = 0, sums[2] = {0}; !sums[1]; round++) {
        int mine[] = {round + rank, MPI_Wtime() > end};
        MPI_Allreduce(mine, sums, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        CHECK_EQUAL(sums[0], round * size + size * (size - 1) / 2);
    }

    is_over = true;
    if (rank == 0)
        pthread_join(thread, NULL);
    CHECK(sched_getaffinity(0, sizeof after, &after) == 0);
    CHECK(CPU_EQUAL(&before, &after));
    return MPI_Finalize();
}
