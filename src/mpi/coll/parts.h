/* The arguments that name one side of a collective, and how they become hw_parts. */
#pragma once

#include "mpi/coll/form.h"

#pragma GCC visibility push(hidden)

/* An array of ints, or of a large-count twin's 64-bit numbers. */
struct numbers {
    const void *array;
    bool is_wide;
};

#define NUMBERS(array) ((struct numbers){array, sizeof *(array) > sizeof(int)})

HW_INLINE MPI_Count number_at(struct numbers numbers, int index) {
    _Static_assert(sizeof(MPI_Aint) == sizeof(MPI_Count), "displacements are read as counts");
    return numbers.is_wide ? ((const MPI_Count *)numbers.array)[index]
                           : ((const int *)numbers.array)[index];
}

struct side {
    enum { EVEN, COUNTS_VARY, TYPES_VARY } shape;
    const void *base;
    MPI_Count count;
    MPI_Datatype datatype;
    struct numbers counts, displacements;
    const MPI_Datatype *datatypes;
    struct datatype *type; /* what `datatype` stands for, once checked */
};

/* As the plain, the v and the w calls take them. */
#define SIDE(buffer, items, handle) \
    (&(struct side){.shape = EVEN, .base = (buffer), .count = (items), .datatype = (handle)})
#define SIDE_V(buffer, items, offsets, handle)         \
    (&(struct side){.shape = COUNTS_VARY,              \
                    .base = (buffer),                  \
                    .counts = NUMBERS(items),          \
                    .displacements = NUMBERS(offsets), \
                    .datatype = (handle)})
#define SIDE_W(buffer, items, offsets, handles)        \
    (&(struct side){.shape = TYPES_VARY,               \
                    .base = (buffer),                  \
                    .counts = NUMBERS(items),          \
                    .displacements = NUMBERS(offsets), \
                    .datatypes = (handles)})

HW_MUST_USE int take_varied_parts(struct comm *comm, struct side *side, int count,
                                  struct hw_parts *parts);

HW_MUST_USE HW_INLINE int take_items(struct comm *comm, const void *base, MPI_Count count,
                                     MPI_Datatype datatype, struct hw_parts *parts,
                                     struct datatype **type) {
    struct hw_buffer buffer;
    TRY(datatype_buffer(comm, base, count, datatype, &buffer, type));
    hw_parts_set(parts, buffer);
    return MPI_SUCCESS;
}

/* Checks a side that is a single buffer. */
HW_MUST_USE HW_INLINE int take_buffer(struct comm *comm, const struct side *side,
                                      struct hw_parts *parts) {
    struct datatype *type;
    return take_items(comm, side->base, side->count, side->datatype, parts, &type);
}

/* Checks a side that has `count` parts. They may refer to it. */
HW_MUST_USE HW_INLINE int take_parts(struct comm *comm, struct side *side, int count,
                                     struct hw_parts *parts) {
    if (side->shape != EVEN)
        return take_varied_parts(comm, side, count, parts);
    struct datatype *type;
    TRY(take_items(comm, side->base, count ? side->count : 0, side->datatype, parts, &type));
    parts->stride = (ptrdiff_t)((size_t)side->count * (size_t)type->extent);
    return MPI_SUCCESS;
}

#pragma GCC visibility pop
