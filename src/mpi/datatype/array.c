/* Parts of many-dimensional arrays: subarrays, and block-cyclic distributions. Both are built a
 * dimension at a time from the fastest one, each resized to the whole of that dimension. */
#include "mpi/datatype/shape.h"

/* Of `size` items, take `length` from `start` on, and again every `period` items. */
struct dimension {
    MPI_Count size, length;
    wide start, period;
};

static int add_dimension(struct shape *shape, const struct datatype *item, struct dimension cut) {
    wide spare = cut.size - cut.start - cut.length;
    MPI_Count blocks = spare < cut.period ? spare >= 0 : (MPI_Count)(spare / cut.period + 1);
    wide rest_start = cut.start + blocks * cut.period;
    if (blocks)
        TRY(shape_add_blocks(shape, cut.start * item->extent, item, cut.length, blocks,
                             blocks > 1 ? cut.period * item->extent : 0));
    if (rest_start < cut.size)
        shape_add(shape, rest_start * item->extent, item, (MPI_Count)(cut.size - rest_start),
                  item->extent);
    shape_resize(shape, 0, (wide)cut.size * item->extent);
    return MPI_SUCCESS;
}

static int add_dimensions(struct shape *shape, const struct dimension *cuts, int ndims, int order,
                          const struct datatype *old) {
    TRY(add_dimension(shape, old, cuts[order == MPI_ORDER_C ? ndims - 1 : 0]));
    for (int i = 1; i < ndims; i++) {
        struct datatype slice;
        TRY(shape_finish(shape, &slice));
        int error = add_dimension(shape, &slice, cuts[order == MPI_ORDER_C ? ndims - 1 - i : i]);
        hw_layout_release(slice.layout);
        TRY(error);
    }
    return MPI_SUCCESS;
}

/* Frees `cuts`. */
static int create_array(const struct ingredients *from, struct dimension *cuts, int ndims,
                        int order, struct datatype **type) {
    struct shape shape = {0};
    int error = add_dimensions(&shape, cuts, ndims, order, from->old);
    free(cuts);
    return error ? error : datatype_create(&shape, from, type);
}

