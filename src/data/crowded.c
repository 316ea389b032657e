/* The processor fetches lines for all the hundred or so stores in its queue. If more of those share
 * a set than it has ways, they evict each other before they are written, and the copy takes up to
 * five times as long. So idle stores thin the queue out. An unrolled loop would do the same harm
 * through the prefetcher, which follows each instruction's stride. */
#include "data/crowded.h"

struct work {
    struct hw_lattice to, from;
    size_t size, count, sheets;
};

HW_INLINE void store_idly(int times) {
    volatile char idle __attribute__((unused));
#pragma GCC unroll 16
    for (int i = 0; i < times; i++)
        idle = 0;
}

/* Blocks of one unit, or else of more than one and at most two. Each takes `stores` stores. */
HW_INLINE void copy_blocks(struct work work, size_t unit, bool is_one_unit, int stores) {
    for (size_t sheet = 0; sheet < work.sheets; sheet++) {
        uintptr_t to = (uintptr_t)work.to.first + sheet * (size_t)work.to.sheet_stride;
        uintptr_t from = (uintptr_t)work.from.first + sheet * (size_t)work.from.sheet_stride;
        if (work.from.stride == (ptrdiff_t)work.size)
            hw_prefetch((char *)from, HW_LOOK_AHEAD, hw_min(work.count * work.size, HW_LOOK_AHEAD));
        for (size_t left = work.count; left; left--) {
            if (is_one_unit)
                hw_move((char *)to, (char *)from, unit);
            else
                hw_move_ends((char *)to, (char *)from, work.size, unit);
            store_idly(stores - (is_one_unit ? 1 : 2));
            to += (size_t)work.to.stride;
            from += (size_t)work.from.stride;
        }
    }
}

HW_INLINE void copy_thinly(struct work work, int stores) {
    if (work.size == 4)
        copy_blocks(work, 4, true, stores);
    else if (work.size == 8)
        copy_blocks(work, 8, true, stores);
    else if (work.size == 16 && stores == 1)
        copy_blocks(work, 16, true, stores);
    else if (work.size < 8)
        copy_blocks(work, 4, false, stores);
    else if (work.size <= 16)
        copy_blocks(work, 8, false, stores);
    else if (work.size <= 32)
        copy_blocks(work, 16, false, stores);
    else
        copy_blocks(work, 32, false, stores);
}

HW_AVX2 void hw_copy_crowded(const struct hw_lattice *to, const struct hw_lattice *from,
                             size_t size, size_t count, size_t sheets) {
    struct work work = {*to, *from, size, count, sheets};
    if (hw_is_multiple(to->stride, 8 * HW_CROWDING_STRIDE))
        copy_thinly(work, 12);
    else if (hw_is_multiple(to->stride, 4 * HW_CROWDING_STRIDE))
        copy_thinly(work, 8);
    else if (hw_is_multiple(to->stride, 2 * HW_CROWDING_STRIDE))
        copy_thinly(work, 4);
    else if (hw_is_multiple(to->stride, HW_CROWDING_STRIDE))
        copy_thinly(work, 2);
    else
        copy_thinly(work, 1);
}
