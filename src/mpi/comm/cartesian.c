/* Cartesian topologies. Ranks count through the last dimension first. */
#include "mpi/comm/topology.h"

/* -1 if the coordinate lies outside a dimension that is not periodic. */
static int wrap(const struct dimension *dimension, long coordinate) {
    long size = dimension->size;
    if (dimension->is_periodic)
        return (int)((coordinate % size + size) % size);
    return coordinate >= 0 && coordinate < size ? (int)coordinate : -1;
}

static int stride_of(const struct topology *grid, int direction) {
    int stride = 1;
    for (int later = direction + 1; later < grid->dimension_count; later++)
        stride *= grid->dimensions[later].size;
    return stride;
}

static int shifted(const struct dimension *dimension, int stride, int rank, long distance) {
    int coordinate = wrap(dimension, dimension->coordinate + distance);
    return coordinate < 0 ? MPI_PROC_NULL : rank + (coordinate - dimension->coordinate) * stride;
}

/* Takes over the dimensions, and fills in their coordinates. */
static void lay_out_grid(struct comm *comm, struct dimension *dimensions, int count) {
    struct topology *grid = topology_create(MPI_CART);
    grid->dimension_count = count;
    grid->dimensions = dimensions;
    int *neighbours = hw_allocate_zeroed(count, 2 * sizeof *neighbours);
    int rank = comm->team->rank, stride = 1;
    for (int i = count - 1; i >= 0; i--) {
        dimensions[i].coordinate = rank / stride % dimensions[i].size;
        neighbours[2 * i] = shifted(&dimensions[i], stride, rank, -1);
        neighbours[2 * i + 1] = shifted(&dimensions[i], stride, rank, 1);
        stride *= dimensions[i].size;
    }
    grid->in = (struct neighbours){.count = 2 * count, .ranks = neighbours};
    grid->out = grid->in;
    comm->topology = grid;
}

static int measure_grid(struct comm *comm, int ndims, const int dims[], const int periods[],
                        int *size) {
    REQUIRE_INTRA(comm);
    REQUIRE_NOT_NEGATIVE(comm, ndims, MPI_ERR_DIMS);
    REQUIRE_ARRAY(comm, dims, ndims);
    REQUIRE_ARRAY(comm, periods, ndims);
    *size = 1;
    for (int i = 0; i < ndims; i++) {
        REQUIRE(comm, dims[i] > 0, MPI_ERR_DIMS, "dimension %d has size %d", i, dims[i]);
        REQUIRE(comm, dims[i] <= comm->team->size / *size, MPI_ERR_ARG,
                "the grid has more places than the communicator's %d ranks", comm->team->size);
        *size *= dims[i];
    }
    return MPI_SUCCESS;
}

int PMPI_Cart_create(MPI_Comm handle, int ndims, const int dims[], const int periods[], int reorder,
                     MPI_Comm *result) {
    (void)reorder;
    struct comm *parent = NEED_COMM(handle);
    REQUIRE_POINTER(parent, result);
    *result = MPI_COMM_NULL;
    int size;
    TRY(measure_grid(parent, ndims, dims, periods, &size));
    struct comm *comm = comm_create_prefix(parent, size);
    *result = comm_handle(comm);
    if (!comm)
        return MPI_SUCCESS;
    struct dimension *dimensions = hw_allocate_zeroed(ndims, sizeof *dimensions);
    for (int i = 0; i < ndims; i++)
        dimensions[i] = (struct dimension){.size = dims[i], .is_periodic = periods[i]};
    lay_out_grid(comm, dimensions, ndims);
    return MPI_SUCCESS;
}

int PMPI_Cart_map(MPI_Comm handle, int ndims, const int dims[], const int periods[], int *rank) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_POINTER(comm, rank);
    int size;
    TRY(measure_grid(comm, ndims, dims, periods, &size));
    *rank = comm->team->rank < size ? comm->team->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

/* The rank in the whole grid of a rank of this process's subgrid. */
static int rank_in_grid(const struct topology *grid, const int remain[], int rank_in_subgrid) {
    int rank = 0, stride = 1;
    for (int i = grid->dimension_count - 1; i >= 0; i--) {
        const struct dimension *dimension = &grid->dimensions[i];
        rank += stride * (remain[i] ? rank_in_subgrid % dimension->size : dimension->coordinate);
        rank_in_subgrid /= remain[i] ? dimension->size : 1;
        stride *= dimension->size;
    }
    return rank;
}

