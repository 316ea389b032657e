/* Threads that share communicators, buffers and requests. Ranks: 1 3 */
#include "mpi/job.h"
#include "support/random.h"

#include <pthread.h>
#include <stdatomic.h>

#define WORLD MPI_COMM_WORLD
enum { THREADS = 3, ROUNDS = 150, SIZE_BITS = 17, PART = 5000 };

static int next, previous;
static MPI_Comm own[THREADS];
static MPI_Request partitioned[2], generalized[THREADS];
static char parts_out[THREADS][PART], parts_in[THREADS][PART];
static atomic_int claims[THREADS * ROUNDS];

/* Each thread's stream keeps its order, on a shared communicator and on its own. */
static void stream(int thread) {
    uint64_t random = (uint64_t)thread;
    char *out = malloc(1 << SIZE_BITS), *in = malloc(1 << SIZE_BITS);
    for (uint64_t round = 0; round < ROUNDS; round++) {
        int size = (int)random_size(&random, SIZE_BITS), got;
        MPI_Comm comm = random_below(&random, 2) ? WORLD : own[thread];
        MPI_Request requests[2];
        MPI_Status statuses[2];
        pattern_fill(out, (size_t)size, round);
        MPI_Irecv(in, 1 << SIZE_BITS, MPI_BYTE, previous, thread, comm, &requests[0]);
        (round % 3 == 0   ? MPI_Isend
         : round % 3 == 1 ? MPI_Issend
                          : MPI_Ibsend)(out, size, MPI_BYTE, next, thread, comm, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        MPI_Get_count(statuses, MPI_BYTE, &got);
        CHECK_EQUAL(got, size);
        CHECK(pattern_holds(in, (size_t)size, round));
    }
    free(out);
    free(in);
}

/* Threads compete for messages, and each message goes to one of them. */
static void compete(int thread) {
    static int numbers[THREADS * ROUNDS];
    for (int i = thread * ROUNDS; i < (thread + 1) * ROUNDS; i++) {
        MPI_Request request;
        MPI_Message message;
        int got;
        numbers[i] = i;
        MPI_Issend(&numbers[i], 1, MPI_INT, next, THREADS, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Mprobe(MPI_ANY_SOURCE, THREADS, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        CHECK_EQUAL(claims[got]++, 0);
    }
}

static void *work(void *argument) {
    int thread = (int)(intptr_t)argument, arrived = false;
    stream(thread);
    compete(thread);
    pattern_fill(parts_out[thread], PART, (uint64_t)thread);
    MPI_Pready(thread, partitioned[0]);
    while (!arrived)
        MPI_Parrived(partitioned[1], thread, &arrived);
    CHECK(pattern_holds(parts_in[thread], PART, (uint64_t)thread));
    MPI_Grequest_complete(generalized[thread]);
    return NULL;
}

static int on_query(void *state, MPI_Status *status) {
    return MPI_Status_set_tag(status, (int)(intptr_t)state);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQUAL(provided, MPI_THREAD_MULTIPLE);
    int size = size_of(WORLD), rank = rank_in(WORLD);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Psend_init(parts_out, THREADS, PART, MPI_BYTE, next, 0, WORLD, MPI_INFO_NULL,
                   &partitioned[0]);
    MPI_Precv_init(parts_in, THREADS, PART, MPI_BYTE, previous, 0, WORLD, MPI_INFO_NULL,
                   &partitioned[1]);
    MPI_Startall(2, partitioned);

    pthread_t threads[THREADS];
    MPI_Request awaited[THREADS];
    for (intptr_t i = 0; i < THREADS; i++) {
        MPI_Comm_dup(WORLD, &own[i]);
        MPI_Grequest_start(on_query, NULL, NULL, (void *)i, &generalized[i]);
        awaited[i] = generalized[i];
        pthread_create(&threads[i], NULL, work, (void *)i);
    }
    for (int i = 0; i < THREADS; i++) {
        MPI_Status status;
        int index;
        MPI_Waitany(THREADS, awaited, &index, &status);
        CHECK_EQUAL(status.MPI_TAG, index);
        pthread_join(threads[index], NULL);
        MPI_Comm_free(&own[index]);
    }
    MPI_Waitall(2, partitioned, MPI_STATUSES_IGNORE);
    MPI_Request_free(&partitioned[0]);
    MPI_Request_free(&partitioned[1]);
    return MPI_Finalize();
}
