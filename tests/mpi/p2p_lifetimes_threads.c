/* When the things that a send uses are free again, in a program with threads. Ranks: 2 */
#include "mpi/job.h"
#include "support/random.h"

#include <pthread.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
enum { LARGE = 100000 };

static char out[2 * LARGE], in[2 * LARGE];

/* The answer comes on another communicator than the message, so nothing has made the sender look
 * at the first one again. */
static void an_answered_message_has_left_its_buffer(int rank) {
    static char space[LARGE + MPI_BSEND_OVERHEAD];
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    MPI_Buffer_attach(space, sizeof space);
    if (rank == 0) {
        MPI_Bsend(out, LARGE, MPI_BYTE, 1, 0, other);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, WORLD);
        usleep(30000); /* the receiver fetches the message meanwhile, where it can */
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(MPI_Bsend(out, LARGE, MPI_BYTE, 1, 0, WORLD), MPI_SUCCESS);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, LARGE, MPI_BYTE, 0, 0, other, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
        MPI_Recv(in, LARGE, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    void *address;
    int size;
    MPI_Buffer_detach(&address, &size);
    MPI_Comm_free(&other);
}

static void *send_spaced(void *type) {
    MPI_Send(out, 1, *(MPI_Datatype *)type, 0, 0, SELF);
    return NULL;
}

static void *receive_spaced(void *type) {
    MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, 0, in, 1, *(MPI_Datatype *)type, 0, 1, SELF,
                 MPI_STATUS_IGNORE);
    return NULL;
}

/* Frees the datatype once the call's message shows that it has begun. */
static pthread_t free_type_under(void *(*call)(void *type)) {
    MPI_Datatype type;
    MPI_Type_vector(LARGE, 1, 2, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    pthread_t thread;
    pthread_create(&thread, NULL, call, &type);
    MPI_Probe(0, 0, SELF, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    return thread;
}

static void a_blocking_call_outlives_its_datatype(void) {
    pattern_fill(out, sizeof out, 1);
    pthread_t thread = free_type_under(send_spaced);
    MPI_Recv(in, LARGE, MPI_BYTE, 0, 0, SELF, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
    for (size_t i = 0; i < LARGE; i++)
        CHECK_EQUAL(in[i], out[2 * i]);

    thread = free_type_under(receive_spaced);
    MPI_Sendrecv(out, LARGE, MPI_BYTE, 0, 1, NULL, 0, MPI_BYTE, 0, 0, SELF, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
    for (size_t i = 0; i < LARGE; i++)
        CHECK_EQUAL(in[2 * i], out[i]);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    an_answered_message_has_left_its_buffer(rank_in(WORLD));
    a_blocking_call_outlives_its_datatype();
    return MPI_Finalize();
}
