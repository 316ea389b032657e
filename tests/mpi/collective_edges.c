/* Exchanges on grids against a model, and long parts, often enough that they run on slots.
 * Ranks: 2 3 6 */
#include "collectives.h"

enum { DIMENSIONS = 3, EDGES = 2 * DIMENSIONS, TRIALS = 130 };

/* Of the words that a rank sends on an edge. */
static int count_on(const struct trial *t, int rank, int edge) {
    return rank == MPI_PROC_NULL ? 1 : count_between(t, rank * EDGES + edge, EVERYBODY);
}

static void try_exchange(struct trial *t, const int *neighbors, int out_step, int in_step) {
    int out_counts[EDGES];
    int in_counts[EDGES];
    for (int edge = 0; edge < EDGES; edge++) {
        out_counts[edge] = count_on(t, t->rank, edge);
        in_counts[edge] = t->variant ? count_on(t, neighbors[edge], edge ^ 1) : t->count;
    }
    struct words *out = words_create(out_step, EDGES, out_counts, t->variant);
    struct words *in = words_create(in_step, EDGES, in_counts, t->variant);
    struct words *wanted = words_create(in_step, EDGES, in_counts, t->variant);
    for (int edge = 0; edge < EDGES; edge++) {
        words_fill(out, edge, t, 0, t->rank, edge);
        if (neighbors[edge] != MPI_PROC_NULL)
            words_fill(wanted, edge, t, 0, neighbors[edge], edge ^ 1);
    }
    if (t->variant)
        START(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, out->memory, out->counts,
              out->starts, out->type, in->memory, in->counts, in->starts, in->type);
    else
        START(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, out->memory, t->count, out->type,
              in->memory, t->count, in->type);
    complete(t);
    words_compare(t, in, wanted, in->length);
    words_free(out);
    words_free(in);
    words_free(wanted);
}

/* The last dimension has one rank, so it leads nowhere or back. */
static void try_grid(const int *periods) {
    struct trial t = {.rank = rank_in(MPI_COMM_WORLD), .size = size_of(MPI_COMM_WORLD)};
    int sizes[DIMENSIONS] = {0, 0, 1};
    int neighbors[EDGES];
    MPI_Dims_create(t.size, DIMENSIONS, sizes);
    MPI_Cart_create(MPI_COMM_WORLD, DIMENSIONS, sizes, periods, 0, &t.comm);
    for (int edge = 0; edge < EDGES; edge += 2)
        MPI_Cart_shift(t.comm, edge / 2, 1, &neighbors[edge], &neighbors[edge + 1]);

    uint64_t state = (uint64_t)t.size + (uint64_t)periods[0];
    uint64_t own_state = (uint64_t)t.rank;
    for (int trial = 0; trial < 2 * TRIALS; trial++) {
        t.seed = random_next(&state);
        t.form = trial >= TRIALS;
        t.variant = (int)random_below(&state, 2);
        t.count = trial % 16 ? (int)random_size(&state, 12) : (int)random_below(&state, 1 << 16);
        int out_step = 1 + (random_below(&own_state, 3) == 0);
        try_exchange(&t, neighbors, out_step, 1 + (random_below(&own_state, 3) == 0));
    }
    MPI_Comm_free(&t.comm);
}

/* The root keeps what fits of a part that is too long for any post, and the team stays usable. */
static void long_truncation(void) {
    enum { SENT = 200000, TAKEN = 70001 };
    int rank = rank_in(MPI_COMM_WORLD);
    struct trial t = {.rank = rank, .size = size_of(MPI_COMM_WORLD)};
    CHECK(t.size > 1);
    int counts[MOST_RANKS] = {[1] = TAKEN};
    struct words *out = words_create(1, 1, (int[]){rank == 1 ? SENT : 0}, 0);
    struct words *in = words_create(1, t.size, counts, 1);
    struct words *wanted = words_create(1, t.size, counts, 1);
    words_fill(out, 0, &t, 0, rank, 0);
    if (rank == 0)
        words_fill(wanted, 1, &t, 0, 1, 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 8; i++) {
        int code = MPI_Gatherv(out->memory, out->counts[0], out->type, in->memory, in->counts,
                               in->starts, in->type, 0, MPI_COMM_WORLD);
        CHECK_FAILS(code, rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        words_compare(&t, in, wanted, in->length);
    }
    words_free(out);
    words_free(in);
    words_free(wanted);
}

/* One part takes several rounds, and its reader sends only short ones. */
static void lopsided_alltoall(void) {
    enum { LONG = 100003 };
    struct trial t = {.rank = rank_in(MPI_COMM_WORLD), .size = size_of(MPI_COMM_WORLD)};
    for (int few = 0; few < 2000; few = 9 * few + 1) {
        int out_counts[MOST_RANKS];
        int in_counts[MOST_RANKS];
        for (int rank = 0; rank < t.size; rank++) {
            out_counts[rank] = t.rank == 1 && rank == 0 ? LONG : few;
            in_counts[rank] = t.rank == 0 && rank == 1 ? LONG : few;
        }
        struct words *out = words_create(1, t.size, out_counts, 1);
        struct words *in = words_create(1, t.size, in_counts, 1);
        struct words *wanted = words_create(1, t.size, in_counts, 1);
        for (int rank = 0; rank < t.size; rank++) {
            words_fill(out, rank, &t, few, t.rank, rank);
            words_fill(wanted, rank, &t, few, rank, t.rank);
        }
        MPI_Alltoallv(out->memory, out->counts, out->starts, out->type, in->memory, in->counts,
                      in->starts, in->type, MPI_COMM_WORLD);
        words_compare(&t, in, wanted, in->length);
        words_free(out);
        words_free(in);
        words_free(wanted);
    }
}

/* Parts that no cache holds are written in a way of their own. */
static void huge_gather(void) {
    enum { COUNT = (1 << 22) + 3 };
    struct trial t = {.rank = rank_in(MPI_COMM_WORLD), .size = 2};
    struct words *out = words_create(1, 1, (int[]){COUNT}, 0);
    struct words *in = words_create(1, t.rank ? 0 : 2, (int[]){COUNT, COUNT}, 0);
    words_fill(out, 0, &t, 0, t.rank, 0);
    MPI_Gather(out->memory, COUNT, out->type, in->memory, COUNT, in->type, 0, MPI_COMM_WORLD);
    for (int i = 0; t.rank == 0 && i < 2 * COUNT; i++)
        CHECK_EQUAL(in->memory[i], word(&t, 0, i / COUNT, 0, i % COUNT));
    CHECK_EQUAL(in->memory[in->length - 1], UNTOUCHED);
    words_free(out);
    words_free(in);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Type_create_resized(MPI_UINT32_T, 0, 2 * sizeof(uint32_t), &gapped);
    MPI_Type_commit(&gapped);
    try_grid((int[]){1, 1, 0});
    try_grid((int[]){0, 1, 1});
    long_truncation();
    lopsided_alltoall();
    if (size_of(MPI_COMM_WORLD) == 2)
        huge_gather();
    MPI_Type_free(&gapped);
    return MPI_Finalize();
}
