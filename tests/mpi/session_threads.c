/* The calls that are thread-safe at any time, before MPI starts and while it starts and stops.
 * Ranks: 1 */
#include "job.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { THREADS = 3, REFUSALS = 2000, SESSIONS = 200 };

static MPI_Errhandler handler;
static atomic_int errors;
static atomic_bool is_over;

static void count_error(MPI_Session *session, int *code, ...) {
    (void)session, (void)code;
    errors++;
}

/* Each call holds the handler for a moment, and none starts MPI. */
static void *be_refused(void *unused) {
    for (int i = 0; i < REFUSALS; i++)
        CHECK_FAILS(MPI_Session_init(MPI_INFO_NULL, handler, NULL), MPI_ERR_ARG);
    return unused;
}

static void *come_and_go(void *unused) {
    for (int i = 0; i < SESSIONS; i++) {
        MPI_Session session;
        CHECK_EQUAL(MPI_Session_init(MPI_INFO_NULL, handler, &session), MPI_SUCCESS);
        CHECK_EQUAL(MPI_Session_finalize(&session), MPI_SUCCESS);
    }
    return unused;
}

/* Each start of MPI fills the object anew. */
static void *read_environment(void *unused) {
    while (!is_over) {
        const char *ranks = value_of(MPI_INFO_ENV, "maxprocs");
        CHECK(!ranks || same_text(ranks, "1"));
        sched_yield();
    }
    return unused;
}

static void in_threads(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, work, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(void) {
    MPI_Session_create_errhandler(count_error, &handler);
    in_threads(be_refused);
    CHECK_EQUAL(errors, THREADS * REFUSALS);

    pthread_t reader;
    CHECK_EQUAL(pthread_create(&reader, NULL, read_environment, NULL), 0);
    in_threads(come_and_go);
    is_over = true;
    pthread_join(reader, NULL);

    /* The program's reference is the last, if no count was lost. */
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Errhandler stale = handler;
    CHECK_EQUAL(MPI_Errhandler_free(&handler), MPI_SUCCESS);
    CHECK_FAILS(MPI_Session_set_errhandler(session, stale), MPI_ERR_ERRHANDLER);
    return MPI_Session_finalize(&session);
}
