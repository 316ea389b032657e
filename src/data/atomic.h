/* Processor atomics on an aligned word: HW_INT32, HW_UINT32, HW_FLOAT, or their 64-bit forms.
 * Values travel as bits, zero-extended. With a constant operation and type, what the processor
 * has an instruction for compiles to that instruction.
 *
 * Every operation acquires and releases, so users can build locks and signals from them. The
 * other party is any rank or thread that applies an atomic to the same word. */
#pragma once

#include "data/type.h"

#include <stdatomic.h>
#include <string.h>

enum hw_atomic_op {
    HW_ATOMIC_FETCH,
    HW_ATOMIC_SET, /* the only one that returns 0, not the old value */
    HW_ATOMIC_SWAP,
    HW_ATOMIC_COMPARE_SWAP, /* compares bits */
    HW_ATOMIC_ADD,
    HW_ATOMIC_AND,
    HW_ATOMIC_OR,
    HW_ATOMIC_XOR,
    HW_ATOMIC_MIN,
    HW_ATOMIC_MAX,
    HW_ATOMIC_MULTIPLY,
};

/* The bits of the 4 or 8 bytes at `value`, and back. */
HW_INLINE uint64_t hw_bits_load(const void *value, size_t size) {
    uint32_t narrow;
    uint64_t wide;
    if (size == sizeof narrow) {
        memcpy(&narrow, value, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, value, sizeof wide);
    return wide;
}

HW_INLINE void hw_bits_store(void *value, size_t size, uint64_t bits) {
    uint32_t narrow = (uint32_t)bits;
    if (size == sizeof narrow)
        memcpy(value, &narrow, sizeof narrow);
    else
        memcpy(value, &bits, sizeof bits);
}

/* Arithmetic that has no instruction, as a loop of compare-and-swap. */
uint64_t hw_atomic_compute(void *word, enum hw_atomic_op op, enum hw_type type, uint64_t operand);

#define HW_ATOMIC_APPLY(bits)                                                                      \
    HW_INLINE uint64_t hw_atomic_apply##bits(_Atomic uint##bits##_t *word, enum hw_atomic_op op,   \
                                             enum hw_type type, uint##bits##_t operand,            \
                                             uint##bits##_t compare) {                             \
        switch (op) {                                                                              \
        case HW_ATOMIC_FETCH:                                                                      \
            return atomic_load_explicit(word, memory_order_acquire);                               \
        case HW_ATOMIC_SET:                                                                        \
            atomic_store_explicit(word, operand, memory_order_release);                            \
            return 0;                                                                              \
        case HW_ATOMIC_SWAP:                                                                       \
            return atomic_exchange_explicit(word, operand, memory_order_acq_rel);                  \
        case HW_ATOMIC_COMPARE_SWAP:                                                               \
            atomic_compare_exchange_strong_explicit(word, &compare, operand, memory_order_acq_rel, \
                                                    memory_order_acquire);                         \
            return compare;                                                                        \
        case HW_ATOMIC_AND:                                                                        \
            return atomic_fetch_and_explicit(word, operand, memory_order_acq_rel);                 \
        case HW_ATOMIC_OR:                                                                         \
            return atomic_fetch_or_explicit(word, operand, memory_order_acq_rel);                  \
        case HW_ATOMIC_XOR:                                                                        \
            return atomic_fetch_xor_explicit(word, operand, memory_order_acq_rel);                 \
        default:                                                                                   \
            if (op == HW_ATOMIC_ADD && type != HW_FLOAT && type != HW_DOUBLE)                      \
                return atomic_fetch_add_explicit(word, operand, memory_order_acq_rel);             \
            return hw_atomic_compute((void *)word, op, type, operand);                             \
        }                                                                                          \
    }
HW_ATOMIC_APPLY(32)
HW_ATOMIC_APPLY(64)
#undef HW_ATOMIC_APPLY

/* Returns the old value. Only HW_ATOMIC_COMPARE_SWAP reads `compare`. */
HW_INLINE uint64_t hw_atomic_apply(void *word, enum hw_atomic_op op, enum hw_type type,
                                   uint64_t operand, uint64_t compare) {
    if (hw_type_size(type) == sizeof(uint32_t))
        return hw_atomic_apply32(word, op, type, (uint32_t)operand, (uint32_t)compare);
    return hw_atomic_apply64(word, op, type, operand, compare);
}
