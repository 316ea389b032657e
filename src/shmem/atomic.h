/* Atomics, behind their typed entry points. OpenSHMEM has no arithmetic on floating types, so a
 * word's width is all that matters, and values travel as bits. */
#pragma once

#include "shmem/address.h"

/* Returns the old value if the operation fetches. */
typedef uint64_t amo_function(const void *word, uint64_t operand, uint64_t compare, int pe,
                              shmem_ctx_t ctx, const char *call);

/* name, operation, whether it fetches */
#define AMO_LIST(X)                     \
    X(fetch, FETCH, true)               \
    X(set, SET, false)                  \
    X(swap, SWAP, true)                 \
    X(compare_swap, COMPARE_SWAP, true) \
    X(add, ADD, false)                  \
    X(and, AND, false)                  \
    X(or, OR, false)                    \
    X(xor, XOR, false)                  \
    X(fetch_add, ADD, true)             \
    X(fetch_and, AND, true)             \
    X(fetch_or, OR, true)               \
    X(fetch_xor, XOR, true)

#define DECLARE(name, op, fetches) amo_function amo_##name##32, amo_##name##64;
AMO_LIST(DECLARE)
#undef DECLARE

void amo_nbi(const void *word, uint64_t operand, uint64_t compare, int pe, shmem_ctx_t ctx,
             const char *call, enum hw_atomic_op op, size_t size, void *fetched);

#define AMO(name, type) (sizeof(type) == sizeof(uint32_t) ? amo_##name##32 : amo_##name##64)
#define BITS(variable) hw_bits_load(&(variable), sizeof(variable))
#define FROM_BITS(type, bits) (*(type *)store_bits(&(type){0}, sizeof(type), bits))

HW_INLINE void *store_bits(void *value, size_t size, uint64_t bits) {
    hw_bits_store(value, size, bits);
    return value;
}