static int check_array(int ndims, int order, struct numbers sizes) {
    REQUIRE(NULL, ndims > 0, MPI_ERR_DIMS, "ndims is %d, but must be at least 1", ndims);
    REQUIRE(NULL, order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN, MPI_ERR_ARG,
            "order is %d, which is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order);
    REQUIRE(NULL, sizes.values, MPI_ERR_ARG, "the array of sizes is NULL");
    for (int i = 0; i < ndims; i++)
        REQUIRE(NULL, number_at(sizes, i) >= 0, MPI_ERR_ARG,
                "the size of dimension %d is %lld, which is negative", i,
                (long long)number_at(sizes, i));
    return MPI_SUCCESS;
}

static int subarray(int ndims, struct numbers sizes, struct numbers subsizes, struct numbers starts,
                    int order, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    TRY(check_array(ndims, order, sizes));
    REQUIRE(NULL, subsizes.values, MPI_ERR_ARG, "array_of_subsizes is NULL");
    REQUIRE(NULL, starts.values, MPI_ERR_ARG, "array_of_starts is NULL");
    for (int i = 0; i < ndims; i++) {
        long long size = number_at(sizes, i), length = number_at(subsizes, i);
        long long start = number_at(starts, i);
        REQUIRE(NULL, length >= 0 && start >= 0 && start <= size - length, MPI_ERR_ARG,
                "%lld elements from %lld on do not fit dimension %d, which has %lld", length, start,
                i, size);
    }
    struct datatype *old = NEED_DATATYPE(NULL, oldtype), *type;
    REQUIRE_POINTER(NULL, newtype);

    struct dimension *cuts = hw_allocate((size_t)ndims * sizeof *cuts);
    for (int i = 0; i < ndims; i++)
        cuts[i] = (struct dimension){.size = number_at(sizes, i),
                                     .length = number_at(subsizes, i),
                                     .start = number_at(starts, i),
                                     .period = (wide)number_at(sizes, i) + 1};
    struct ingredients from = {MPI_COMBINER_SUBARRAY,
                               ARGUMENTS({INTS(&ndims), 1}, {sizes, ndims}, {subsizes, ndims},
                                         {starts, ndims}, {INTS(&order), 1}),
                               .old = old};
    TRY(create_array(&from, cuts, ndims, order, &type));
    *newtype = datatype_handle(type);
    return MPI_SUCCESS;
}

static int check_distribution(int dimension, MPI_Count size, int distribution, int argument,
                              int processes) {
    REQUIRE(NULL, processes > 0, MPI_ERR_ARG, "dimension %d has %d processes", dimension,
            processes);
    if (distribution == MPI_DISTRIBUTE_NONE)
        return MPI_SUCCESS;
    REQUIRE(NULL, distribution == MPI_DISTRIBUTE_BLOCK || distribution == MPI_DISTRIBUTE_CYCLIC,
            MPI_ERR_ARG, "dimension %d has distribution %d, which is no MPI_DISTRIBUTE_ constant",
            dimension, distribution);
    if (argument == MPI_DISTRIBUTE_DFLT_DARG)
        return MPI_SUCCESS;
    REQUIRE(NULL, argument > 0, MPI_ERR_ARG, "dimension %d has blocks of %d elements", dimension,
            argument);
    REQUIRE(NULL, distribution != MPI_DISTRIBUTE_BLOCK || (MPI_Count)argument * processes >= size,
            MPI_ERR_ARG, "%d blocks of %d elements do not cover dimension %d, which has %lld",
            processes, argument, dimension, (long long)size);
    return MPI_SUCCESS;
}

/* Every distribution is a cyclic one with blocks of some length. */
static MPI_Count block_length(MPI_Count size, int distribution, int argument, int processes) {
    if (size == 0)
        return 1;
    if (distribution == MPI_DISTRIBUTE_NONE)
        return size;
    if (argument != MPI_DISTRIBUTE_DFLT_DARG)
        return argument;
    return distribution == MPI_DISTRIBUTE_BLOCK ? (size - 1) / processes + 1 : 1;
}

static int darray(int size, int rank, int ndims, struct numbers sizes, const int *distributions,
                  const int *arguments, const int *processes, int order, MPI_Datatype oldtype,
                  MPI_Datatype *newtype) {
    REQUIRE(NULL, size > 0, MPI_ERR_ARG, "size is %d, but must be at least 1", size);
    REQUIRE_BELOW(NULL, rank, size, MPI_ERR_RANK);
    TRY(check_array(ndims, order, sizes));
    REQUIRE(NULL, distributions && arguments && processes, MPI_ERR_ARG,
            "array_of_distribs, array_of_dargs or array_of_psizes is NULL");
    double grid = 1;
    for (int i = 0; i < ndims; i++) {
        TRY(check_distribution(i, number_at(sizes, i), distributions[i], arguments[i],
                               processes[i]));
        grid *= processes[i];
    }
    REQUIRE(NULL, grid == size, MPI_ERR_ARG, "the grid has %.0f processes, but size is %d", grid,
            size);
    struct datatype *old = NEED_DATATYPE(NULL, oldtype), *type;
    REQUIRE_POINTER(NULL, newtype);

    struct dimension *cuts = hw_allocate((size_t)ndims * sizeof *cuts);
    /* The grid of processes is in C's order, whatever the array's is. */
    for (int i = ndims - 1, place = rank; i >= 0; place /= processes[i--]) {
        MPI_Count items = number_at(sizes, i);
        MPI_Count length = block_length(items, distributions[i], arguments[i], processes[i]);
        cuts[i] = (struct dimension){.size = items,
                                     .length = length,
                                     .start = (wide)length * (place % processes[i]),
                                     .period = (wide)length * processes[i]};
    }
    struct ingredients from = {MPI_COMBINER_DARRAY,
                               ARGUMENTS({INTS(((int[]){size, rank, ndims})), 3}, {sizes, ndims},
                                         {INTS(distributions), ndims}, {INTS(arguments), ndims},
                                         {INTS(processes), ndims}, {INTS(&order), 1}),
                               .old = old};
    TRY(create_array(&from, cuts, ndims, order, &type));
    *newtype = datatype_handle(type);
    return MPI_SUCCESS;
}

int PMPI_Type_create_subarray(int ndims, const int sizes[], const int subsizes[],
                              const int starts[], int order, MPI_Datatype oldtype,
                              MPI_Datatype *newtype) {
    return subarray(ndims, INTS(sizes), INTS(subsizes), INTS(starts), order, oldtype, newtype);
}

int PMPI_Type_create_subarray_c(int ndims, const MPI_Count sizes[], const MPI_Count subsizes[],
                                const MPI_Count starts[], int order, MPI_Datatype oldtype,
                                MPI_Datatype *newtype) {
    return subarray(ndims, COUNTS(sizes), COUNTS(subsizes), COUNTS(starts), order, oldtype,
                    newtype);
}

int PMPI_Type_create_darray(int size, int rank, int ndims, const int sizes[],
                            const int distributions[], const int arguments[], const int processes[],
                            int order, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    return darray(size, rank, ndims, INTS(sizes), distributions, arguments, processes, order,
                  oldtype, newtype);
}

int PMPI_Type_create_darray_c(int size, int rank, int ndims, const MPI_Count sizes[],
                              const int distributions[], const int arguments[],
                              const int processes[], int order, MPI_Datatype oldtype,
                              MPI_Datatype *newtype) {
    return darray(size, rank, ndims, COUNTS(sizes), distributions, arguments, processes, order,
                  oldtype, newtype);
}
