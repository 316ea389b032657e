/* Grids, graphs and the hardware. Ranks: 1 7 */
#include "job.h"
#include "support/random.h"

#include <sched.h>

static int me, size;

static void dims_are_as_even_as_can_be(void) {
    for (int nodes = 1; nodes <= 400; nodes++) {
        int best = nodes, dims[4] = {0, 0, 2, 0};
        for (int a = 1; a * a * a <= nodes; a++)
            for (int b = a; a * b * b <= nodes; b++)
                if (nodes % (a * b) == 0 && nodes / (a * b) - a < best)
                    best = nodes / (a * b) - a;
        MPI_Dims_create(2 * nodes, 4, dims);
        CHECK(dims[0] * dims[1] * dims[3] == nodes && dims[2] == 2);
        CHECK(dims[0] >= dims[1] && dims[1] >= dims[3] && dims[0] - dims[3] == best);
    }
    const int hard[] = {2095133040, 2147483647, 1 << 30};
    for (int i = 0; i < 3; i++) {
        int dims[40] = {0};
        long product = 1;
        MPI_Dims_create(hard[i], 40, dims);
        for (int at = 0; at < 40; at++)
            product *= dims[at];
        CHECK_EQUAL(product, hard[i]);
    }
    int tie[3] = {0}; /* 20 x 18 x 14 is as even */
    MPI_Dims_create(5040, 3, tie);
    CHECK(tie[0] == 21 && tie[1] == 16 && tie[2] == 15);
    CHECK_FAILS(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
}

static void grid(void) {
    int rows = size >= 6 ? 2 : 1, columns = size >= 6 ? 3 : 1;
    MPI_Comm original, comm = MPI_COMM_SELF, line;
    CHECK_FAILS(MPI_Cart_create(MPI_COMM_WORLD, 1, &(int){size + 1}, &(int){0}, 0, &comm),
                MPI_ERR_ARG);
    CHECK(comm == MPI_COMM_NULL);
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){rows, columns}, (int[]){0, 1}, 1, &original);
    CHECK_EQUAL(original == MPI_COMM_NULL, me >= rows * columns);
    if (original == MPI_COMM_NULL)
        return;
    MPI_Comm_dup(original, &comm);
    MPI_Comm_free(&original);

    int row = me / columns, column = me % columns, dims[2], periods[2], at[2], from, to;
    MPI_Cart_get(comm, 2, dims, periods, at);
    CHECK(dims[0] == rows && periods[1] && !periods[0] && at[0] == row && at[1] == column);
    MPI_Cart_rank(comm, (int[]){row, column - 2 * columns}, &to);
    CHECK_EQUAL(to, me);
    CHECK_FAILS(MPI_Cart_rank(comm, (int[]){rows, 0}, &to), MPI_ERR_ARG);
    MPI_Cart_coords(comm, rows * columns - 1, 2, at);
    CHECK(at[0] == rows - 1 && at[1] == columns - 1);
    MPI_Cart_shift(comm, 0, 1, &from, &to);
    CHECK_EQUAL(from, row > 0 ? me - columns : MPI_PROC_NULL);
    CHECK_EQUAL(to, row + 1 < rows ? me + columns : MPI_PROC_NULL);
    MPI_Cart_shift(comm, 1, -1, &from, &to);
    CHECK_EQUAL(from, row * columns + (column + 1) % columns);

    MPI_Cart_sub(comm, (int[]){1, 0}, &line);
    check_peers(line, me, (int[]){column, columns + column}, rows);
    MPI_Comm_free(&line);
    MPI_Cart_sub(comm, (int[]){0, 0}, &line);
    MPI_Cartdim_get(line, &to);
    CHECK(to == 0 && size_of(line) == 1);
    MPI_Comm_free(&line);
    CHECK_FAILS(MPI_Graph_neighbors_count(comm, 0, &to), MPI_ERR_TOPOLOGY);
    MPI_Comm_free(&comm);
}

static void ring(void) {
    int index[MOST_RANKS], edges[2 * MOST_RANKS], seen[2 * MOST_RANKS], count, kind;
    for (int node = 0; node < size; node++) {
        index[node] = 2 * node + 2;
        edges[2 * node] = (node + 1) % size;
        edges[2 * node + 1] = node;
    }
    MPI_Comm comm;
    MPI_Graph_create(MPI_COMM_WORLD, size, index, edges, 0, &comm);
    MPI_Topo_test(comm, &kind);
    MPI_Graph_neighbors_count(comm, me, &count);
    MPI_Graph_neighbors(comm, me, 2, seen);
    CHECK(kind == MPI_GRAPH && count == 2 && seen[0] == (me + 1) % size && seen[1] == me);
    MPI_Graph_get(comm, size, 2 * size, index, seen);
    CHECK(memcmp(seen, edges, 2 * size * sizeof *edges) == 0);
    MPI_Comm_free(&comm);
}

