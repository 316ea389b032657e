/* Parts of a buffer as buffers of their own, and the order of a layout's blocks. These touch no
 * memory, and take time by the length of the plan, not by the number of blocks. */
#pragma once

#include "data/layout.h"

/* The bytes [offset, offset + size) of the stream: plain, or one item of a new layout, which the
 * caller releases. */
struct hw_buffer hw_buffer_slice(const struct hw_buffer *buffer, size_t offset, size_t size);

/* From best to worst. */
enum hw_order {
    HW_ASCENDING,   /* each block starts at or after the end of those before it */
    HW_OVERLAPPING, /* or at least not before the start of the last one */
    HW_UNORDERED,
};

/* Within one item. NULL stands for plain bytes. */
enum hw_order hw_layout_order(const struct hw_layout *layout);

/* How many bytes of the stream lie below an address. The buffer's blocks ascend, and the first
 * `known` bytes are known to lie below it. */
size_t hw_buffer_size_below(const struct hw_buffer *buffer, size_t known, uintptr_t address);
