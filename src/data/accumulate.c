/* Reductions into buffers that may have gaps. Those pass through a stage in the first-level cache,
 * so that the kernel always runs on long vectors. */
#include "data/layout.h"
#include "data/reduce.h"

enum { STAGE_BYTES = 4 * HW_KIB, PAIR_BYTES = 12 };

static bool is_padded(const struct hw_layout *layout) {
    return layout && layout->blocks == 1 && layout->low == 0 && layout->size == PAIR_BYTES &&
           layout->extent == 16;
}

HW_NOINLINE static void accumulate_staged(const struct hw_reduction *reduction,
                                          const struct hw_buffer *to, size_t offset,
                                          const struct hw_buffer *from) {
    _Alignas(HW_CACHE_LINE) char to_stage[STAGE_BYTES], from_stage[STAGE_BYTES];
    size_t step = STAGE_BYTES - STAGE_BYTES % reduction->item_size;
    for (size_t done = 0; done < from->size; done += step) {
        size_t size = hw_min(step, from->size - done);
        char *left = to->layout ? to_stage : to->base + offset + done;
        char *right = from->layout ? from_stage : from->base + done;
        if (to->layout)
            hw_pack(left, to, offset + done, size);
        if (from->layout)
            hw_pack(right, from, done, size);
        reduction->kernel(left, left, right, size / reduction->item_size);
        if (to->layout)
            hw_unpack(to, offset + done, left, size);
    }
}

void hw_accumulate(const struct hw_reduction *reduction, const struct hw_buffer *to, size_t offset,
                   const struct hw_buffer *from) {
    if (is_padded(to->layout) && is_padded(from->layout) && offset == 0 &&
        hw_reduce_padded(reduction->kernel, to->base, from->base, from->size / PAIR_BYTES))
        return;
    if (to->layout || from->layout)
        accumulate_staged(reduction, to, offset, from);
    else if (from->size)
        reduction->kernel(to->base + offset, to->base + offset, from->base,
                          from->size / reduction->item_size);
}
