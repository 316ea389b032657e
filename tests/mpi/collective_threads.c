/* Threads run collectives on their own communicators, and push each other's along. Ranks: 3 */
#include "job.h"

#include <pthread.h>

enum { THREADS = 3, CALLS = 100, WORDS = 500 };

static void *work(void *argument) {
    MPI_Comm comm = *(MPI_Comm *)argument;
    int rank = rank_in(comm);
    int size = size_of(comm);
    for (int i = 0; i < CALLS; i++) {
        int sums[WORDS] = {[WORDS - 1] = rank + i};
        int value = rank;
        MPI_Request requests[2];
        MPI_Iallreduce(MPI_IN_PLACE, sums, WORDS, MPI_INT, MPI_MAX, comm, &requests[0]);
        MPI_Ibcast(&value, 1, MPI_INT, i % size, comm, &requests[1]);
        if (i % 2)
            MPI_Barrier(comm);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQUAL(sums[WORDS - 1], size - 1 + i);
        CHECK_EQUAL(value, i % size);
    }
    MPI_Comm_free(argument);
    return NULL;
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        CHECK_EQUAL(pthread_create(&threads[i], NULL, work, &comms[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
