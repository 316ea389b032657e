/* Moves any range of a buffer's stream to or from packed memory, by following the layout's plan.
 * Each level of the plan finds its place by a division or a binary search. */
#include "data/bulk.h"
#include "data/copy.h"
#include "data/crowded.h"
#include "data/plan.h"
#include "data/vector.h"

#if defined(__x86_64__)
#include "data/masked.h"
#endif

/* A range of the stream of the item, or row, at `memory`. */
struct range {
    uintptr_t memory;
    size_t offset, size;
    char *packed;
};

static void move_item(const struct hw_layout *layout, struct range range,
                      enum hw_direction direction);

/* Splits off the range's first `size` bytes, or all of it. */
static struct range take(struct range *range, size_t size) {
    struct range front = *range;
    front.size = hw_min(size, range->size);
    range->offset += front.size;
    range->packed += front.size;
    range->size -= front.size;
    return front;
}

static void move_bytes(struct range range, enum hw_direction direction) {
    char *memory = (char *)(range.memory + range.offset);
    if (direction == HW_PACK)
        hw_copy(range.packed, memory, range.size);
    else
        hw_copy(memory, range.packed, range.size);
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

static void move_row(const struct hw_layout *layout, struct range range,
                     enum hw_direction direction) {
    const size_t *starts = layout->starts;
    size_t part = hw_part_at(layout, range.offset);
    while (range.size) {
        if (!layout->inners && range.offset == starts[part] &&
            range.size >= hw_part_size(layout, part)) {
            size_t end = hw_part_at(layout, range.offset + range.size);
            char *packed = take(&range, starts[end] - starts[part]).packed;
            move_plain_parts(layout, part, end, range.memory, packed, direction);
            part = end;
            continue;
        }
        struct range piece = take(&range, starts[part + 1] - range.offset);
        piece.memory += (size_t)layout->offsets[part];
        piece.offset -= starts[part];
        const struct hw_layout *inner = hw_part_inner(layout, part);
        if (inner)
            move_item(inner, piece, direction);
        else
            move_bytes(piece, direction);
        part++;
    }
}

static void move_column(const struct hw_layout *layout, size_t part, uintptr_t row,
                        ptrdiff_t stride, size_t rows, char *packed, enum hw_direction direction) {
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
    if (layout->parts == 1) {
        move_column(layout, 0, row, stride, rows, packed, direction);
    } else if (rows >= FEWEST_TILE_ROWS && row_size <= TILE_BYTES / FEWEST_TILE_ROWS) {
        for (size_t done = 0, tile = TILE_BYTES / row_size; done < rows; done += tile)
            for (size_t part = 0; part < layout->parts; part++)
                move_column(layout, part, hw_step(row, done, stride), stride,
                            hw_min(tile, rows - done), packed + done * row_size, direction);
    } else {
        for (size_t done = 0; done < rows; done++)
            move_plain_parts(layout, 0, layout->parts, hw_step(row, done, stride),
                             packed + done * row_size, direction);
    }
}

static void move_crowded(const struct hw_layout *layout, struct hw_grid grid, char *packed,
                         enum hw_direction direction) {
    size_t size = layout->row_size;
    struct hw_lattice dense = {packed, (ptrdiff_t)size, (ptrdiff_t)(grid.rows * size)};
    struct hw_lattice spread = {(char *)(grid.first + (size_t)layout->offsets[0]), grid.row_stride,
                                grid.sheet_stride};
    hw_copy_crowded(direction == HW_PACK ? &dense : &spread,
                    direction == HW_PACK ? &spread : &dense, size, grid.rows, grid.sheets);
}

/* The layout has only plain parts. */
HW_INLINE void move_grid(const struct hw_layout *layout, struct hw_grid grid, char *packed,
                         enum hw_direction direction) {
    if (layout->parts == 1 && hw_crowds(grid.row_stride, layout->row_size, grid.rows)) {
        move_crowded(layout, grid, packed, direction);
        return;
    }
#if defined(__x86_64__)
    if (hw_vector_level >= HW_VECTOR_AVX512 && grid.sheets == 1 && layout->parts == 1 &&
        grid.rows * layout->row_size >= SHORTEST_STRAND) {
        size_t done =
            masked_strand(layout, grid.first, grid.row_stride, grid.rows, packed, direction);
        grid.first = hw_step(grid.first, done, grid.row_stride);
        grid.rows -= done;
        packed += done * layout->row_size;
    }
    if (hw_vector_level >= HW_VECTOR_AVX512 && grid.rows * grid.sheets >= FEWEST_TILE_ROWS &&
        masked_rows(layout, grid, packed, direction))
        return;
#endif
    for (size_t sheet = 0; sheet < grid.sheets; sheet++, packed += grid.rows * layout->row_size)
        move_sheet(layout, hw_step(grid.first, sheet, grid.sheet_stride), grid.row_stride,
                   grid.rows, packed, direction);
}

static void move_whole_rows(const struct hw_layout *layout, uintptr_t row, ptrdiff_t stride,
                            size_t rows, char *packed, enum hw_direction direction) {
    const struct hw_layout *inner = layout->parts == 1 ? hw_part_inner(layout, 0) : NULL;
    size_t row_size = layout->row_size;
    if (!layout->inners) {
        move_grid(layout, (struct hw_grid){row, rows, 1, stride, 0}, packed, direction);
    } else if (inner && !inner->inners) {
        row += (size_t)layout->offsets[0];
        move_grid(inner, (struct hw_grid){row, inner->repeats, rows, inner->stride, stride}, packed,
                  direction);
    } else {
        for (; rows; rows--, row += (size_t)stride, packed += row_size)
            move_row(layout, (struct range){row, 0, row_size, packed}, direction);
    }
}

/* The range may cover any number of rows, `stride` apart. */
static void move_rows(const struct hw_layout *layout, ptrdiff_t stride, struct range range,
                      enum hw_direction direction) {
    size_t row_size = layout->row_size;
    if (range.offset) {
        range.memory = hw_step(range.memory, range.offset / row_size, stride);
        range.offset %= row_size;
    }
    if (range.offset) {
        move_row(layout, take(&range, row_size - range.offset), direction);
        range.memory += (size_t)stride;
    }
    size_t rows = range.size / row_size;
    if (rows) {
        char *packed = take(&range, rows * row_size).packed;
        move_whole_rows(layout, range.memory, stride, rows, packed, direction);
        range.memory = hw_step(range.memory, rows, stride);
    }
    range.offset = 0;
    if (range.size)
        move_row(layout, range, direction);
}

static void move_item(const struct hw_layout *layout, struct range range,
                      enum hw_direction direction) {
    move_rows(layout, layout->stride, range, direction);
}

static void move_items(const struct hw_layout *layout, struct range range,
                       enum hw_direction direction) {
    if (range.size == 0 || layout->row_size == 0)
        return;
    if (layout->repeats == 1) {
        move_rows(layout, layout->extent, range, direction);
        return;
    }
    range.memory = hw_step(range.memory, range.offset / layout->size, layout->extent);
    for (range.offset %= layout->size; range.size; range.offset = 0) {
        move_item(layout, take(&range, layout->size - range.offset), direction);
        range.memory += (size_t)layout->extent;
    }
}

HW_INLINE void move(const struct hw_buffer *buffer, size_t offset, size_t size, char *packed,
                    enum hw_direction direction) {
    struct range range = {(uintptr_t)buffer->base, offset, size, packed};
    const struct hw_layout *layout = buffer->layout;
    if (!layout)
        move_bytes(range, direction);
    else if (offset == 0 && size == layout->row_size && !layout->inners)
        move_plain_parts(layout, 0, layout->parts, range.memory, packed, direction);
    else
        move_items(layout, range, direction);
}

void hw_pack(void *packed, const struct hw_buffer *from, size_t offset, size_t size) {
    move(from, offset, size, packed, HW_PACK);
}

void hw_unpack(const struct hw_buffer *to, size_t offset, const void *packed, size_t size) {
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
