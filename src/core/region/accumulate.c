#include "core/region/accumulate.h"

static void fetch(const struct hw_buffer *fetched, const struct hw_buffer *from) {
    if (fetched->layout || from->layout)
        hw_buffer_copy(fetched, from, fetched->size);
    else if (fetched->size)
        hw_access_copy(fetched->base, from->base, fetched->size);
}

static void update(const struct hw_buffer *to, const struct hw_accumulation *accumulation) {
    const struct hw_buffer *operand = &accumulation->operand;
    if (accumulation->op == HW_OP_REPLACE) {
        hw_buffer_copy(to, operand, operand->size);
        return;
    }
    struct hw_reduction reduction = hw_reduction_of(accumulation->op, accumulation->type);
    hw_accumulate(&reduction, to, 0, operand);
}

void hw_accumulate_locked(struct hw_lock *lock, const struct hw_buffer *to,
                          const struct hw_accumulation *accumulation) {
    const void *compare = accumulation->compare;
    hw_lock_take(lock);
    /* Compared first, since programs fetch into the buffer that they compare with. */
    bool changes = compare ? memcmp(to->base, compare, to->size) == 0 : accumulation->operand.size;
    fetch(&accumulation->fetched, to);
    if (changes)
        update(to, accumulation);
    hw_lock_release(lock);
}
