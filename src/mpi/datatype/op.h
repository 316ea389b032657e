/* Reduction operations, and how one becomes the struct that the collectives take. */
#pragma once

#include "data/reduce.h"
#include "mpi/datatype/datatype.h"

#pragma GCC visibility push(hidden)

struct op {
    struct object object;
    bool commutative;
    /* A predefined operation. */
    enum hw_op code;
    unsigned families;
    hw_reduce_kernel *kernels[HW_TYPE_COUNT]; /* as hw_reduce_find gives them */
    /* A user's has one of these. */
    MPI_User_function *function;
    MPI_User_function_c *large_function;
};

/* The kernel of a predefined reduction on a predefined type, or NULL in any doubt. */
HW_INLINE hw_reduce_kernel *op_kernel(MPI_Op handle, const struct datatype *basic) {
    const struct op *op = FIND_EARLY(KIND_OP, handle);
    if (HW_UNLIKELY(!op || !(op->families & basic->family) || op->code >= HW_OP_REPLACE))
        return NULL;
    return op->kernels[basic->element];
}

HW_MUST_USE int op_reduction_slowly(const void *on, MPI_Op handle, struct datatype *type,
                                    struct hw_reduction *reduction);

/* Checks that the operation suits the type. The reduction works on the packed stream of a buffer of
 * that type, which has buffer.size / reduction->item_size items. `item_size` is never 0. */
HW_MUST_USE HW_INLINE int op_reduction(const void *on, MPI_Op handle, struct datatype *type,
                                       struct hw_reduction *reduction) {
    const struct datatype *basic = type->basic;
    hw_reduce_kernel *kernel = HW_LIKELY(basic) ? op_kernel(handle, basic) : NULL;
    if (HW_UNLIKELY(!kernel))
        return op_reduction_slowly(on, handle, type, reduction);
    *reduction = (struct hw_reduction){
        .kernel = kernel, .item_size = hw_type_size(basic->element), .commutative = true};
    return MPI_SUCCESS;
}

/* A reduction that outlives its call is held, since the user may free the operation and the type.
 */
void reduction_hold(const struct hw_reduction *reduction);
void reduction_release(const struct hw_reduction *reduction);

/* For the accumulate family: checks for a predefined operation, MPI_REPLACE and MPI_NO_OP included,
 * that suits type->basic. The elements are type->basic->element, or HW_UINT8 in an empty type. */
HW_MUST_USE int op_accumulation(const void *on, MPI_Op handle, const struct datatype *type,
                                MPI_Count count, enum hw_op *code, enum hw_type *element);

#pragma GCC visibility pop
