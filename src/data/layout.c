/* Reduces a description to the shortest plan that a local look can find. */
#include "data/plan.h"

enum { LEAST_ROOM = 4 };

void hw_layout_reserve(struct hw_layout_builder *builder, size_t pieces) {
    struct hw_layout *draft = builder->draft;
    if (!draft)
        builder->draft = hw_plan_draft(NULL, hw_max(pieces, LEAST_ROOM));
    else if (hw_plan_room(draft) - draft->parts < pieces)
        builder->draft =
            hw_plan_draft(draft, hw_max(2 * hw_plan_room(draft), draft->parts + pieces));
}

/* Takes over the reference to the part's inner layout. */
HW_INLINE void append(struct hw_layout_builder *builder, struct hw_layout_part part) {
    if (!builder->draft || builder->draft->parts == hw_plan_room(builder->draft))
        hw_layout_reserve(builder, 1);
    hw_plan_append(builder->draft, part);
}

static ptrdiff_t first_step(const struct hw_layout *row) {
    return row->offsets[1] - row->offsets[0];
}

/* Whether the row has several parts, which are alike and evenly spaced. */
static bool is_even(const struct hw_layout *row) {
    for (size_t i = 1; i < row->parts; i++)
        if (hw_part_size(row, i) != hw_part_size(row, 0) ||
            hw_part_inner(row, i) != hw_part_inner(row, 0) ||
            row->offsets[i] - row->offsets[i - 1] != first_step(row))
            return false;
    return row->parts > 1;
}

/* Whether a step of `next` carries on a loop of `count` steps of `stride`. */
static bool continues(size_t count, ptrdiff_t stride, ptrdiff_t next) {
    ptrdiff_t reach;
    return !__builtin_mul_overflow(count, stride, &reach) && reach == next;
}

/* One loop over an item, merged with the item's own loop if that is possible. */
static const struct hw_layout *loop(ptrdiff_t offset, const struct hw_layout *item, size_t count,
                                    ptrdiff_t stride, ptrdiff_t extent) {
    bool merges =
        item->repeats == 1 || count == 1 || continues(item->repeats, item->stride, stride);
    if (!merges || item->parts > HW_FLAT_BLOCKS) {
        struct hw_layout *draft = hw_plan_draft(NULL, 1);
        hw_plan_append(draft, (struct hw_layout_part){offset, item->size, hw_layout_hold(item)});
        return hw_plan_finish(draft, count, stride, extent);
    }
    size_t parts = item->parts;
    if (item->repeats > 1) {
        count *= item->repeats;
        stride = item->stride;
    }
    if (count > 1 && is_even(item) && continues(parts, first_step(item), stride)) {
        count *= parts;
        stride = first_step(item);
        parts = 1;
    }
    struct hw_layout *draft = hw_plan_draft(NULL, parts);
    for (size_t i = 0; i < parts; i++)
        hw_plan_append(draft,
                       (struct hw_layout_part){offset + item->offsets[i], hw_part_size(item, i),
                                               hw_layout_hold(hw_part_inner(item, i))});
    return hw_plan_finish(draft, count, stride, extent);
}

static bool same_loop(const struct hw_layout *a, const struct hw_layout *b) {
    if (a->repeats != b->repeats || a->stride != b->stride || a->parts != b->parts)
        return false;
    for (size_t i = 0; i < a->parts; i++)
        if (a->offsets[i] != b->offsets[i] || hw_part_size(a, i) != hw_part_size(b, i) ||
            hw_part_inner(a, i) != hw_part_inner(b, i))
            return false;
    return true;
}

/* Whether plain bytes at this offset would carry on the last part. */
HW_INLINE bool adjoins(const struct hw_layout *draft, ptrdiff_t offset) {
    if (!draft || draft->parts == 0)
        return false;
    size_t last = draft->parts - 1;
    return draft->offsets[last] + (ptrdiff_t)hw_part_size(draft, last) == offset &&
           !hw_part_inner(draft, last);
}

void hw_layout_add_bytes(struct hw_layout_builder *builder, ptrdiff_t offset, size_t size) {
    if (adjoins(builder->draft, offset))
        builder->draft->starts[builder->draft->parts] += size;
    else if (size)
        append(builder, (struct hw_layout_part){offset, size, NULL});
}

