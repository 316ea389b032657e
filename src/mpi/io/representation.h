/* How elements are stored in a file: as in memory, in external32, or by a user's functions.
 * Functions that take `on` raise their errors there. */
#pragma once

#include "mpi/datatype/datatype.h"
#include "mpi/io/disk.h"

#pragma GCC visibility push(hidden)

struct representation {
    char name[MPI_MAX_DATAREP_STRING + 1];
    enum { AS_IN_MEMORY, EXTERNAL32, USERS } form;
    /* Of a user's. At most one conversion of each direction is set. */
    MPI_Datarep_conversion_function *convert[DIRECTIONS];
    MPI_Datarep_conversion_function_c *convert_large[DIRECTIONS];
    MPI_Datarep_extent_function *extent;
    void *state;
    const struct representation *next;
};

/* NULL if there is none of that name. */
const struct representation *representation_find(const char *name);

/* A type whose size, bounds and layout are those that `type` has in a file. Release it. */
HW_MUST_USE int representation_type(const void *on, const struct representation *representation,
                                    struct datatype *type, struct datatype **stored);
/* The size of one item in a file. */
HW_MUST_USE int representation_size(const void *on, const struct representation *representation,
                                    const struct datatype *type, size_t *size);

/* Items in the program's memory, and room for them as the file has them. */
struct conversion {
    const struct representation *representation;
    struct datatype *type;
    void *base;
    size_t count;
    char *stored;
};

/* Converts the whole elements among the first `*size` stored bytes, and changes that to their size
 * in memory. Returns a code without raising it. */
HW_MUST_USE int representation_convert(const struct conversion *conversion,
                                       enum direction direction, size_t *size);
/* Only changes the size. */
size_t representation_size_in_memory(const struct conversion *conversion, size_t size);

#pragma GCC visibility pop
