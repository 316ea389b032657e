/* Threads with contexts and teams of their own, and on the default context together. Ranks: 2 */
#include "pes.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 200 };

static struct worker {
    pthread_t thread;
    shmem_team_t team;
    long value, total, sync[SHMEM_SYNC_SIZE], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    long inbox;
} workers[THREADS];

static long *counter;

static void *work(void *argument) {
    struct worker *worker = argument;
    long index = worker - workers;
    shmem_ctx_t ctx;
    CHECK_EQUAL(shmem_team_create_ctx(worker->team, SHMEM_CTX_PRIVATE, &ctx), 0);
    for (long round = 1; round <= ROUNDS; round++) {
        shmem_atomic_inc(round % 2 ? ctx : SHMEM_CTX_DEFAULT, counter, 0);
        shmem_atomic_set(ctx, &worker->inbox, round, next);
        shmem_wait_until(&worker->inbox, SHMEM_CMP_GE, round);
        if (round % 20)
            continue;
        worker->value = index + round;
        shmem_sum_reduce(worker->team, &worker->total, &worker->value, 1);
        shmem_long_sum_to_all(&worker->value, &worker->total, 1, 0, 0, pes, worker->work,
                              worker->sync);
        CHECK_EQUAL(worker->value, (index + round) * pes * pes);
    }
    shmem_quiet();
    shmem_ctx_destroy(ctx);
    shmem_team_destroy(worker->team);
    return NULL;
}

int main(void) {
    int provided, queried;
    CHECK_EQUAL(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
    shmem_query_thread(&queried);
    CHECK(provided == SHMEM_THREAD_MULTIPLE && queried == provided);
    meet_pes();
    /* An atomic clears it, as TSan cannot see that a barrier orders a store before the helper's. */
    counter = shmem_malloc(sizeof *counter);
    shmem_atomic_set(counter, 0, me);
    shmem_barrier_all();
    for (int i = 0; i < THREADS; i++) {
        CHECK(!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &workers[i].team));
        CHECK(!pthread_create(&workers[i].thread, NULL, work, &workers[i]));
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    shmem_barrier_all();
    CHECK_EQUAL(shmem_atomic_fetch(counter, 0), THREADS * ROUNDS * pes);
    shmem_finalize();
    return 0;
}