int PMPI_Cart_sub(MPI_Comm handle, const int remain_dims[], MPI_Comm *result) {
    struct comm *parent = NEED_COMM(handle);
    const struct topology *grid = NEED_TOPOLOGY(parent, MPI_CART);
    REQUIRE_ARRAY(parent, remain_dims, grid->dimension_count);
    REQUIRE_POINTER(parent, result);
    struct dimension *kept = hw_allocate_zeroed(grid->dimension_count, sizeof *kept);
    int count = 0, size = 1;
    for (int i = 0; i < grid->dimension_count; i++) {
        if (remain_dims[i]) {
            kept[count++] = grid->dimensions[i];
            size *= grid->dimensions[i].size;
        }
    }
    int *peers = hw_allocate_zeroed(size, sizeof *peers);
    for (int rank = 0; rank < size; rank++)
        peers[rank] = hw_team_peer(parent->team, rank_in_grid(grid, remain_dims, rank));
    struct hw_group *members = hw_group_listed(peers, size);
    struct comm *comm = comm_create_subset(parent, members, rank_in_grid(grid, remain_dims, 0));
    hw_group_release(members);
    free(peers);
    lay_out_grid(comm, kept, count);
    *result = comm_handle(comm);
    return MPI_SUCCESS;
}

int PMPI_Cartdim_get(MPI_Comm handle, int *ndims) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *grid = NEED_TOPOLOGY(comm, MPI_CART);
    REQUIRE_POINTER(comm, ndims);
    *ndims = grid->dimension_count;
    return MPI_SUCCESS;
}

static int check_room(struct comm *comm, int maxdims, const int *array, const char *name) {
    int count = comm->topology->dimension_count;
    REQUIRE(comm, maxdims >= count, MPI_ERR_ARG, "maxdims is %d, but the grid has %d dimensions",
            maxdims, count);
    REQUIRE(comm, array || count == 0, MPI_ERR_ARG, "%s is NULL", name);
    return MPI_SUCCESS;
}

int PMPI_Cart_get(MPI_Comm handle, int maxdims, int dims[], int periods[], int coords[]) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *grid = NEED_TOPOLOGY(comm, MPI_CART);
    TRY(check_room(comm, maxdims, dims, "dims"));
    TRY(check_room(comm, maxdims, periods, "periods"));
    TRY(check_room(comm, maxdims, coords, "coords"));
    for (int i = 0; i < grid->dimension_count; i++) {
        dims[i] = grid->dimensions[i].size;
        periods[i] = grid->dimensions[i].is_periodic;
        coords[i] = grid->dimensions[i].coordinate;
    }
    return MPI_SUCCESS;
}

int PMPI_Cart_coords(MPI_Comm handle, int rank, int maxdims, int coords[]) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *grid = NEED_TOPOLOGY(comm, MPI_CART);
    REQUIRE_BELOW(comm, rank, comm->team->size, MPI_ERR_RANK);
    TRY(check_room(comm, maxdims, coords, "coords"));
    for (int i = grid->dimension_count - 1; i >= 0; i--) {
        coords[i] = rank % grid->dimensions[i].size;
        rank /= grid->dimensions[i].size;
    }
    return MPI_SUCCESS;
}

int PMPI_Cart_rank(MPI_Comm handle, const int coords[], int *result) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *grid = NEED_TOPOLOGY(comm, MPI_CART);
    REQUIRE_ARRAY(comm, coords, grid->dimension_count);
    REQUIRE_POINTER(comm, result);
    int rank = 0;
    for (int i = 0; i < grid->dimension_count; i++) {
        const struct dimension *dimension = &grid->dimensions[i];
        int coordinate = wrap(dimension, coords[i]);
        REQUIRE(comm, coordinate >= 0, MPI_ERR_ARG,
                "coordinate %d lies outside dimension %d, which has size %d and is not periodic",
                coords[i], i, dimension->size);
        rank = rank * dimension->size + coordinate;
    }
    *result = rank;
    return MPI_SUCCESS;
}

int PMPI_Cart_shift(MPI_Comm handle, int direction, int distance, int *source, int *destination) {
    struct comm *comm = NEED_COMM(handle);
    const struct topology *grid = NEED_TOPOLOGY(comm, MPI_CART);
    REQUIRE(comm, grid->dimension_count > 0, MPI_ERR_TOPOLOGY, "the grid has no dimensions");
    REQUIRE_BELOW(comm, direction, grid->dimension_count, MPI_ERR_ARG);
    REQUIRE_POINTER(comm, source);
    REQUIRE_POINTER(comm, destination);
    const struct dimension *dimension = &grid->dimensions[direction];
    int stride = stride_of(grid, direction);
    *source = shifted(dimension, stride, comm->team->rank, -(long)distance);
    *destination = shifted(dimension, stride, comm->team->rank, distance);
    return MPI_SUCCESS;
}
