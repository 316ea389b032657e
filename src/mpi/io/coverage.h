/* The union of several places within one extent of a file, kept as a bit for each byte. */
#pragma once

#include "mpi/io/disk.h"

#pragma GCC visibility push(hidden)

struct coverage {
    struct extent extent;
    uint64_t *bits;
};

struct coverage coverage_create(struct extent extent);
void coverage_add(struct coverage *coverage, const struct hw_buffer *place);
/* Frees the bits, and returns the union as a place, whose layout the caller releases. */
struct hw_buffer coverage_finish(struct coverage *coverage);

#pragma GCC visibility pop
