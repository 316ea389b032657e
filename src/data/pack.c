/* Moves any range of a buffer's stream to or from packed memory, by following the layout's plan.
 * Each level of the plan finds its place by a division or a binary search. */
#include "data/bulk.h"
#include "data/copy.h"
#include "data/lattice.h"
#include "data/plan.h"
#include "data/vector.h"

#include <stdlib.h>

#if defined(__x86_64__)
#include "data/masked.h"
#endif

/* These functions take bytes [offset, offset + size) of the stream of the item, or row, at
 * `memory`. As a structure, those would pass through the stack, and each level would wait for its
 * copy. */
static void move_rows(const struct hw_layout *layout, uintptr_t memory, size_t offset, size_t size,
                      char *packed, enum hw_direction direction, ptrdiff_t stride);

HW_INLINE void move_bytes(uintptr_t memory, size_t size, char *packed,
                          enum hw_direction direction) {
    if (direction == HW_PACK)
        hw_copy(packed, (char *)memory, size);
    else
        hw_copy((char *)memory, packed, size);
}

/* `unit` is the size of every part, or 0 if they differ. */
HW_INLINE void move_list_of(const struct hw_layout *layout, size_t first, size_t end, uintptr_t row,
                            char *packed, enum hw_direction direction, size_t unit) {
    const ptrdiff_t *offsets = layout->offsets;
    const size_t *starts = layout->starts;
    for (size_t i = first; i < end; i++) {
        char *memory = (char *)(row + (size_t)offsets[i]);
        char *to = direction == HW_PACK ? packed : memory;
        const char *from = direction == HW_PACK ? memory : packed;
        size_t size = unit ? unit : starts[i + 1] - starts[i];
        if (direction == HW_UNPACK)
            hw_prefetch(packed, HW_LOOK_AHEAD, 1);
        if (unit)
            hw_move(to, from, unit);
        else
            hw_move_any(to, from, size);
        packed += size;
    }
}

HW_INLINE void move_list_toward(const struct hw_layout *layout, size_t first, size_t end,
                                uintptr_t row, char *packed, enum hw_direction direction) {
    if (layout->part_size == 4)
        move_list_of(layout, first, end, row, packed, direction, 4);
    else if (layout->part_size == 8)
        move_list_of(layout, first, end, row, packed, direction, 8);
    else if (layout->part_size == 16)
        move_list_of(layout, first, end, row, packed, direction, 16);
    else
        move_list_of(layout, first, end, row, packed, direction, 0);
}

/* Moves whole plain parts [first, end) of one row. */
HW_INLINE void move_list(const struct hw_layout *layout, size_t first, size_t end, uintptr_t row,
                         char *packed, enum hw_direction direction) {
    if (direction == HW_PACK)
        move_list_toward(layout, first, end, row, packed, HW_PACK);
    else
        move_list_toward(layout, first, end, row, packed, HW_UNPACK);
}

HW_AVX2 static void move_list_avx2(const struct hw_layout *layout, size_t first, size_t end,
                                   uintptr_t row, char *packed, enum hw_direction direction) {
    move_list(layout, first, end, row, packed, direction);
}

static void move_plain_parts(const struct hw_layout *layout, size_t first, size_t end,
                             uintptr_t row, char *packed, enum hw_direction direction) {
#if defined(__x86_64__)
    if (hw_vector_level >= HW_VECTOR_AVX512 && !layout->part_size) {
        masked_parts(layout, first, end, row, packed, direction);
        return;
    }
#endif
    if (HW_HAS_AVX2)
        move_list_avx2(layout, first, end, row, packed, direction);
    else
        move_list(layout, first, end, row, packed, direction);
}

