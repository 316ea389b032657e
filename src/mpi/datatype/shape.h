/* What the constructors share. Private to this folder. */
#pragma once

#include "mpi/datatype/datatype.h"

#pragma GCC visibility push(hidden)

/* Holds the product of any two arguments, so that overflow is found after the fact. */
typedef __int128 wide;

struct bound {
    bool known;
    MPI_Aint at;
};

/* A type map under construction. All zero is an empty one. */
struct shape {
    struct hw_layout_builder builder;
    size_t size, elements, external_size, alignment;
    struct bound lb, ub, fixed_lb, fixed_ub;
    struct datatype *basic;
    bool too_large;
};

/* Adds `count` items, `stride` bytes apart. */
void shape_add(struct shape *shape, wide offset, const struct datatype *type, MPI_Count count,
               wide stride);
/* Adds `count` blocks of `length` items each, `stride` bytes apart. */
HW_MUST_USE int shape_add_blocks(struct shape *shape, wide offset, const struct datatype *type,
                                 MPI_Count length, MPI_Count count, wide stride);
/* Replaces whatever bounds the shape has. */
void shape_resize(struct shape *shape, wide lb, wide extent);
/* Rounds the extent up as a C compiler does, unless it is fixed. */
void shape_pad(struct shape *shape);
/* Leaves the shape empty. The result has no handle, and its layout is the caller's to release. */
HW_MUST_USE int shape_finish(struct shape *shape, struct datatype *type);

/* Arguments of a constructor, in whichever width its twin has them. */
struct numbers {
    enum number_kind kind;
    const void *values;
};
#define INTS(values) ((struct numbers){INTEGERS, values})
#define AINTS(values) ((struct numbers){ADDRESSES, values})
#define COUNTS(values) ((struct numbers){LARGE_COUNTS, values})

static inline MPI_Count number_at(struct numbers numbers, MPI_Count index) {
    if (numbers.kind == INTEGERS)
        return ((const int *)numbers.values)[index];
    if (numbers.kind == ADDRESSES)
        return ((const MPI_Aint *)numbers.values)[index];
    return ((const MPI_Count *)numbers.values)[index];
}

static inline size_t number_size(enum number_kind kind) {
    return kind == INTEGERS ? sizeof(int) : sizeof(MPI_Count);
}

/* The blocks of an indexed type. Unless it `varies`, all have the first length. */
struct block_list {
    MPI_Count count;
    struct numbers lengths, displacements;
    bool varies;
    MPI_Aint unit; /* of the displacements */
};
HW_MUST_USE int shape_add_list(struct shape *shape, const struct datatype *type,
                               struct block_list list);

struct argument {
    struct numbers numbers;
    MPI_Count length;
};

/* What a type is made from: its constructor's numbers in the order of the parameters, and either
 * the type that it repeats or so many fields, which the caller sets. */
struct ingredients {
    int combiner;
    const struct argument *arguments;
    size_t argument_count;
    struct datatype *old;
    size_t field_count;
};
#define ARGUMENTS(...) \
    (const struct argument[]){__VA_ARGS__}, HW_COUNT_OF(((const struct argument[]){__VA_ARGS__}))

/* Finishes the shape as a new type with a handle. One allocation holds its fields and recipe too.
 */
HW_MUST_USE int datatype_create(struct shape *shape, const struct ingredients *from,
                                struct datatype **type);
void datatype_commit(struct datatype *type);

#pragma GCC visibility pop
