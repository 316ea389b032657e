/* Threads make, use and free objects at once. Rank 0 alone asks for threads. Ranks: 2 */
#include "job.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 100 };

static MPI_Comm parents[THREADS];
static MPI_Group world;
static int key;

static void *churn(void *parent) {
    int tag = (int)((MPI_Comm *)parent - parents), me = rank_in(MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm;
        if (round % 3 == 0)
            MPI_Comm_dup(parents[tag], &comm);
        else if (round % 3 == 1)
            MPI_Comm_split(parents[tag], 0, 0, &comm);
        else
            MPI_Comm_create_group(MPI_COMM_WORLD, world, tag, &comm);
        check_peers(comm, 10 * tag + me, (int[]){10 * tag, 10 * tag + 1}, 2);

        void *value;
        int found;
        MPI_Comm_set_attr(comm, key, parent);
        MPI_Comm_set_attr(MPI_COMM_WORLD, key, parent);
        MPI_Comm_get_attr(comm, key, &value, &found);
        CHECK(found && value == parent);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm stale = comm;
        MPI_Comm_free(&comm);
        CHECK_FAILS(MPI_Comm_rank(stale, &found), MPI_ERR_COMM);
    }
    return NULL;
}

static void *check_not_main(void *unused) {
    int is_main;
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    return unused;
}

static void in_threads(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, work, &parents[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(void) {
    const char *rank = getenv("PMI_RANK");
    CHECK(rank);
    int level = same_text(rank, "0") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, provided;
    MPI_Init_thread(NULL, NULL, level, &provided);
    CHECK_EQUAL(provided, level);
    MPI_Query_thread(&provided);
    CHECK_EQUAL(provided, level);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);

    in_threads(check_not_main);
    if (level == MPI_THREAD_MULTIPLE)
        in_threads(churn);
    for (int i = 0; level != MPI_THREAD_MULTIPLE && i < THREADS; i++)
        churn(&parents[i]);
    MPI_Group_free(&world);
    return MPI_Finalize();
}