static HW_NOINLINE void move_parts(const struct hw_layout *layout, uintptr_t memory, size_t offset,
                                   size_t size, char *packed, enum hw_direction direction) {
    const size_t *starts = layout->starts;
    size_t end = offset + size;
    for (size_t part = hw_part_at(layout, offset); offset < end;) {
        size_t next = part + 1, piece = hw_min(starts[next], end) - offset;
        uintptr_t first = memory + (size_t)layout->offsets[part];
        const struct hw_layout *inner = hw_part_inner(layout, part);
        if (inner) {
            move_rows(inner, first, offset - starts[part], piece, packed, direction, inner->stride);
        } else if (layout->inners || piece < hw_part_size(layout, part)) {
            move_bytes(first + offset - starts[part], piece, packed, direction);
        } else {
            next = hw_part_at(layout, end);
            piece = starts[next] - offset;
            move_plain_parts(layout, part, next, memory, packed, direction);
        }
        part = next;
        offset += piece;
        packed += piece;
    }
}

HW_INLINE void move_row(const struct hw_layout *layout, uintptr_t memory, size_t offset,
                        size_t size, char *packed, enum hw_direction direction) {
    if (layout->parts == 1 && !layout->inners)
        move_bytes(memory + (size_t)layout->offsets[0] + offset, size, packed, direction);
    else
        move_parts(layout, memory, offset, size, packed, direction);
}

HW_INLINE void move_column(const struct hw_layout *layout, size_t part, uintptr_t row,
                           ptrdiff_t stride, size_t rows, char *packed,
                           enum hw_direction direction) {
    char *memory = (char *)(row + (size_t)layout->offsets[part]);
    ptrdiff_t packed_stride = (ptrdiff_t)layout->row_size;
    size_t size = hw_part_size(layout, part);
    packed += layout->starts[part];
    if (direction == HW_PACK)
        hw_copy_strided(packed, packed_stride, memory, stride, size, rows);
    else
        hw_copy_strided(memory, stride, packed, packed_stride, size, rows);
}

/* Short rows, such as structures, go part by part: each pass is then a tight loop of one size.
 * A tile of rows stays in the first-level cache between the passes. */
enum { TILE_BYTES = 4 * HW_KIB, FEWEST_TILE_ROWS = 8 };

static void move_sheet(const struct hw_layout *layout, uintptr_t row, ptrdiff_t stride, size_t rows,
                       char *packed, enum hw_direction direction) {
    size_t row_size = layout->row_size;
    if (rows >= FEWEST_TILE_ROWS && row_size <= TILE_BYTES / FEWEST_TILE_ROWS) {
        for (size_t done = 0, tile = TILE_BYTES / row_size; done < rows; done += tile) {
            if (direction == HW_UNPACK && done + tile < rows)
                hw_prefetch(packed + done * row_size, tile * row_size, TILE_BYTES);
            for (size_t part = 0; part < layout->parts; part++)
                move_column(layout, part, hw_step(row, done, stride), stride,
                            hw_min(tile, rows - done), packed + done * row_size, direction);
        }
    } else {
        for (size_t done = 0; done < rows; done++)
            move_plain_parts(layout, 0, layout->parts, hw_step(row, done, stride),
                             packed + done * row_size, direction);
    }
}

/* How far ahead to ask for a cold grid's rows: some whole steps of the loop that is long enough. */
static ptrdiff_t distance_ahead(size_t rows, ptrdiff_t row_stride, ptrdiff_t sheet_stride) {
    enum { DISTANCE = 8 * HW_KIB };
    bool is_short = sheet_stride && rows * (size_t)labs(row_stride) < DISTANCE;
    ptrdiff_t step = is_short ? sheet_stride : row_stride;
    return step * (DISTANCE / (labs(step) + 1) + 1);
}

/* Each row of the grid is one block of `size` bytes. */
HW_INLINE void move_blocks(struct hw_grid grid, size_t size, char *packed,
                           enum hw_direction direction) {
    struct hw_lattice dense = {packed, (ptrdiff_t)size, (ptrdiff_t)(grid.rows * size), 0};
    struct hw_lattice spread = {(char *)grid.first, grid.row_stride, grid.sheet_stride, 0};
    /* The processor follows a long block by itself. */
    if (HW_UNLIKELY(grid.is_cold) && size < HW_LOOK_AHEAD && grid.row_stride) {
        dense.ahead = HW_LOOK_AHEAD;
        spread.ahead = distance_ahead(grid.rows, grid.row_stride, grid.sheet_stride);
    }
    hw_copy_sheets(direction == HW_PACK ? &dense : &spread, direction == HW_PACK ? &spread : &dense,
                   size, grid.rows, grid.sheets);
}

