/* Reading a layout's plan. Private to src/data. Addresses are integers here, because a base may be
 * NULL, lie in another process, or stand for a place in a file. */
#pragma once

#include "data/layout.h"

/* A layout of this many blocks or fewer is always one row of plain parts. */
enum { HW_FLAT_BLOCKS = 16 };

enum hw_direction { HW_PACK, HW_UNPACK };

static inline size_t hw_part_size(const struct hw_layout *layout, size_t part) {
    return layout->starts[part + 1] - layout->starts[part];
}

static inline const struct hw_layout *hw_part_inner(const struct hw_layout *layout, size_t part) {
    return layout->inners ? layout->inners[part] : NULL;
}

static inline ptrdiff_t hw_row_step(const struct hw_layout *row) {
    return row->offsets[1] - row->offsets[0];
}

/* Whether the row has several parts, which are alike and evenly spaced. */
static inline bool hw_row_is_even(const struct hw_layout *row) {
    for (size_t i = 1; i < row->parts; i++)
        if (hw_part_size(row, i) != hw_part_size(row, 0) ||
            hw_part_inner(row, i) != hw_part_inner(row, 0) ||
            row->offsets[i] - row->offsets[i - 1] != hw_row_step(row))
            return false;
    return row->parts > 1;
}

/* The part that holds byte `offset` of a row, or the number of parts for the row's end. */
static inline size_t hw_part_at(const struct hw_layout *layout, size_t offset) {
    if (offset == 0)
        return 0;
    if (offset == layout->row_size)
        return layout->parts;
    if (layout->part_size)
        return offset / layout->part_size;
    size_t first = 0;
    for (size_t span = layout->parts; span > 1; span -= span / 2)
        first += layout->starts[first + span / 2] <= offset ? span / 2 : 0;
    return first;
}

static inline uintptr_t hw_step(uintptr_t address, size_t count, ptrdiff_t stride) {
    return address + count * (size_t)stride;
}

/* Rows of one layout: `sheets` runs of `rows` each. */
struct hw_grid {
    uintptr_t first;
    size_t rows, sheets;
    ptrdiff_t row_stride, sheet_stride;
    bool is_cold; /* part of more data than a core's own caches hold */
};

/* Moves the leading blocks of one component of an array of pairs, triples or quadruples by vectors.
 * Returns how many, which is 0 for other blocks, or if the processor lacks masks. There are at
 * least 16. */
size_t hw_move_strand(char *memory, ptrdiff_t stride, size_t size, size_t count, char *packed,
                      enum hw_direction direction);

/* Whether anybody but the caller holds it. Acquire pairs with the others' releases. */
static inline bool hw_plan_is_shared(const struct hw_layout *layout) {
    return atomic_load_explicit(&layout->references, memory_order_acquire) > 1;
}

struct hw_layout_part {
    ptrdiff_t offset;
    size_t size;
    const struct hw_layout *inner;
};

/* A draft is a row of parts with room for more, which becomes a layout where it lies. This moves
 * one, or NULL, to memory with the given room. hw_layout_release discards one. */
struct hw_layout *hw_plan_draft(struct hw_layout *draft, size_t room);

static inline size_t hw_plan_room(const struct hw_layout *draft) {
    return (size_t)((ptrdiff_t *)draft->starts - draft->offsets);
}

void hw_plan_allow_inners(struct hw_layout *draft);

/* Takes over the reference to the part's inner layout. */
HW_INLINE void hw_plan_append(struct hw_layout *draft, struct hw_layout_part part) {
    if (part.inner && !draft->inners)
        hw_plan_allow_inners(draft);
    size_t last = draft->parts++;
    draft->offsets[last] = part.offset;
    draft->starts[last + 1] = draft->starts[last] + part.size;
    if (draft->inners)
        draft->inners[last] = part.inner;
}

/* Makes the draft a layout of `repeats` copies of its row. */
const struct hw_layout *hw_plan_finish(struct hw_layout *draft, size_t repeats, ptrdiff_t stride,
                                       ptrdiff_t extent);
