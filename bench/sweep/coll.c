/* Collectives, for any number of ranks. A row's size is that of one rank's part, and roots take
 * turns. Reductions are a bitwise or of equal marks, so that every result can be checked alike. */
#include "../mpi_job.h"
#include "sweep.h"

enum { MOST_RANKS = 64, NEIGHBORS = 2 };
enum { ROOM = 2 * LARGEST }; /* so that two ranks reach every size */

static char *out, *in;
static int counts[MOST_RANKS], starts[MOST_RANKS], words[MOST_RANKS];
static MPI_Datatype types[MOST_RANKS];
static MPI_Comm ring;

/* How many parts a buffer has, and at which ranks. */
enum parts { NONE, ONE, ONE_AT_ROOT, ONE_PAST_FIRST, EACH, EACH_AT_ROOT, EACH_NEIGHBOR };

static const struct family {
    const char *name;
    void (*call)(int size, int root);
    enum parts sent, received;
    enum { BYTES = 1, WORDS = sizeof(int) } unit;
    enum { APART, IN_PLACE } input;
} * family;

static MPI_Request request;

static void bcast(int size, int root) {
    MPI_Bcast(in, size, MPI_BYTE, root, WORLD);
}

static void gather(int size, int root) {
    MPI_Gather(out, size, MPI_BYTE, in, size, MPI_BYTE, root, WORLD);
}

static void gatherv(int size, int root) {
    MPI_Gatherv(out, size, MPI_BYTE, in, counts, starts, MPI_BYTE, root, WORLD);
}

static void scatter(int size, int root) {
    MPI_Scatter(out, size, MPI_BYTE, in, size, MPI_BYTE, root, WORLD);
}

static void scatterv(int size, int root) {
    MPI_Scatterv(out, counts, starts, MPI_BYTE, in, size, MPI_BYTE, root, WORLD);
}

static void reduce(int size, int root) {
    MPI_Reduce(out, in, size / WORDS, MPI_INT, MPI_BOR, root, WORLD);
}