/* Edge i has weight i, and a random rank names it. */
static void random_graph(uint64_t seed) {
    enum { EDGES = 30 };
    int from[EDGES], to[EDGES], named[4][EDGES], count = 0, degrees[2] = {0};
    for (int i = 0; i < EDGES; i++) {
        from[i] = (int)random_below(&seed, size);
        to[i] = (int)random_below(&seed, size);
        degrees[0] += to[i] == me;
        degrees[1] += from[i] == me;
        named[0][count] = from[i];
        named[1][count] = 1;
        named[2][count] = to[i];
        named[3][count] = i;
        count += (int)random_below(&seed, size) == me;
    }
    MPI_Comm comm;
    MPI_Dist_graph_create(MPI_COMM_WORLD, count, named[0], named[1], named[2],
                          count ? named[3] : MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &comm);
    int in, out, weighted, ranks[2][EDGES], weights[2][EDGES];
    MPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    CHECK(in == degrees[0] && out == degrees[1] && weighted);
    MPI_Dist_graph_neighbors(comm, in, ranks[0], weights[0], out, ranks[1], weights[1]);
    for (int i = 0; i < in; i++)
        CHECK(from[weights[0][i]] == ranks[0][i] && to[weights[0][i]] == me);
    for (int i = 0; i < out; i++)
        CHECK(to[weights[1][i]] == ranks[1][i] && from[weights[1][i]] == me);
    MPI_Comm_free(&comm);

    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in, ranks[0], MPI_UNWEIGHTED, out, ranks[1],
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
    MPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    CHECK(in == degrees[0] && out == degrees[1] && !weighted);
    MPI_Comm_free(&comm);
}

/* A neighbour that is MPI_PROC_NULL keeps its place in the buffers, as at the edge of a grid. */
static void check_line_and_free(MPI_Comm comm, const int sides[2]) {
    int heard[2] = {-7, -7};
    CHECK_EQUAL(MPI_Neighbor_allgather(&me, 1, MPI_INT, heard, 1, MPI_INT, comm), MPI_SUCCESS);
    for (int i = 0; i < 2; i++)
        CHECK_EQUAL(heard[i], sides[i] == MPI_PROC_NULL ? -7 : sides[i]);
    MPI_Comm_free(&comm);
}

static void line_with_open_ends(void) {
    int index[MOST_RANKS], edges[MOST_RANKS][2];
    for (int node = 0; node < size; node++) {
        index[node] = 2 * node + 2;
        edges[node][0] = node > 0 ? node - 1 : MPI_PROC_NULL;
        edges[node][1] = node + 1 < size ? node + 1 : MPI_PROC_NULL;
    }
    const int *sides = edges[me];
    MPI_Comm comm;
    CHECK_EQUAL(MPI_Graph_create(MPI_COMM_WORLD, size, index, edges[0], 0, &comm), MPI_SUCCESS);
    check_line_and_free(comm, sides);
    CHECK_EQUAL(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, sides, MPI_UNWEIGHTED, 2, sides,
                                               MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm),
                MPI_SUCCESS);
    check_line_and_free(comm, sides);

    CHECK_EQUAL(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &me, (int[]){2}, sides, MPI_UNWEIGHTED,
                                      MPI_INFO_NULL, 0, &comm),
                MPI_SUCCESS);
    int in, out, weighted;
    MPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    CHECK(in == (me > 0) + (me + 1 < size) && out == 2);
    MPI_Comm_free(&comm);
    CHECK_FAILS(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &size, MPI_UNWEIGHTED, 0, NULL,
                                               MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm),
                MPI_ERR_RANK);
}

/* 0 for MPI_COMM_NULL. */
static int split_size(int type, const char *key, const char *value) {
    MPI_Info info;
    MPI_Comm comm;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    CHECK_EQUAL(MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &comm), MPI_SUCCESS);
    MPI_Info_free(&info);
    if (comm == MPI_COMM_NULL)
        return 0;
    int result = size_of(comm);
    MPI_Comm_free(&comm);
    return result;
}

static void hardware(void) {
    int cpu = sched_getcpu();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK_EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    MPI_Info info;
    MPI_Get_hw_resource_info(&info);
    CHECK(same_text(value_of(info, "hwloc://Machine"), "true"));
    bool is_bound = same_text(value_of(info, "hwloc://PU"), "true"); /* unless a thread is not */
    MPI_Info_free(&info);

    MPI_Comm node, same_cpu;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_split(node, is_bound ? cpu : MPI_UNDEFINED, 0, &same_cpu);
    const char *key = "mpi_hw_resource_type";
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_HW_GUIDED, key, "mpi_shared_memory"), size_of(node));
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_HW_GUIDED, key, "hwloc://PU"),
                is_bound ? size_of(same_cpu) : 0);
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_HW_GUIDED, key, "nonsense"), 0);
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF"), 1);
    CHECK_EQUAL(split_size(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://WORLD"), size);
    CHECK(split_size(MPI_COMM_TYPE_HW_UNGUIDED, "unused", "") < size);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    me = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
    if (me == 0)
        dims_are_as_even_as_can_be();
    grid();
    ring();
    line_with_open_ends();
    for (uint64_t seed = 0; seed < 5; seed++)
        random_graph(seed);
    hardware();
    return MPI_Finalize();
}
