/* Calls on single words, which two ranks make by a short cut. Each rank chooses alone whether its
 * arguments allow that, and either may be late or run ahead. Ranks: 2 3 */
#include "job.h"
#include "support/random.h"

#include <stdbool.h>
#include <unistd.h>

enum { TRIALS = 3000, GUARD = 0x5a5a5a5a };

static int rank, size;
static MPI_Datatype wrapped; /* one MPI_UINT32_T, under another handle */

struct trial {
    uint32_t number;
    int count; /* of MPI_UINT32_T */
    bool blocks, is_odd_one;
};

#define RUN(t, blocking, nonblocking, ...)                      \
    do {                                                        \
        MPI_Request request = MPI_REQUEST_NULL;                 \
        if ((t).blocks)                                         \
            blocking(__VA_ARGS__, MPI_COMM_WORLD);              \
        else                                                    \
            nonblocking(__VA_ARGS__, MPI_COMM_WORLD, &request); \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                  \
    } while (0)

static uint32_t value(struct trial t, int from, int to, int index) {
    return t.number << 12 | (uint32_t)(from << 8 | to << 4 | index);
}

static void broadcasts(struct trial t, int root, int calls) {
    for (int call = 0; call < calls; call++) {
        uint32_t data[3] = {GUARD, GUARD, GUARD};
        for (int i = 0; rank == root && i < t.count; i++)
            data[i] = value(t, root, call, i);
        RUN(t, MPI_Bcast, MPI_Ibcast, data, t.count, MPI_UINT32_T, root);
        for (int i = 0; i < 3; i++)
            CHECK_EQUAL(data[i], i < t.count ? value(t, root, call, i) : GUARD);
    }
}

static void alltoall(struct trial t) {
    uint32_t out[2 * MOST_RANKS];
    uint32_t in[2 * MOST_RANKS + 1];
    int length = size * t.count;
    for (int i = 0; i < length; i++)
        out[i] = value(t, rank, i / t.count, i % t.count);
    in[length] = GUARD;
    RUN(t, MPI_Alltoall, MPI_Ialltoall, out, t.count, t.is_odd_one ? wrapped : MPI_UINT32_T, in,
        t.count, MPI_UINT32_T);
    for (int i = 0; i <= length; i++)
        CHECK_EQUAL(in[i], i < length ? value(t, i / t.count, rank, i % t.count) : GUARD);
}

static void allreduce(struct trial t, bool is_in_place) {
    uint32_t mine[2] = {value(t, rank, 0, 0), value(t, rank, 0, 1)};
    uint32_t result[3] = {GUARD, GUARD, GUARD};
    if (is_in_place)
        memcpy(result, mine, (size_t)t.count * sizeof *mine);
    RUN(t, MPI_Allreduce, MPI_Iallreduce, is_in_place ? MPI_IN_PLACE : mine, result, 1,
        t.count == 1 ? MPI_UINT32_T : MPI_UINT64_T, MPI_BXOR);
    for (int i = 0; i < 3; i++) {
        uint32_t wanted = 0;
        for (int from = 0; from < size; from++)
            wanted ^= value(t, from, 0, i);
        CHECK_EQUAL(result[i], i < t.count ? wanted : GUARD);
    }
}

/* Less than a word goes on the same line. */
static void few_bytes(struct trial t, int count) {
    uint8_t mine[8];
    uint8_t all[8 * MOST_RANKS];
    for (int i = 0; i < count; i++)
        mine[i] = (uint8_t)(t.number + (uint32_t)(rank * count + i));
    RUN(t, MPI_Allgather, MPI_Iallgather, mine, count, MPI_BYTE, all, count, MPI_BYTE);
    for (int i = 0; i < size * count; i++)
        CHECK_EQUAL(all[i], (uint8_t)(t.number + (uint32_t)i));
}

static void barrier(struct trial t) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (t.blocks)
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The short cut must refuse what the general code refuses, and post nothing. */
static void bad_arguments(void) {
    MPI_Comm world = MPI_COMM_WORLD;
    int in[MOST_RANKS] = {0};
    int out[MOST_RANKS] = {0};
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    CHECK_FAILS(MPI_Bcast(in, 1, MPI_INT, size, world), MPI_ERR_ROOT);
    CHECK_FAILS(MPI_Bcast(in, 1, MPI_INT, -1, world), MPI_ERR_ROOT);
    CHECK_FAILS(MPI_Bcast(NULL, 1, MPI_INT, 0, world), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Ibcast(in, 1, MPI_INT, 0, world, NULL), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Alltoall(in, 1, MPI_INT, in, 1, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Alltoall(NULL, 1, MPI_INT, in, 1, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Allreduce(NULL, in, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
    CHECK_FAILS(MPI_Allreduce(out, in, 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
    MPI_Type_dup(MPI_UINT32_T, &wrapped);
    uint64_t state = 1;
    uint64_t own_state = 2 + (uint64_t)rank;
    for (uint32_t number = 0; number < (size == 2 ? TRIALS : TRIALS / 10); number++) {
        struct trial t = {.number = number, .is_odd_one = random_below(&own_state, 4) == 0};
        t.count = 1 + (int)random_below(&state, 2);
        t.blocks = random_below(&state, 3) > 0;
        int choice = (int)random_below(&state, 9);
        if (random_below(&own_state, 200) == 0)
            usleep(100);
        if (choice < 3)
            broadcasts(t, choice % size, 1 + (int)random_below(&state, 4));
        else if (choice < 5)
            alltoall(t);
        else if (choice < 7)
            allreduce(t, choice == 5);
        else if (choice < 8)
            few_bytes(t, (int)random_below(&state, 9));
        else
            barrier(t);
        if (number % 100 == 99)
            bad_arguments();
    }
    MPI_Type_free(&wrapped);
    return MPI_Finalize();
}
