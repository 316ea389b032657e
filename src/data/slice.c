#include "data/slice.h"

#include "data/plan.h"

/* The bytes [from, to) of some stream. */
struct range {
    size_t from, to;
};

/* A range over units of one size: a part of one, whole ones, and a part of another. */
struct cut {
    size_t head_unit, first_whole, wholes;
    struct range head, tail; /* within their units; the tail's follows the whole ones */
};

static struct cut cut_at(struct range range, size_t unit) {
    size_t first = range.from / unit, last = range.to / unit, skip = range.from % unit;
    if (first == last)
        return (struct cut){.head_unit = first, .head = {skip, range.to % unit}};
    size_t first_whole = first + (skip > 0);
    return (struct cut){.head_unit = first,
                        .head = {skip, skip ? unit : 0},
                        .first_whole = first_whole,
                        .wholes = last - first_whole,
                        .tail = {0, range.to % unit}};
}

static ptrdiff_t step(ptrdiff_t at, size_t count, ptrdiff_t stride) {
    return (ptrdiff_t)hw_step((uintptr_t)at, count, stride);
}

static void add_of_item(struct hw_layout_builder *builder, const struct hw_layout *layout,
                        ptrdiff_t at, struct range range);

static void add_of_row(struct hw_layout_builder *builder, const struct hw_layout *layout,
                       ptrdiff_t at, struct range range) {
    for (size_t part = hw_part_at(layout, range.from); range.from < range.to; part++) {
        size_t start = layout->starts[part], end = hw_min(layout->starts[part + 1], range.to);
        const struct hw_layout *inner = hw_part_inner(layout, part);
        ptrdiff_t offset = at + layout->offsets[part];
        if (inner)
            add_of_item(builder, inner, offset, (struct range){range.from - start, end - start});
        else
            hw_layout_add_bytes(builder, offset + (ptrdiff_t)(range.from - start),
                                end - range.from);
        range.from = end;
    }
}

static void add_of_item(struct hw_layout_builder *builder, const struct hw_layout *layout,
                        ptrdiff_t at, struct range range) {
    if (range.to - range.from == layout->size) {
        hw_layout_add(builder, at, layout, 1, 0);
        return;
    }
    struct cut cut = cut_at(range, layout->row_size);
    add_of_row(builder, layout, step(at, cut.head_unit, layout->stride), cut.head);
    if (cut.wholes) {
        struct hw_layout_builder parts = {0};
        add_of_row(&parts, layout, 0, (struct range){0, layout->row_size});
        const struct hw_layout *row = hw_layout_finish(&parts, layout->stride);
        hw_layout_add(builder, step(at, cut.first_whole, layout->stride), row, cut.wholes,
                      layout->stride);
        hw_layout_release(row);
    }
    add_of_row(builder, layout, step(at, cut.first_whole + cut.wholes, layout->stride), cut.tail);
}

struct hw_buffer hw_buffer_slice(const struct hw_buffer *buffer, size_t offset, size_t size) {
    const struct hw_layout *item = buffer->layout;
    if (!item || size == 0)
        return hw_bytes((void *)((uintptr_t)buffer->base + offset), size);

    struct hw_layout_builder builder = {0};
    struct cut cut = cut_at((struct range){offset, offset + size}, item->size);
    add_of_item(&builder, item, step(0, cut.head_unit, item->extent), cut.head);
    hw_layout_add(&builder, step(0, cut.first_whole, item->extent), item, cut.wholes, item->extent);
    add_of_item(&builder, item, step(0, cut.first_whole + cut.wholes, item->extent), cut.tail);
    const struct hw_layout *layout = hw_layout_finish(&builder, 0);
    struct hw_buffer slice = hw_items(buffer->base, 1, layout);
    if (!slice.layout)
        hw_layout_release(layout);
    return slice;
}

/* A run of blocks. Only the order counts once that is HW_UNORDERED. */
struct course {
    enum hw_order order;
    ptrdiff_t first_start, last_start, end;
};

static struct course shifted(struct course course, ptrdiff_t by) {
    return (struct course){course.order, course.first_start + by, course.last_start + by,
                           course.end + by};
}

static struct course joined(struct course a, struct course b) {
    enum hw_order seam = b.first_start >= a.end          ? HW_ASCENDING
                         : b.first_start >= a.last_start ? HW_OVERLAPPING
                                                         : HW_UNORDERED;
    return (struct course){(enum hw_order)hw_max(seam, hw_max(a.order, b.order)), a.first_start,
                           b.last_start, a.end > b.end ? a.end : b.end};
}

static struct course course_of(const struct hw_layout *layout) {
    struct course row = {0}, of_inner = {0};
    for (size_t i = 0; i < layout->parts; i++) {
        const struct hw_layout *inner = hw_part_inner(layout, i);
        if (inner && (i == 0 || inner != layout->inners[i - 1]))
            of_inner = course_of(inner);
        struct course plain = {.end = (ptrdiff_t)hw_part_size(layout, i)};
        struct course part = shifted(inner ? of_inner : plain, layout->offsets[i]);
        row = i ? joined(row, part) : part;
    }
    if (layout->repeats < 2)
        return row;
    struct course all = joined(row, shifted(row, layout->stride)); /* the other seams are alike */
    all.last_start = step(row.last_start, layout->repeats - 1, layout->stride);
    all.end = layout->high;
    return all;
}

enum hw_order hw_layout_order(const struct hw_layout *layout) {
    return layout ? course_of(layout).order : HW_ASCENDING;
}

size_t hw_buffer_size_below(const struct hw_buffer *buffer, size_t known, uintptr_t address) {
    if (known == buffer->size)
        return known;
    uintptr_t next = (uintptr_t)hw_buffer_address(buffer, known);
    size_t most = next < address ? known + hw_min(buffer->size - known, address - next) : known;
    if (most == known || (uintptr_t)hw_buffer_address(buffer, most - 1) < address)
        return most;
    while (known < most) {
        size_t middle = known + (most - known) / 2;
        if ((uintptr_t)hw_buffer_address(buffer, middle) < address)
            known = middle + 1;
        else
            most = middle;
    }
    return known;
}
