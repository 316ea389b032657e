/* A layout says where the bytes of one item lie, relative to the item's address. It is immutable
 * and counts its references. The items of a buffer lie one extent apart.
 *
 * Its plan is one loop over a row of parts, and a part is plain bytes or another layout:
 *
 *     for each of `repeats` rows, `stride` apart
 *         for each part i: at offsets[i], inners[i] or else starts[i + 1] - starts[i] bytes
 *
 * Construction joins adjacent blocks, finds the stride of an even row and collapses nested loops,
 * so a plan is never longer than its description. Callers see that sizes and offsets fit 63 bits.
 */
#pragma once

#include "data/buffer.h"

#include <stdatomic.h>
#include <sys/uio.h>

struct hw_layout {
    size_t size; /* bytes in an item, gaps not counted */
    ptrdiff_t extent;
    ptrdiff_t low, high; /* an item's lowest byte, and one past its highest */
    size_t blocks;       /* contiguous runs in an item, at most */

    /* The rest is private to src/data. */
    size_t repeats, row_size, parts;
    ptrdiff_t stride;
    size_t part_size; /* if all parts are plain and of one size, else 0 */
    ptrdiff_t *offsets;
    size_t *starts;                  /* in the row's stream; one more than there are parts */
    const struct hw_layout **inners; /* NULL if all parts are plain */
    atomic_long references;
};

/* Collects the pieces of a layout in stream order. All zero is an empty builder. */
struct hw_layout_builder {
    struct hw_layout *draft;
    /* A first piece that is a layout waits here, since mostly it is the only one. */
    const struct hw_layout *sole;
    ptrdiff_t sole_offset;
};

/* Adds many plain blocks, with its state in registers. The builder rests while one is open. */
struct hw_block_writer {
    ptrdiff_t *offsets;
    size_t *starts;
    size_t parts, size;
    ptrdiff_t end; /* where a block would carry on the last part */
};

/* Makes room for so many more pieces, which saves moving them later. */
void hw_layout_reserve(struct hw_layout_builder *builder, size_t pieces);
void hw_layout_add_bytes(struct hw_layout_builder *builder, ptrdiff_t offset, size_t size);
/* Adds `count` blocks of `size` bytes, `stride` apart. */
void hw_layout_add_column(struct hw_layout_builder *builder, ptrdiff_t offset, size_t size,
                          size_t count, ptrdiff_t stride);
/* Adds `count` items, `stride` apart. The caller keeps its reference to `item`. */
void hw_layout_add(struct hw_layout_builder *builder, ptrdiff_t offset,
                   const struct hw_layout *item, size_t count, ptrdiff_t stride);

/* For at most `blocks` blocks. */
HW_INLINE struct hw_block_writer hw_blocks_open(struct hw_layout_builder *builder, size_t blocks) {
    hw_layout_reserve(builder, blocks);
    const struct hw_layout *draft = builder->draft;
    size_t parts = draft->parts, size = draft->starts[parts];
    struct hw_block_writer writer = {draft->offsets, draft->starts, parts, size, PTRDIFF_MIN};
    if (parts && !(draft->inners && draft->inners[parts - 1]))
        writer.end = draft->offsets[parts - 1] + (ptrdiff_t)(size - draft->starts[parts - 1]);
    return writer;
}

/* The block is not empty. */
HW_INLINE void hw_blocks_add(struct hw_block_writer *writer, ptrdiff_t offset, size_t size) {
    if (offset != writer->end)
        writer->offsets[writer->parts++] = offset;
    writer->size += size;
    writer->starts[writer->parts] = writer->size;
    writer->end = offset + (ptrdiff_t)size;
}

HW_INLINE void hw_blocks_close(struct hw_layout_builder *builder, struct hw_block_writer writer) {
    struct hw_layout *draft = builder->draft;
    for (size_t i = draft->parts; draft->inners && i < writer.parts; i++)
        draft->inners[i] = NULL;
    draft->parts = writer.parts;
}

/* Leaves the builder empty. This and the next two return a layout with one reference. */
const struct hw_layout *hw_layout_finish(struct hw_layout_builder *builder, ptrdiff_t extent);

/* One block, whose extent is its size. */
const struct hw_layout *hw_layout_bytes(size_t size);
/* `count` items, `stride` apart, with an extent of count * stride. */
const struct hw_layout *hw_layout_repeat(const struct hw_layout *item, size_t count,
                                         ptrdiff_t stride);

/* Any thread may call these. Both accept NULL. */
const struct hw_layout *hw_layout_hold(const struct hw_layout *layout);
void hw_layout_release(const struct hw_layout *layout);

/* A layout as bytes for another rank, in memory to be freed, and a new layout from such bytes. */
void *hw_layout_encode(const struct hw_layout *layout, size_t *size);
const struct hw_layout *hw_layout_decode(const void *encoded);

/* A buffer of `count` items, plain if they leave no gap. It borrows the layout. */
static inline struct hw_buffer hw_items(const void *base, size_t count,
                                        const struct hw_layout *layout) {
    size_t size = count * layout->size;
    if (size == 0)
        return hw_bytes(base, 0);
    if (layout->blocks == 1 && (count == 1 || layout->extent == (ptrdiff_t)layout->size))
        return hw_bytes((void *)((uintptr_t)base + (uintptr_t)layout->low), size);
    return (struct hw_buffer){.base = (char *)base, .size = size, .layout = layout};
}

/* The next four touch no memory, so `base` may be a remote address or a position in a file. */

/* The lowest byte of a buffer's items and one past their highest, relative to `base`. */
struct hw_span {
    ptrdiff_t low, high;
};
struct hw_span hw_buffer_span(const struct hw_buffer *buffer);

/* Where byte `offset` of the stream lies. */
char *hw_buffer_address(const struct hw_buffer *buffer, size_t offset);

/* Lists the contiguous blocks of the stream's bytes [offset, offset + size), with neighbours
 * joined. `count` gives the room in `blocks`, and is set to the number used. Returns the bytes
 * listed, which fall short of `size` only if the room ran out. */
size_t hw_buffer_blocks(const struct hw_buffer *buffer, size_t offset, size_t size,
                        struct iovec *blocks, size_t *count);

/* The evenly spaced, whole blocks that one loop of the plan has in the stream's bytes [offset,
 * offset + size), from `offset` on. There may be none. */
struct hw_column {
    uintptr_t first;
    ptrdiff_t stride;
    size_t size, count;
};
struct hw_column hw_buffer_column(const struct hw_buffer *buffer, size_t offset, size_t size);
