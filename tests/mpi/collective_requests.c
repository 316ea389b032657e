/* Collectives that overlap, repeat or follow a topology, and their errors. Ranks: 1 2 5 */
#include "job.h"

#include <unistd.h>

static int rank, size;

/* One rank starts its call before a barrier, and the others after it. */
static void blocking_calls_overtake(void) {
    for (int early = 0; early < size; early++) {
        int sum = 1;
        MPI_Request request;
        if (rank != early)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        if (rank == early)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(sum, size);
    }
}

static void many_outstanding(void) {
    enum { CALLS = 1000 };
    static MPI_Request requests[CALLS];
    static int values[CALLS];
    for (int i = 0; i < CALLS; i++) {
        values[i] = i + rank;
        if (i % 3)
            MPI_Ibcast(&values[i], 1, MPI_INT, i % size, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD,
                           &requests[i]);
        if (i % 400 == 0)
            MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int i = CALLS - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[i], i + (i % 3 ? i % size : size - 1));
    }
}

/* Rank 0 cannot enter the barrier before all others have, and have gone on to send. */
static void barrier_waits_for_all(void) {
    MPI_Request request;
    int is_done = 0;
    for (int other = 1; rank == 0 && other < size; other++)
        MPI_Recv(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int i = 0; rank != 0 && i < 20; i++) {
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        CHECK(!is_done);
    }
    if (rank != 0)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Posts go round a part of the ring, which grows with their size and with the root's lead. */
static void laps_of_the_ring(void) {
    enum { MOST = 40000 };
    static int values[MOST];
    for (int count = 2100; count < MOST; count += count / 2) {
        for (int call = 0; call < 24; call++) {
            for (int i = 0; rank == 0 && i < count; i++)
                values[i] = call * MOST + i;
            if (call == 12 && rank == size - 1)
                usleep(300);
            MPI_Bcast(values, count, MPI_INT, 0, MPI_COMM_WORLD);
            for (int i = 0; i < count; i += 13)
                CHECK_EQUAL(values[i], call * MOST + i);
            if (call < 12)
                MPI_Barrier(MPI_COMM_WORLD);
        }
    }
}

/* A root copies its own long part while it waits, or else after the others' parts. */
static void own_part_early_and_late(void) {
    enum { COUNT = 50001 };
    static int mine[COUNT];
    int *all = calloc((size_t)size * COUNT, sizeof *all);
    for (int late = 0; late < size; late++) {
        for (int i = 0; i < COUNT; i++)
            mine[i] = rank * COUNT + i + late;
        if (rank == late)
            usleep(1000);
        MPI_Gather(mine, COUNT, MPI_INT, all, COUNT, MPI_INT, 0, MPI_COMM_WORLD);
        for (int i = 0; rank == 0 && i < size * COUNT; i++)
            CHECK_EQUAL(all[i], i + late);
    }
    free(all);
}

/* The root fills its slots and sleeps, and the late rank must wake it. */
static void root_runs_ahead(void) {
    if (rank == size - 1)
        usleep(5000);
    for (int i = 0; i < 600; i++) {
        int values[300] = {rank == 0 ? i : -1};
        MPI_Bcast(values, 1 + i % 300, MPI_INT, 0, MPI_COMM_WORLD);
        CHECK_EQUAL(values[0], i);
    }
}

static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

/* The requests outlive their communicator, type and operation. */
static void persistent_in_any_order(void) {
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Op_create(add_ints, 1, &op);
    int value = 0;
    int sum;
    int all[MOST_RANKS];
    MPI_Request requests[2];
    MPI_Allreduce_init(&value, &sum, 1, type, op, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Allgather_init_c(&value, 1, type, all, 1, type, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    for (int i = 0; i < 100; i++) {
        value = i + rank;
        MPI_Start(&requests[value % 2]);
        MPI_Start(&requests[1 - value % 2]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQUAL(sum, i * size + size * (size - 1) / 2);
        CHECK_EQUAL(all[i % size], i + i % size);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* More teams want slots than a process gives out, so the last ones stay with messages. */
static void slots_run_out(void) {
    enum { TEAMS = 140 };
    MPI_Comm comms[TEAMS];
    for (int i = 0; i < TEAMS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        for (int call = 0; call < (size == 2 ? 70 : 20); call++) {
            int value = rank == 0 ? i + call : -1;
            MPI_Bcast(&value, 1, MPI_INT, 0, comms[i]);
            CHECK_EQUAL(value, i + call);
        }
    }
    for (int i = 0; i < TEAMS; i++)
        MPI_Comm_free(&comms[i]);
}

/* A ring of one or two ranks has the same neighbour on both sides. */
static void neighbors_on_grid(void) {
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){size, 1, 1}, (int[]){1, 0, 1}, 0, &grid);
    int below = (rank + size - 1) % size;
    int above = (rank + 1) % size;
    int out[6];
    int in[6] = {-1, -1, -1, -1, -1, -1};
    for (int i = 0; i < 6; i++)
        out[i] = 10 * rank + i;
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, grid);
    int wanted[] = {10 * below + 1, 10 * above, -1, -1, 10 * rank + 5, 10 * rank + 4};
    CHECK(memcmp(in, wanted, sizeof in) == 0);

    MPI_Request request;
    MPI_Ineighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, grid, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(memcmp(in, (int[]){below, above, -1, -1, rank, rank}, sizeof in) == 0);
    MPI_Comm_free(&grid);
}

/* Two edges lead to the next rank, and pair up in order. */
static void neighbors_on_graph(void) {
    int source = (rank + size - 1) % size;
    int target = (rank + 1) % size;
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, (int[]){source, source}, (int[]){1, 1}, 2,
                                   (int[]){target, target}, (int[]){1, 1}, MPI_INFO_NULL, 0,
                                   &graph);
    int out[] = {rank, rank + 100, rank + 200};
    int in[4] = {-1, -1, -1, -1};
    MPI_Count counts[] = {1, 2};
    MPI_Datatype types[] = {MPI_INT, MPI_INT};
    MPI_Request request;
    MPI_Neighbor_alltoallw_init_c(out, counts, (MPI_Aint[]){0, sizeof(int)}, types, in, counts,
                                  (MPI_Aint[]){3 * sizeof(int), 0}, types, graph, MPI_INFO_NULL,
                                  &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(memcmp(in, (int[]){source + 100, source + 200, -1, source}, sizeof in) == 0);
    MPI_Comm_free(&graph);
}

static void bad_arguments(MPI_Comm comm) {
    int in[MOST_RANKS] = {0};
    int out[MOST_RANKS] = {0};
    CHECK_FAILS(MPI_Bcast(in, 1, MPI_INT, size, comm), MPI_ERR_ROOT);
    CHECK_FAILS(MPI_Bcast(in, -1, MPI_INT, 0, comm), MPI_ERR_COUNT);
    CHECK_FAILS(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BAND, comm), MPI_ERR_OP);
    CHECK_FAILS(MPI_Allgather(&in[rank], 1, MPI_INT, in, 1, MPI_INT, comm), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Alltoall(out, 1, MPI_DATATYPE_NULL, in, 1, MPI_INT, comm), MPI_ERR_TYPE);
    CHECK_FAILS(MPI_Allgatherv(out, 1, MPI_INT, in, NULL, out, MPI_INT, comm), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Reduce_scatter(out, in, (int[MOST_RANKS]){-4}, MPI_INT, MPI_SUM, comm),
                MPI_ERR_COUNT);
    CHECK_FAILS(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, comm), MPI_ERR_TOPOLOGY);
    CHECK_FAILS(MPI_Ibarrier(comm, NULL), MPI_ERR_ARG);
}

/* The team stays usable, and nothing is written past the buffer. */
static void truncation(MPI_Comm comm) {
    for (int i = 0; size > 1 && i < 100; i++) {
        int values[] = {rank + i, rank + i};
        int code = MPI_Bcast(values, rank == size - 1 ? 1 : 2, MPI_INT, 0, comm);
        CHECK_FAILS(code, rank == size - 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        CHECK_EQUAL(values[0], i);
        CHECK_EQUAL(values[1], rank == size - 1 ? rank + i : i);

        int all[MOST_RANKS];
        MPI_Request request;
        MPI_Igather(values, rank == 1 ? 2 : 1, MPI_INT, all, 1, MPI_INT, 0, comm, &request);
        code = MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_FAILS(code, rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
    barrier_waits_for_all();
    blocking_calls_overtake();
    many_outstanding();
    blocking_calls_overtake();
    barrier_waits_for_all();
    laps_of_the_ring();
    own_part_early_and_late();
    root_runs_ahead();
    persistent_in_any_order();
    slots_run_out();
    neighbors_on_grid();
    neighbors_on_graph();

    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    bad_arguments(comm);
    truncation(comm);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
