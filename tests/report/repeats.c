/* Runs of like calls, with random arguments. Rank 0 prints each run, for test_report.py's model:
 * the call, how often each rank makes it, its bytes, and its root or the distance to its peer. */
#include "support/check.h"
#include "support/random.h"

#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum { RUNS = 300, LONGEST_RUN = 24, ROOM = 256 };
enum call { SEND, PUT, GET, BCAST, REDUCE, ALLREDUCE, IALLREDUCE, ALLTOALL, BARRIER, CALLS };

static const char *const names[] = {"Isend",     "Put",        "Get",      "Bcast",  "Reduce",
                                    "Allreduce", "Iallreduce", "Alltoall", "Barrier"};
static int rank, size;
static int out[ROOM], in[ROOM];
static MPI_Win window;

static int choose(int choices) {
    static uint64_t state;
    return (int)random_below(&state, (size_t)choices);
}

static void make_call(enum call call, int count, MPI_Datatype type, int other) {
    int to = (rank + other) % size, from = (rank + size - other) % size;
    MPI_Request request = MPI_REQUEST_NULL;
    switch (call) {
    case SEND:
        MPI_Isend(out, count, type, to, 0, WORLD, &request);
        MPI_Recv(in, count, type, from, 0, WORLD, MPI_STATUS_IGNORE);
        break;
    case PUT:
        MPI_Put(out, count, type, to, 0, count, type, window);
        break;
    case GET:
        MPI_Get(in, count, type, to, 0, count, type, window);
        break;
    case BCAST:
        MPI_Bcast(in, count, type, other, WORLD);
        break;
    case REDUCE:
        MPI_Reduce(out, in, count, type, MPI_SUM, other, WORLD);
        break;
    case ALLREDUCE:
        MPI_Allreduce(out, in, count, type, MPI_SUM, WORLD);
        break;
    case IALLREDUCE:
        MPI_Iallreduce(out, in, count, type, MPI_SUM, WORLD, &request);
        break;
    case ALLTOALL:
        MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, count, type, WORLD);
        break;
    default:
        MPI_Barrier(WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(*MPI-Checker): it may be null */
    MPI_Win_flush(to, window);
}

static void make_run(void) {
    enum call call = choose(CALLS);
    int times = 1 + choose(LONGEST_RUN), count = choose(3), other = choose(size), bytes;
    MPI_Datatype type = choose(2) ? MPI_INT : MPI_SHORT;
    bool is_derived = call <= BCAST && choose(2);
    if (is_derived) {
        MPI_Type_contiguous(1 + choose(3), type, &type);
        MPI_Type_commit(&type);
    }
    MPI_Type_size(type, &bytes);
    for (int i = 0; i < times; i++)
        make_call(call, count, type, other);
    if (rank == 0)
        printf("MPI_%s %d %d %d\n", names[call], times, count * bytes, other);
    if (is_derived)
        MPI_Type_free(&type);
}

/* An error names its call, whether that is counted in full or as a repeat. */
static void check_errors(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 200; i++) {
        char text[MPI_MAX_ERROR_STRING];
        MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
        MPI_Error_string(MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, -5, WORLD), text, &(int){0});
        CHECK(strncmp(text, "MPI_Send: ", strlen("MPI_Send: ")) == 0);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Win_allocate(sizeof in, 1, MPI_INFO_NULL, WORLD, &(void *){0}, &window);
    MPI_Win_lock_all(0, window);
    for (int run = 0; run < RUNS; run++)
        make_run();
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Comm_set_name(WORLD, "renamed");
    MPI_Barrier(WORLD);
    check_errors();
    return MPI_Finalize();
}