static void ibcast(int size, int root) {
    MPI_Ibcast(in, size, MPI_BYTE, root, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void allgather_composed(int size, int root) {
    gather(size, root);
    bcast(size * ranks, root);
}

static void allreduce_composed(int size, int root) {
    reduce(size, root);
    bcast(size, root);
}

static void reduce_scatter_composed(int size, int root) {
    reduce(size * ranks, root);
    MPI_Scatter(in, size, MPI_BYTE, rank == root ? MPI_IN_PLACE : in, size, MPI_BYTE, root, WORLD);
}

/* The rest have no root. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static const void *input(void) {
    return family->input == IN_PLACE ? MPI_IN_PLACE : out;
}

static void allgather(int size, int root) {
    MPI_Allgather(out, size, MPI_BYTE, in, size, MPI_BYTE, WORLD);
}

static void allgatherv(int size, int root) {
    MPI_Allgatherv(out, size, MPI_BYTE, in, counts, starts, MPI_BYTE, WORLD);
}

static void alltoall(int size, int root) {
    MPI_Alltoall(input(), size, MPI_BYTE, in, size, MPI_BYTE, WORLD);
}

static void alltoallv(int size, int root) {
    MPI_Alltoallv(input(), counts, starts, MPI_BYTE, in, counts, starts, MPI_BYTE, WORLD);
}

static void alltoallw(int size, int root) {
    MPI_Alltoallw(out, counts, starts, types, in, counts, starts, types, WORLD);
}

static void ialltoall(int size, int root) {
    MPI_Ialltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* With each of `count` ranks, `step` apart. */
static void exchange(int size, int first, int step, int count) {
    MPI_Request requests[2 * MOST_RANKS];
    for (int i = 0; i < count; i++) {
        int other = (first + i * step) % ranks;
        MPI_Irecv(in + starts[i], size, MPI_BYTE, other, 0, WORLD, &requests[i]);
        MPI_Isend(out + starts[i], size, MPI_BYTE, other, 0, WORLD, &requests[count + i]);
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
}

static void alltoall_composed(int size, int root) {
    exchange(size, 0, 1, ranks);
}

static void neighbor_alltoall(int size, int root) {
    MPI_Neighbor_alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, ring);
}

static void neighbor_alltoall_composed(int size, int root) {
    exchange(size, rank + ranks - 1, 2, NEIGHBORS);
}

static void neighbor_allgatherv(int size, int root) {
    MPI_Neighbor_allgatherv(out, size, MPI_BYTE, in, counts, starts, MPI_BYTE, ring);
}

static void allreduce(int size, int root) {
    MPI_Allreduce(input(), in, size / WORDS, MPI_INT, MPI_BOR, WORLD);
}

static void iallreduce(int size, int root) {
    MPI_Iallreduce(out, in, size / WORDS, MPI_INT, MPI_BOR, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void persistent_allreduce(int size, int root) {
    static MPI_Request kept;
    static int kept_size;
    if (size != kept_size) {
        if (kept_size)
            MPI_Request_free(&kept);
        MPI_Allreduce_init(out, in, size / WORDS, MPI_INT, MPI_BOR, WORLD, MPI_INFO_NULL, &kept);
        kept_size = size;
    }
    MPI_Start(&kept);
    MPI_Wait(&kept, MPI_STATUS_IGNORE);
}

static void reduce_scatter_block(int size, int root) {
    MPI_Reduce_scatter_block(out, in, size / WORDS, MPI_INT, MPI_BOR, WORLD);
}

static void reduce_scatter(int size, int root) {
    MPI_Reduce_scatter(out, in, words, MPI_INT, MPI_BOR, WORLD);
}

static void scan(int size, int root) {
    MPI_Scan(out, in, size / WORDS, MPI_INT, MPI_BOR, WORLD);
}

static void exscan(int size, int root) {
    MPI_Exscan(out, in, size / WORDS, MPI_INT, MPI_BOR, WORLD);
}

/* NOLINTEND(misc-unused-parameters) */

static const struct family families[] = {
    {"bcast", bcast, ONE_AT_ROOT, ONE, BYTES, IN_PLACE},
    {"ibcast", ibcast, ONE_AT_ROOT, ONE, BYTES, IN_PLACE},
    {"gather", gather, ONE, EACH_AT_ROOT, BYTES, APART},
    {"gatherv", gatherv, ONE, EACH_AT_ROOT, BYTES, APART},
    {"scatter", scatter, EACH_AT_ROOT, ONE, BYTES, APART},
    {"scatterv", scatterv, EACH_AT_ROOT, ONE, BYTES, APART},
    {"allgather", allgather, ONE, EACH, BYTES, APART},
    {"allgather.composed", allgather_composed, ONE, EACH, BYTES, APART},
    {"allgatherv", allgatherv, ONE, EACH, BYTES, APART},
    {"alltoall", alltoall, EACH, EACH, BYTES, APART},
    {"alltoall.composed", alltoall_composed, EACH, EACH, BYTES, APART},
    {"alltoall.in_place", alltoall, EACH, EACH, BYTES, IN_PLACE},
    {"ialltoall", ialltoall, EACH, EACH, BYTES, APART},
    {"alltoallv", alltoallv, EACH, EACH, BYTES, APART},
    {"alltoallv.in_place", alltoallv, EACH, EACH, BYTES, IN_PLACE},
    {"alltoallw", alltoallw, EACH, EACH, BYTES, APART},
    {"neighbor_alltoall", neighbor_alltoall, EACH_NEIGHBOR, EACH_NEIGHBOR, BYTES, APART},
    {"neighbor_alltoall.composed", neighbor_alltoall_composed, EACH_NEIGHBOR, EACH_NEIGHBOR, BYTES,
     APART},
    {"neighbor_allgatherv", neighbor_allgatherv, ONE, EACH_NEIGHBOR, BYTES, APART},
    {"reduce", reduce, ONE, ONE_AT_ROOT, WORDS, APART},
    {"allreduce", allreduce, ONE, ONE, WORDS, APART},
    {"allreduce.composed", allreduce_composed, ONE, ONE, WORDS, APART},
    {"allreduce.in_place", allreduce, ONE, ONE, WORDS, IN_PLACE},
    {"iallreduce", iallreduce, ONE, ONE, WORDS, APART},
    {"allreduce_init", persistent_allreduce, ONE, ONE, WORDS, APART},
    {"reduce_scatter_block", reduce_scatter_block, EACH, ONE, WORDS, APART},
    {"reduce_scatter_block.composed", reduce_scatter_composed, EACH, ONE, WORDS, APART},
    {"reduce_scatter", reduce_scatter, EACH, ONE, WORDS, APART},
    {"scan", scan, ONE, ONE, WORDS, APART},
    {"exscan", exscan, ONE, ONE_PAST_FIRST, WORDS, APART},
};

static size_t count_of(enum parts parts, int root) {
    const int count[] = {[ONE] = 1,
                         [ONE_AT_ROOT] = rank == root,
                         [ONE_PAST_FIRST] = rank > 0,
                         [EACH] = ranks,
                         [EACH_AT_ROOT] = rank == root ? ranks : 0,
                         [EACH_NEIGHBOR] = NEIGHBORS};
    return (size_t)count[parts];
}

static void run(long n, size_t size) {
    for (int i = 0; i < ranks; i++) {
        counts[i] = (int)size;
        starts[i] = i * (int)size;
        words[i] = (int)size / WORDS;
        types[i] = MPI_BYTE;
    }
    static long mark;
    char *source = family->input == IN_PLACE ? in : out;
    for (int root = 0; n > 0; n--, root = root + 1 < ranks ? root + 1 : 0) {
        mark++;
        for (size_t part = count_of(family->sent, root); part-- > 0;)
            freshen(source + part * size, size, mark);
        family->call((int)size, root);
        for (size_t part = count_of(family->received, root); part-- > 0;)
            expect_fresh(in + part * size, size, mark, family->name);
    }
}

static void barrier(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++)
        MPI_Barrier(WORLD);
}

static void ibarrier(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++) {
        MPI_Ibarrier(WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    find_ranks();
    expect(ranks >= 2 && ranks <= MOST_RANKS, "set-up");
    out = sweep_buffer(ROOM);
    in = sweep_buffer(ROOM);
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &ring);
    row("barrier", barrier, 0, 1);
    row("ibarrier", ibarrier, 0, 1);
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        family = &families[i];
        int has_parts = family->sent >= EACH || family->received >= EACH;
        sweep(family->name, run, family->unit, has_parts ? ROOM / (size_t)ranks : LARGEST, 1);
    }
    return MPI_Finalize();
}
