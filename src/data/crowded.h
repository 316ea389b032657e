/* Copies of short blocks whose stride is a multiple of a large power of two, as in a face of an
 * array whose edges are such. The blocks then crowd into a few sets of the first-level cache.
 * Private to src/data. */
#pragma once

#include "data/lattice.h"
#include "data/vector.h"

/* At this stride they use an eighth of the sets. */
enum { HW_CROWDING_STRIDE = 512 };

HW_INLINE bool hw_is_multiple(ptrdiff_t stride, size_t of) {
    return stride != 0 && (size_t)stride % of == 0;
}

HW_INLINE bool hw_crowds(ptrdiff_t stride, size_t size, size_t count) {
    enum { CACHE_WAYS = 8 };
    return HW_UNLIKELY(hw_is_multiple(stride, HW_CROWDING_STRIDE)) && count > CACHE_WAYS &&
           size >= sizeof(uint32_t) && size <= HW_CACHE_LINE && HW_HAS_AVX2;
}

/* Copies `sheets` times `count` blocks, for which hw_crowds holds on one side. */
HW_AVX2 void hw_copy_crowded(const struct hw_lattice *to, const struct hw_lattice *from,
                             size_t size, size_t count, size_t sheets);