/* Whether the row is a short loop that planning has written out, as in a small face of an array. */
static bool is_unrolled(const struct hw_layout *layout) {
    enum { FEWEST_PARTS = 4 };
    return layout->part_size && layout->parts >= FEWEST_PARTS && layout->parts <= HW_FLAT_BLOCKS &&
           hw_row_is_even(layout);
}

size_t hw_move_strand(char *memory, ptrdiff_t stride, size_t size, size_t count, char *packed,
                      enum hw_direction direction) {
#if defined(__x86_64__)
    if (hw_vector_level >= HW_VECTOR_AVX512)
        return masked_strand(memory, stride, size, count, packed, direction);
#endif
    (void)memory, (void)stride, (void)size, (void)count, (void)packed, (void)direction;
    return 0;
}

/* The layout has only plain parts. */
HW_INLINE void move_grid(const struct hw_layout *layout, struct hw_grid grid, char *packed,
                         enum hw_direction direction) {
#if defined(__x86_64__)
    if (hw_vector_level >= HW_VECTOR_AVX512 && move_with_masks(layout, &grid, &packed, direction))
        return;
#endif
    uintptr_t block = grid.first + (size_t)layout->offsets[0];
    if (layout->parts == 1 && grid.sheets == 1 && !grid.is_cold) {
        move_column(layout, 0, grid.first, grid.row_stride, grid.rows, packed, direction);
    } else if (layout->parts == 1) {
        grid.first = block;
        move_blocks(grid, layout->row_size, packed, direction);
    } else if (grid.sheets == 1 && is_unrolled(layout)) {
        move_blocks((struct hw_grid){block, layout->parts, grid.rows, hw_row_step(layout),
                                     grid.row_stride, grid.is_cold},
                    layout->part_size, packed, direction);
    } else {
        for (size_t sheet = 0; sheet < grid.sheets; sheet++, packed += grid.rows * layout->row_size)
            move_sheet(layout, hw_step(grid.first, sheet, grid.sheet_stride), grid.row_stride,
                       grid.rows, packed, direction);
    }
}

/* Prefetching gains a third on a layout of several times this size, and costs a tenth in a cache.
 */
enum { COLD_SIZE = 2 * HW_MIB };

static void move_whole_rows(const struct hw_layout *layout, uintptr_t row, ptrdiff_t stride,
                            size_t rows, char *packed, enum hw_direction direction) {
    const struct hw_layout *inner = layout->parts == 1 ? hw_part_inner(layout, 0) : NULL;
    size_t row_size = layout->row_size;
    bool is_cold = layout->size >= COLD_SIZE;
    if (!layout->inners) {
        move_grid(layout, (struct hw_grid){row, rows, 1, stride, 0, is_cold}, packed, direction);
    } else if (inner && !inner->inners) {
        row += (size_t)layout->offsets[0];
        move_grid(inner,
                  (struct hw_grid){row, inner->repeats, rows, inner->stride, stride, is_cold},
                  packed, direction);
    } else {
        for (; rows; rows--, row += (size_t)stride, packed += row_size)
            move_parts(layout, row, 0, row_size, packed, direction);
    }
}

/* The range may cover any number of rows, `stride` apart. */
static void move_rows(const struct hw_layout *layout, uintptr_t memory, size_t offset, size_t size,
                      char *packed, enum hw_direction direction, ptrdiff_t stride) {
    size_t row_size = layout->row_size;
    if (offset) {
        memory = hw_step(memory, offset / row_size, stride);
        offset %= row_size;
    }
    if (offset) {
        size_t piece = hw_min(size, row_size - offset);
        move_row(layout, memory, offset, piece, packed, direction);
        memory += (size_t)stride;
        packed += piece;
        size -= piece;
    }
    size_t rows = size / row_size, rest = size % row_size;
    if (rows)
        move_whole_rows(layout, memory, stride, rows, packed, direction);
    if (rest)
        move_row(layout, hw_step(memory, rows, stride), 0, rest, packed + size - rest, direction);
}

