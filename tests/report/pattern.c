/* MPI traffic that test_report.py knows. Usage: pattern SCENARIO [COMMUNICATOR'S NAME] */
#include "support/check.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum { MOST_RANKS = 8, ROUNDS = 50, THREADS = 3 };

static int rank, size, profiled;
static char out[1 << 20], in[1 << 20];

/* A profiler. */
int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
    profiled++;
    return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

/* Each message to the next rank has arrived before its receive is posted. */
static void send_around(void) {
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int i = 0; i < ROUNDS; i++)
        MPI_Send(out, rank + 1, MPI_INT, next, i, WORLD);
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CHECK_EQUAL(profiled, ROUNDS + 1);
    MPI_Probe(previous, ROUNDS - 1, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Recv(in, MOST_RANKS, MPI_INT, previous, i, WORLD, MPI_STATUS_IGNORE);

    MPI_Request requests[2];
    MPI_Irecv(in, sizeof in, MPI_BYTE, next, 0, WORLD, &requests[0]);
    MPI_Send_init(out, sizeof out, MPI_BYTE, previous, 0, WORLD, &requests[1]);
    MPI_Barrier(WORLD);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* NOLINT(*MPI-Checker): it is persistent */
    MPI_Request_free(&requests[1]);
}

static void access_rank_0(void) {
    MPI_Win window;
    void *base;
    MPI_Win_allocate(1024, 1, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_fence(0, window);
    if (rank == 1) {
        MPI_Put(out, 100, MPI_BYTE, 0, 0, 100, MPI_BYTE, window);
        MPI_Get(in, 3, MPI_DOUBLE, 0, 512, 3, MPI_DOUBLE, window);
    }
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

/* On the world in reverse. */
static void run_collectives(const char *name) {
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    MPI_Comm_set_name(comm, name);
    MPI_Bcast(out, 1000, MPI_BYTE, 0, comm);
    MPI_Gather(out, 10, MPI_BYTE, in, 10, MPI_BYTE, size - 1, comm);
    MPI_Iallreduce(MPI_IN_PLACE, out, 1, MPI_INT, MPI_BOR, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(*MPI-Checker) */
    MPI_Comm_free(&comm);
}

static void print_variable(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    unsigned long long values[MOST_RANKS];
    CHECK_EQUAL(MPI_T_pvar_read(session, handle, values), MPI_SUCCESS);
    for (int peer = 0; peer < size; peer++)
        printf(" %llu", values[peer]);
}

/* Prints the rank, and what MPI_T says of its messages and bytes to each. */
static void run_traffic(const char *name) {
    static const char *const variables[] = {"peer_messages_sent", "peer_bytes_sent"};
    static const int classes[] = {MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_AGGREGATE};
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handles[2];
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    MPI_T_pvar_session_create(&session);
    for (int i = 0, index; i < 2; i++) {
        CHECK_EQUAL(MPI_T_pvar_get_index(variables[i], classes[i], &index), MPI_SUCCESS);
        MPI_T_pvar_handle_alloc(session, index, &(MPI_Comm){WORLD}, &handles[i], &(int){0});
    }
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
    send_around();
    access_rank_0();
    run_collectives(name);
    printf("%d", rank);
    print_variable(session, handles[0]);
    print_variable(session, handles[1]);
    printf("\n");
    MPI_T_finalize();
}

/* As Julia and ctypes do. */
static void *call_by_name(void *unused) {
    int (*probe)(int, int, MPI_Comm, int *, MPI_Status *) = dlsym(RTLD_DEFAULT, "MPI_Iprobe");
    for (int i = 0; i < ROUNDS * ROUNDS; i++)
        probe(0, 0, WORLD, &(int){0}, MPI_STATUS_IGNORE);
    return unused;
}

static void run_threads(void) {
    pthread_t threads[THREADS];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < THREADS; i++)
            CHECK_EQUAL(pthread_create(&threads[i], NULL, call_by_name, NULL), 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
}

/* The long wait most likely falls in a call that is counted as a repeat. */
static void run_late(void) {
    for (int i = 0; i < 10 * ROUNDS; i++)
        MPI_Barrier(WORLD);
    if (rank == 2)
        usleep(600000);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    const char *scenario = argv[1];
    bool is_threaded = strcmp(scenario, "threads") == 0;
    MPI_Init_thread(NULL, NULL, is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(chdir("/") == 0);
    if (strcmp(scenario, "traffic") == 0)
        run_traffic(argv[2]);
    if (is_threaded)
        run_threads();
    if (strcmp(scenario, "late") == 0)
        run_late();
    if (strcmp(scenario, "abort") == 0 && rank == 1)
        MPI_Abort(WORLD, 7);
    if (strcmp(scenario, "error") == 0)
        MPI_Ssend(out, 1, MPI_INT, size, 0, WORLD);
    if (strcmp(scenario, "deadlock") == 0)
        MPI_Recv(in, 1, MPI_INT, (rank + 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
    if (strcmp(scenario, "unfinished") == 0)
        return 0;
    MPI_Barrier(WORLD);
    return MPI_Finalize();
}
