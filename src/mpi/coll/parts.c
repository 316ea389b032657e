#include "mpi/coll/parts.h"

static struct hw_buffer find_by_count(const struct hw_parts *parts, int index) {
    const struct side *side = parts->context;
    return datatype_items(side->type, side->base, (MPI_Aint)number_at(side->displacements, index),
                          (size_t)number_at(side->counts, index));
}

/* The type of an empty part may be anything. */
static struct hw_buffer find_by_type(const struct hw_parts *parts, int index) {
    const struct side *side = parts->context;
    size_t count = (size_t)number_at(side->counts, index);
    void *base = (void *)((uintptr_t)side->base + (size_t)number_at(side->displacements, index));
    if (count == 0)
        return hw_bytes(base, 0);
    return datatype_items(FIND(KIND_DATATYPE, side->datatypes[index]), base, 0, count);
}

/* With MPI_BOTTOM, a displacement supplies the address. */
static int check_part(struct comm *comm, const struct side *side, int index, MPI_Datatype datatype,
                      struct datatype **type) {
    MPI_Count count = number_at(side->counts, index);
    if (!side->base && number_at(side->displacements, index))
        return datatype_check(comm, count, datatype, type);
    struct hw_buffer unused;
    return datatype_buffer(comm, side->base, count, datatype, &unused, type);
}

int take_varied_parts(struct comm *comm, struct side *side, int count, struct hw_parts *parts) {
    *parts = (struct hw_parts){.find = side->shape == TYPES_VARY ? find_by_type : find_by_count,
                               .context = side};
    if (count == 0)
        return MPI_SUCCESS;
    REQUIRE(comm, side->counts.array, MPI_ERR_ARG, "the array of counts is NULL");
    REQUIRE(comm, side->displacements.array, MPI_ERR_ARG, "the array of displacements is NULL");
    REQUIRE(comm, side->shape != TYPES_VARY || side->datatypes, MPI_ERR_ARG,
            "the array of datatypes is NULL");
    int largest = 0;
    for (int i = 0; i < count; i++) {
        MPI_Count items = number_at(side->counts, i);
        REQUIRE(comm, items >= 0, MPI_ERR_COUNT, "count %d is %lld, which is negative", i,
                (long long)items);
        if (items > number_at(side->counts, largest))
            largest = i;
        if (side->shape == TYPES_VARY && items)
            TRY(check_part(comm, side, i, side->datatypes[i], &side->type));
    }
    if (side->shape == COUNTS_VARY)
        return check_part(comm, side, largest, side->datatype, &side->type);
    return MPI_SUCCESS;
}