static void move_items(const struct hw_layout *layout, uintptr_t memory, size_t offset, size_t size,
                       char *packed, enum hw_direction direction) {
    if (layout->repeats == 1) {
        move_rows(layout, memory, offset, size, packed, direction, layout->extent);
        return;
    }
    if (offset) {
        memory = hw_step(memory, offset / layout->size, layout->extent);
        offset %= layout->size;
    }
    for (; size; offset = 0, memory += (size_t)layout->extent) {
        size_t piece = hw_min(size, layout->size - offset);
        move_rows(layout, memory, offset, piece, packed, direction, layout->stride);
        packed += piece;
        size -= piece;
    }
}

HW_INLINE void move(const struct hw_buffer *buffer, size_t offset, size_t size, char *packed,
                    enum hw_direction direction) {
    uintptr_t memory = (uintptr_t)buffer->base;
    const struct hw_layout *layout = buffer->layout;
    if (!layout)
        move_bytes(memory + offset, size, packed, direction);
    else if (size == 0 || layout->row_size == 0)
        return;
    else if (offset || size != layout->size)
        move_items(layout, memory, offset, size, packed, direction);
    else if (layout->repeats == 1 && !layout->inners)
        move_plain_parts(layout, 0, layout->parts, memory, packed, direction);
    else
        move_whole_rows(layout, memory, layout->stride, layout->repeats, packed, direction);
}

void hw_pack(void *packed, const struct hw_buffer *from, size_t offset, size_t size) {
    move(from, offset, size, packed, HW_PACK);
}

void hw_unpack(const struct hw_buffer *to, size_t offset, const void *packed, size_t size) {
    /* The loops look further ahead. A short range would not win the time back. */
    if (to->layout && size > 2 * HW_LOOK_AHEAD)
        hw_prefetch(packed, 0, HW_LOOK_AHEAD);
    move(to, offset, size, (char *)packed, HW_UNPACK);
}

/* From this mean block size, packing straight into each block beats a second copy. */
enum { LONG_BLOCK = 512, STAGE_BYTES = 8 * HW_KIB, LISTED_BLOCKS = 64 };

static bool has_long_blocks(const struct hw_layout *layout) {
    return layout->size / LONG_BLOCK >= layout->blocks;
}

/* Takes each block of `coarse` as packed memory for the same range of `fine`. */
static void copy_by_blocks(const struct hw_buffer *coarse, const struct hw_buffer *fine,
                           size_t size, enum hw_direction direction) {
    struct iovec blocks[LISTED_BLOCKS];
    for (size_t done = 0; done < size;) {
        size_t count = LISTED_BLOCKS;
        hw_buffer_blocks(coarse, done, size - done, blocks, &count);
        for (size_t i = 0; i < count; done += blocks[i++].iov_len)
            move(fine, done, blocks[i].iov_len, blocks[i].iov_base, direction);
    }
}

HW_NOINLINE static void copy_staged(const struct hw_buffer *to, const struct hw_buffer *from,
                                    size_t size) {
    _Alignas(HW_CACHE_LINE) char stage[STAGE_BYTES];
    for (size_t done = 0; done < size; done += STAGE_BYTES) {
        size_t piece = hw_min(size - done, STAGE_BYTES);
        move(from, done, piece, stage, HW_PACK);
        hw_unpack(to, done, stage, piece);
    }
}

void hw_buffer_copy(const struct hw_buffer *to, const struct hw_buffer *from, size_t size) {
    if (!to->layout && !from->layout && size >= STAGE_BYTES)
        hw_copy_in_bulk(to->base, from->base, size);
    else if (!to->layout)
        hw_pack(to->base, from, 0, size);
    else if (!from->layout)
        hw_unpack(to, 0, from->base, size);
    else if (has_long_blocks(to->layout))
        copy_by_blocks(to, from, size, HW_PACK);
    else if (has_long_blocks(from->layout))
        copy_by_blocks(from, to, size, HW_UNPACK);
    else
        copy_staged(to, from, size);
}
