#include "data/atomic.h"

#include "data/reduce.h"

uint64_t hw_atomic_compute(void *word, enum hw_atomic_op op, enum hw_type type, uint64_t operand) {
    static const enum hw_op arithmetic[] = {[HW_ATOMIC_ADD] = HW_OP_SUM,
                                            [HW_ATOMIC_MIN] = HW_OP_MIN,
                                            [HW_ATOMIC_MAX] = HW_OP_MAX,
                                            [HW_ATOMIC_MULTIPLY] = HW_OP_PRODUCT};
    hw_reduce_kernel *kernel = hw_reduce_find(arithmetic[op], type);
    size_t size = hw_type_size(type);
    uint64_t left, right, result;
    hw_bits_store(&right, size, operand);
    uint64_t old = hw_atomic_apply(word, HW_ATOMIC_FETCH, type, 0, 0);
    for (;;) {
        hw_bits_store(&left, size, old);
        kernel(&result, &left, &right, 1);
        uint64_t seen =
            hw_atomic_apply(word, HW_ATOMIC_COMPARE_SWAP, type, hw_bits_load(&result, size), old);
        if (seen == old)
            return old;
        old = seen;
    }
}
