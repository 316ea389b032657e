/* Reduces a description to the shortest plan that a local look can find. */
#include "data/plan.h"

enum { LEAST_ROOM = 4 };

/* Moves the pieces so far to a draft with room for so many more. */
static HW_NOINLINE void enlarge(struct hw_layout_builder *builder, size_t pieces) {
    struct hw_layout *draft = builder->draft;
    const struct hw_layout *sole = builder->sole;
    builder->draft =
        hw_plan_draft(draft, draft ? hw_max(2 * hw_plan_room(draft), draft->parts + pieces)
                                   : hw_max(pieces + (sole != NULL), LEAST_ROOM));
    if (sole)
        hw_plan_append(builder->draft,
                       (struct hw_layout_part){builder->sole_offset, sole->size, sole});
    builder->sole = NULL;
}

void hw_layout_reserve(struct hw_layout_builder *builder, size_t pieces) {
    const struct hw_layout *draft = builder->draft;
    if (!draft || hw_plan_room(draft) - draft->parts < pieces)
        enlarge(builder, pieces);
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
    if (count > 1 && hw_row_is_even(item) && continues(parts, hw_row_step(item), stride)) {
        count *= parts;
        stride = hw_row_step(item);
        parts = 1;
    }
    struct hw_layout *draft = hw_plan_draft(NULL, parts);
    if (item->inners)
        hw_plan_allow_inners(draft);
    draft->parts = parts;
    for (size_t i = 0; i < parts; i++) {
        draft->offsets[i] = offset + item->offsets[i];
        draft->starts[i + 1] = item->starts[i + 1];
        if (item->inners)
            draft->inners[i] = hw_layout_hold(item->inners[i]);
    }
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

void hw_layout_add_bytes(struct hw_layout_builder *builder, ptrdiff_t offset, size_t size) {
    if (size == 0)
        return;
    struct hw_block_writer writer = hw_blocks_open(builder, 1);
    hw_blocks_add(&writer, offset, size);
    hw_blocks_close(builder, writer);
}

/* Takes over the reference to `inner`. */
static void add_inner(struct hw_layout_builder *builder, ptrdiff_t offset,
                      const struct hw_layout *inner) {
    if (!builder->draft && !builder->sole) {
        builder->sole = inner;
        builder->sole_offset = offset;
        return;
    }
    hw_layout_reserve(builder, 1);
    struct hw_layout *draft = builder->draft;
    const struct hw_layout *last = draft->parts ? hw_part_inner(draft, draft->parts - 1) : NULL;
    if (last && last != inner && same_loop(last, inner)) {
        hw_layout_release(inner);
        inner = hw_layout_hold(last);
    }
    hw_plan_append(draft, (struct hw_layout_part){offset, inner->size, inner});
}

void hw_layout_add_column(struct hw_layout_builder *builder, ptrdiff_t offset, size_t size,
                          size_t count, ptrdiff_t stride) {
    if (stride == (ptrdiff_t)size || size == 0) {
        hw_layout_add_bytes(builder, offset, count * size);
    } else if (count <= HW_FLAT_BLOCKS) {
        struct hw_block_writer writer = hw_blocks_open(builder, count);
        for (size_t i = 0; i < count; i++)
            hw_blocks_add(&writer, offset + (ptrdiff_t)i * stride, size);
        hw_blocks_close(builder, writer);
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
        struct hw_block_writer writer = hw_blocks_open(builder, count * item->blocks);
        for (size_t copy = 0; copy < count; copy++)
            for (size_t i = 0; i < item->parts; i++)
                hw_blocks_add(&writer, offset + (ptrdiff_t)copy * stride + item->offsets[i],
                              hw_part_size(item, i));
        hw_blocks_close(builder, writer);
        return;
    }
    const struct hw_layout *inner =
        count == 1 ? hw_layout_hold(item) : loop(0, item, count, stride, 0);
    add_inner(builder, offset, inner);
}

/* Moves a layout that nobody else holds, which can thus stand for the whole. */
static const struct hw_layout *shift(struct hw_layout *layout, ptrdiff_t offset, ptrdiff_t extent) {
    for (size_t i = 0; offset && i < layout->parts; i++)
        layout->offsets[i] += offset;
    layout->low += offset;
    layout->high += offset;
    layout->extent = extent;
    return layout;
}

/* Takes over the reference to `piece`. */
static const struct hw_layout *finish_sole(const struct hw_layout *piece, ptrdiff_t offset,
                                           ptrdiff_t extent) {
    if (!hw_plan_is_shared(piece))
        return shift((struct hw_layout *)piece, offset, extent);
    const struct hw_layout *layout = loop(offset, piece, 1, 0, extent);
    hw_layout_release(piece);
    return layout;
}

const struct hw_layout *hw_layout_finish(struct hw_layout_builder *builder, ptrdiff_t extent) {
    const struct hw_layout *sole = builder->sole;
    builder->sole = NULL;
    if (sole)
        return finish_sole(sole, builder->sole_offset, extent);
    hw_layout_reserve(builder, 0);
    struct hw_layout *draft = builder->draft;
    builder->draft = NULL;
    size_t count = draft->parts;
    const struct hw_layout *inner = count ? hw_part_inner(draft, 0) : NULL;
    if (inner && (count == 1 || hw_row_is_even(draft))) {
        const struct hw_layout *layout =
            loop(draft->offsets[0], inner, count, count > 1 ? hw_row_step(draft) : 0, extent);
        hw_layout_release(draft);
        return layout;
    }
    size_t repeats = 1;
    ptrdiff_t stride = 0;
    if (count > HW_FLAT_BLOCKS && hw_row_is_even(draft)) {
        repeats = count;
        stride = hw_row_step(draft);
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
