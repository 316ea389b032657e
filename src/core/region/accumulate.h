/* Accumulates: reductions into a region, which may also fetch what was there.
 *
 * They exclude each other with a lock of the region's, which its owner keeps in mappable memory.
 * Whoever touches the bytes takes it: the origin if the target is mapped, and else whoever serves
 * the packets. So all paths run the same vector kernels on elements of any size and alignment. Each
 * element changes atomically, but not towards the processor atomics of access.h. */
#pragma once

#include "core/region/access.h"
#include "data/reduce.h"

/* The two buffers are streams of `type`, and pair up with the target's from its start. */
struct hw_accumulation {
    enum hw_op op;
    enum hw_type type;
    struct hw_buffer operand; /* elements past its end stay as they are */
    struct hw_buffer fetched; /* empty, or as long as the target's stream */
    const void *compare;      /* if set, one element, which changes only if it has these bytes */
};

/* The target's side is items of `layout` from `offset` on, as for a put. A target that can be
 * mapped has its `lock` set. */
void hw_accumulate_at(struct hw_target *target, size_t offset, const struct hw_layout *layout,
                      const struct hw_accumulation *accumulation, struct hw_access access);

/* A short cut for the sum of one integer of 4 or 8 bytes. `fetched` may be NULL. */
void hw_add_at(struct hw_target *target, size_t offset, size_t size, uint64_t addend, void *fetched,
               struct hw_access access);

/* Accumulates in memory of this process. */
void hw_accumulate_locked(struct hw_lock *lock, const struct hw_buffer *to,
                          const struct hw_accumulation *accumulation);

HW_INLINE size_t hw_accumulation_size(const struct hw_accumulation *accumulation) {
    return hw_max(accumulation->operand.size, accumulation->fetched.size);
}

/* Short cuts for mapped memory. The first is for plain elements. */
HW_INLINE void hw_reduce_locked(struct hw_lock *lock, hw_reduce_kernel *kernel, void *to,
                                const void *operand, size_t count) {
    hw_lock_take(lock);
    kernel(to, to, operand, count);
    hw_lock_release(lock);
}

/* The rest are for one integer of 4 or 8 bytes, and return its old bits. */
HW_INLINE uint64_t hw_add_word(void *word, size_t size, uint64_t addend) {
    uint64_t old = hw_bits_load(word, size);
    hw_bits_store(word, size, old + addend);
    return old;
}

HW_INLINE uint64_t hw_add_locked(struct hw_lock *lock, void *word, size_t size, uint64_t addend) {
    hw_lock_take(lock);
    uint64_t old = hw_add_word(word, size, addend);
    hw_lock_release(lock);
    return old;
}

HW_INLINE uint64_t hw_swap_locked(struct hw_lock *lock, void *word, size_t size, uint64_t compare,
                                  uint64_t replacement) {
    hw_lock_take(lock);
    uint64_t old = hw_bits_load(word, size);
    if (old == compare)
        hw_bits_store(word, size, replacement);
    hw_lock_release(lock);
    return old;
}
