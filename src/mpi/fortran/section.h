/* The buffers of mpi_f08, which may be array sections with gaps, such as a(1:n:2, :).
 *
 * MPI treats a section as if its elements lay side by side. A blocking call gets a copy in which
 * they do. A call that keeps its buffer gets a datatype that steps over the gaps. */
#pragma once

#include "mpi/fortran/arguments.h"

#pragma GCC visibility push(hidden)

#define MAX_ARRAY_RANK 15

/* How gfortran passes an argument of assumed rank, since its version 8. */
struct array {
    char *first;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span; /* the unit of the strides, in bytes */
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[];
};

struct items {
    MPI_Count count;
    MPI_Datatype type;
    bool owns_type;
};

void *array_address(const struct array *array);

/* Returns the array itself if it has no gaps. Either of the next two ends its use. */
void *section_gather(const struct array *array);
void section_scatter(const struct array *array, void *gathered);
void section_discard(const struct array *array, void *gathered);

/* If the array has gaps, replaces the items by one of a new type. Returns an error code. */
int section_describe(const struct array *array, struct items *items, const char *call);
void section_forget(struct items *items);

/* Raises an error if the array has gaps. */
int section_refuse(const struct array *array, const char *call);

#pragma GCC visibility pop