/* Takes over the reference to `inner`. */
HW_INLINE void add_inner(struct hw_layout_builder *builder, ptrdiff_t offset,
                         const struct hw_layout *inner) {
    const struct hw_layout *draft = builder->draft;
    const struct hw_layout *last =
        draft && draft->parts ? hw_part_inner(draft, draft->parts - 1) : NULL;
    if (last && last != inner && same_loop(last, inner)) {
        hw_layout_release(inner);
        inner = hw_layout_hold(last);
    }
    append(builder, (struct hw_layout_part){offset, inner->size, inner});
}

void hw_layout_add_column(struct hw_layout_builder *builder, ptrdiff_t offset, size_t size,
                          size_t count, ptrdiff_t stride) {
    if (stride == (ptrdiff_t)size || size == 0) {
        hw_layout_add_bytes(builder, offset, count * size);
    } else if (count <= HW_FLAT_BLOCKS) {
        hw_layout_reserve(builder, count);
        for (size_t i = 0; i < count; i++)
            hw_layout_add_bytes(builder, offset + (ptrdiff_t)i * stride, size);
    } else {
        struct hw_layout *column = hw_plan_draft(NULL, 1);
        hw_plan_append(column, (struct hw_layout_part){.size = size});
        add_inner(builder, offset, hw_plan_finish(column, count, stride, 0));
    }
}

void hw_layout_add(struct hw_layout_builder *builder, ptrdiff_t offset,
                   const struct hw_layout *item, size_t count, ptrdiff_t stride) {
    if (count == 0 || item->size == 0)
        return;
    if (item->blocks == 1 && stride == (ptrdiff_t)item->size) {
        hw_layout_add_bytes(builder, offset + item->low, count * item->size);
        return;
    }
    if (count * item->blocks <= HW_FLAT_BLOCKS) {
        hw_layout_reserve(builder, count * item->blocks);
        for (size_t copy = 0; copy < count; copy++)
            for (size_t i = 0; i < item->parts; i++)
                hw_layout_add_bytes(builder, offset + (ptrdiff_t)copy * stride + item->offsets[i],
                                    hw_part_size(item, i));
        return;
    }
    const struct hw_layout *inner =
        count == 1 ? hw_layout_hold(item) : loop(0, item, count, stride, 0);
    add_inner(builder, offset, inner);
}

/* The draft's one part is a layout that nobody else holds, which can thus stand for the whole. */
static const struct hw_layout *unwrap(const struct hw_layout *draft, ptrdiff_t extent) {
    struct hw_layout *inner = (struct hw_layout *)draft->inners[0];
    ptrdiff_t offset = draft->offsets[0];
    draft->inners[0] = NULL;
    for (size_t i = 0; offset && i < inner->parts; i++)
        inner->offsets[i] += offset;
    inner->low += offset;
    inner->high += offset;
    inner->extent = extent;
    return inner;
}

const struct hw_layout *hw_layout_finish(struct hw_layout_builder *builder, ptrdiff_t extent) {
    hw_layout_reserve(builder, 0);
    struct hw_layout *draft = builder->draft;
    builder->draft = NULL;
    size_t count = draft->parts;
    const struct hw_layout *inner = count ? hw_part_inner(draft, 0) : NULL;
    if (inner && (count == 1 || is_even(draft))) {
        const struct hw_layout *layout =
            hw_plan_is_shared(inner)
                ? loop(draft->offsets[0], inner, count, count > 1 ? first_step(draft) : 0, extent)
                : unwrap(draft, extent);
        hw_layout_release(draft);
        return layout;
    }
    size_t repeats = 1;
    ptrdiff_t stride = 0;
    if (count > HW_FLAT_BLOCKS && is_even(draft)) {
        repeats = count;
        stride = first_step(draft);
        draft->parts = 1;
    }
    if (hw_plan_room(draft) > 2 * draft->parts + HW_FLAT_BLOCKS)
        draft = hw_plan_draft(draft, draft->parts);
    return hw_plan_finish(draft, repeats, stride, extent);
}

const struct hw_layout *hw_layout_bytes(size_t size) {
    struct hw_layout_builder builder = {0};
    hw_layout_add_bytes(&builder, 0, size);
    return hw_layout_finish(&builder, (ptrdiff_t)size);
}

const struct hw_layout *hw_layout_repeat(const struct hw_layout *item, size_t count,
                                         ptrdiff_t stride) {
    struct hw_layout_builder builder = {0};
    hw_layout_add(&builder, 0, item, count, stride);
    return hw_layout_finish(&builder, (ptrdiff_t)(count * (size_t)stride));
}
