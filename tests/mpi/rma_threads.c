/* Threads that share a window, and threads that each make, fence and free their own.
 * Ranks: 2 3 */
#include "window.h"

#include <pthread.h>

enum { THREADS = 3, REPEATS = 30 };

static int rank, ranks;
static struct window common;

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    long ticket_sum;
};

static void *share_window(void *argument) {
    struct worker *worker = argument;
    int target = (rank + 1) % ranks;
    for (int i = 0; i < REPEATS; i++) {
        long one = 1, ticket;
        MPI_Request request = MPI_REQUEST_NULL;
        if (i % 2) {
            MPI_Rget_accumulate(&one, 1, MPI_LONG, &ticket, 1, MPI_LONG, target,
                                common.starts[target], 1, MPI_LONG, MPI_SUM, common.win, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Fetch_and_op(&one, &ticket, MPI_LONG, target, common.starts[target], MPI_SUM,
                             common.win);
            MPI_Win_flush(target, common.win);
        }
        worker->ticket_sum += ticket;
    }
    return NULL;
}

static void *use_own_window(void *argument) {
    const struct worker *worker = argument;
    int sum = 0;
    MPI_Win win;
    MPI_Win_create(&sum, sizeof sum, 1, MPI_INFO_NULL, worker->comm, &win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < REPEATS; i++) {
        MPI_Accumulate(&rank, 1, MPI_INT, (rank + i) % ranks, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_fence(0, win);
    }
    MPI_Win_free(&win);
    CHECK_EQUAL(sum, REPEATS * (ranks - 1) / 2);
    return NULL;
}

static long run(struct worker *workers, void *(*work)(void *)) {
    long sum = 0;
    for (int i = 0; i < THREADS; i++) {
        workers[i].ticket_sum = 0;
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        sum += workers[i].ticket_sum;
    }
    return sum;
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    struct worker workers[THREADS];
    for (enum kind kind = 0; kind < KINDS; kind++) {
        common = window_open(kind, sizeof(long));
        MPI_Win_lock_all(0, common.win);
        CHECK_EQUAL(run(workers, share_window), THREADS * REPEATS * (THREADS * REPEATS - 1) / 2);
        MPI_Win_unlock_all(common.win);
        window_close(&common);
    }
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
    run(workers, use_own_window);
    return MPI_Finalize();
}
