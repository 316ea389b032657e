/* Datatypes. Each has a layout, which says where its bytes lie, and a signature, which says what
 * they are: a tree of fields whose leaves are predefined types.
 *
 *   predefined.c, fortran.c   the types that exist from the start, and those chosen by precision
 *   shape.c                   sizes, bounds and layout of a type under construction
 *   construct.c, array.c      the constructors
 *   datatype.c                handles, buffers and inquiries
 *   count.c                   counts in a status
 *   pack.c, external32.c      packing, natively and portably
 *   op.h                      reduction operations
 *
 * An operation that outlives its call needs only hw_layout_hold(buffer.layout). */
#pragma once

#include "data/layout.h"
#include "data/type.h"
#include "mpi/face.h"

#pragma GCC visibility push(hidden)

/* The standard's groups of predefined types, which decide the operations that apply. */
enum family {
    FAMILY_OTHER = 1 << 0,
    FAMILY_INTEGER = 1 << 1,
    FAMILY_REAL = 1 << 2,
    FAMILY_COMPLEX = 1 << 3,
    FAMILY_LOGICAL = 1 << 4,
    FAMILY_BYTE = 1 << 5,
    FAMILY_PAIR = 1 << 6,
};

struct field {
    struct datatype *type;
    size_t count;
};

/* The numbers that a type was made from, for MPI_Type_get_contents. */
enum number_kind { INTEGERS, ADDRESSES, LARGE_COUNTS, NUMBER_KINDS };
struct recipe {
    int combiner;
    void *numbers[NUMBER_KINDS];
    size_t lengths[NUMBER_KINDS];
};

struct datatype {
    struct object object;
    bool committed;
    bool plain; /* committed, below 2 GiB, and any number of items are bytes from offset 0 on */
    size_t size;
    MPI_Aint lb, extent;
    const struct hw_layout *layout; /* its `low` and `high` are the true bounds */

    /* The one predefined type that all elements have, or NULL. A pair counts as one here. */
    struct datatype *basic;
    enum hw_type element; /* this and `family` hold for a type that is its own `basic` */
    enum family family;

    size_t elements, external_size, alignment;
    bool fixed_lb, fixed_ub; /* set by a marker or by resizing, and so inherited */
    struct field *fields;    /* each holds a reference */
    size_t field_count;
    struct recipe recipe;
    atomic_long users_handles; /* the handle lasts with the type, since a user's op may need it */
};

#define NEED_DATATYPE(on, handle) ((struct datatype *)NEED(on, KIND_DATATYPE, handle))

HW_INLINE MPI_Datatype datatype_handle(const struct datatype *type) {
    return HANDLE_OF(MPI_Datatype, type->object.id);
}

void datatype_destroy(struct datatype *type);

HW_INLINE void datatype_hold(struct datatype *type) {
    object_hold(&type->object);
}

HW_INLINE void datatype_release(struct datatype *type) {
    if (HW_UNLIKELY(object_drop(&type->object)))
        datatype_destroy(type);
}

/* Gives the user a handle to free, as MPI_Type_get_contents and MPI_File_get_view do. */
MPI_Datatype datatype_hand_out(struct datatype *type);

/* `count` items from item `index` on, unchecked. */
HW_INLINE struct hw_buffer datatype_items(const struct datatype *type, const void *base,
                                          MPI_Aint index, size_t count) {
    void *first = (void *)((uintptr_t)base + (size_t)index * (size_t)type->extent);
    return HW_LIKELY(type->plain) ? hw_bytes(first, count * type->size)
                                  : hw_items(first, count, type->layout);
}

/* Checks a count and a committed type that describe no local memory, such as a put's target. With a
 * count of 0, MPI_DATATYPE_NULL passes as MPI_BYTE. */
HW_MUST_USE int datatype_check(const void *on, MPI_Count count, MPI_Datatype handle,
                               struct datatype **type);
/* Checks the address too. */
HW_MUST_USE int datatype_check_buffer(const void *on, const void *base, MPI_Count count,
                                      MPI_Datatype handle, struct datatype **type);

/* Not NULL, nor MPI_IN_PLACE of either ABI. */
HW_INLINE bool is_address(const void *base) {
    return (uintptr_t)base + 1 > 2;
}

/* Whether these are valid, and name the count * type->size bytes at `base`. `type` may be NULL. */
HW_INLINE bool datatype_is_plain_buffer(const struct datatype *type, const void *base,
                                        MPI_Count count) {
    return HW_LIKELY(type) && HW_LIKELY(type->plain) && HW_LIKELY((uint64_t)count <= UINT32_MAX) &&
           (HW_LIKELY(is_address(base)) || count == 0);
}

/* Checks the three arguments that name a buffer, and describes it. `type` may be NULL. Whoever
 * allows MPI_IN_PLACE deals with it first. */
HW_MUST_USE HW_INLINE int datatype_buffer(const void *on, const void *base, MPI_Count count,
                                          MPI_Datatype handle, struct hw_buffer *buffer,
                                          struct datatype **type) {
    struct datatype *found = FIND(KIND_DATATYPE, handle);
    if (HW_LIKELY(datatype_is_plain_buffer(found, base, count))) {
        *buffer = hw_bytes(base, (size_t)count * found->size);
    } else {
        struct datatype *checked;
        TRY(datatype_check_buffer(on, base, count, handle, &checked));
        found = checked;
        *buffer = hw_items(base, (size_t)count, found->layout);
    }
    if (type)
        *type = found;
    return MPI_SUCCESS;
}

/* The same as an expression: struct hw_buffer buffer = NEED_BUFFER(comm, buf, count, datatype); */
#define NEED_BUFFER(on, base, count, handle)                           \
    __extension__({                                                    \
        struct hw_buffer buffer_;                                      \
        TRY(datatype_buffer(on, base, count, handle, &buffer_, NULL)); \
        buffer_;                                                       \
    })

/* Convert `count` items between a packed stream and external32, where each has `external_size`. */
void external32_encode(const struct datatype *type, size_t count, void *external,
                       const void *packed);
void external32_decode(const struct datatype *type, size_t count, void *packed,
                       const void *external);

#pragma GCC visibility pop
