/* A plan's storage: one allocation, its references, and its form as bytes. */
#include "data/plan.h"

#include "base/memory.h"

#include <string.h>

void hw_plan_allow_inners(struct hw_layout *draft) {
    draft->inners = (void *)(draft->starts + hw_plan_room(draft) + 1);
    for (size_t i = 0; i < draft->parts; i++)
        draft->inners[i] = NULL;
}

struct hw_layout *hw_plan_draft(struct hw_layout *draft, size_t room) {
    struct hw_layout *moved = hw_allocate(sizeof *moved + (3 * room + 1) * sizeof(size_t));
    moved->offsets = (ptrdiff_t *)(moved + 1);
    moved->starts = (size_t *)(moved->offsets + room);
    moved->inners = NULL;
    moved->parts = moved->starts[0] = 0;
    atomic_init(&moved->references, 1);
    if (!draft)
        return moved;
    for (size_t i = 0; i < draft->parts; i++)
        hw_plan_append(moved, (struct hw_layout_part){draft->offsets[i], hw_part_size(draft, i),
                                                      hw_part_inner(draft, i)});
    free(draft);
    return moved;
}

HW_INLINE void measure_row(struct hw_layout *layout, const struct hw_layout *const *inners) {
    struct hw_span row = {layout->parts ? PTRDIFF_MAX : 0, layout->parts ? PTRDIFF_MIN : 0};
    size_t part_size = layout->parts && !inners ? hw_part_size(layout, 0) : 0, blocks = 0;
    for (size_t i = 0; i < layout->parts; i++) {
        const struct hw_layout *inner = inners ? inners[i] : NULL;
        size_t size = hw_part_size(layout, i);
        ptrdiff_t low = layout->offsets[i] + (inner ? inner->low : 0);
        ptrdiff_t high = layout->offsets[i] + (inner ? inner->high : (ptrdiff_t)size);
        row.low = low < row.low ? low : row.low;
        row.high = high > row.high ? high : row.high;
        part_size = size == part_size ? size : 0;
        blocks += inner ? inner->blocks : 1;
    }
    layout->part_size = part_size;
    layout->low = row.low;
    layout->high = row.high;
    layout->blocks = blocks;
}

const struct hw_layout *hw_plan_finish(struct hw_layout *draft, size_t repeats, ptrdiff_t stride,
                                       ptrdiff_t extent) {
    if (draft->inners)
        measure_row(draft, draft->inners);
    else
        measure_row(draft, NULL);
    ptrdiff_t reach = (ptrdiff_t)(repeats - 1) * stride;
    *(reach < 0 ? &draft->low : &draft->high) += reach;
    draft->blocks *= repeats;
    draft->row_size = draft->starts[draft->parts];
    draft->size = draft->row_size * repeats;
    draft->repeats = repeats;
    draft->stride = stride;
    draft->extent = extent;
    return draft;
}

const struct hw_layout *hw_layout_hold(const struct hw_layout *layout) {
    /* The caller's own reference keeps the layout alive, so nothing needs ordering. */
    if (layout)
        atomic_fetch_add_explicit((atomic_long *)&layout->references, 1, memory_order_relaxed);
    return layout;
}

void hw_layout_release(const struct hw_layout *layout) {
    /* The last holder must see that every other one has finished reading. */
    if (!layout ||
        (hw_plan_is_shared(layout) && atomic_fetch_sub_explicit((atomic_long *)&layout->references,
                                                                1, memory_order_acq_rel) > 1))
        return;
    for (size_t i = 0; layout->inners && i < layout->parts; i++)
        hw_layout_release(layout->inners[i]);
    free((void *)layout);
}

/* Encoded, a layout is the words {parts, repeats, stride, extent}, and {offset, size} for each
 * part. In place of a size, these say that the part's layout follows, or is the last part's. */
enum { INNER_FOLLOWS = 0, INNER_AGAIN = -1 };

struct words {
    int64_t *values;
    size_t count, capacity;
};

static void put(struct words *words, int64_t value) {
    if (words->count == words->capacity)
        words->values = hw_grow(words->values, &words->capacity, words->count + 16, sizeof value);
    words->values[words->count++] = value;
}

static int64_t take(const char **cursor) {
    int64_t value;
    memcpy(&value, *cursor, sizeof value);
    *cursor += sizeof value;
    return value;
}

static void encode(struct words *words, const struct hw_layout *layout) {
    put(words, (int64_t)layout->parts);
    put(words, (int64_t)layout->repeats);
    put(words, layout->stride);
    put(words, layout->extent);
    for (size_t i = 0; i < layout->parts; i++) {
        const struct hw_layout *inner = hw_part_inner(layout, i);
        put(words, layout->offsets[i]);
        if (!inner) {
            put(words, (int64_t)hw_part_size(layout, i));
        } else if (i > 0 && inner == layout->inners[i - 1]) {
            put(words, INNER_AGAIN);
        } else {
            put(words, INNER_FOLLOWS);
            encode(words, inner);
        }
    }
}

static const struct hw_layout *decode(const char **cursor) {
    size_t count = (size_t)take(cursor);
    size_t repeats = (size_t)take(cursor);
    ptrdiff_t stride = take(cursor);
    ptrdiff_t extent = take(cursor);
    struct hw_layout *draft = hw_plan_draft(NULL, count);
    const struct hw_layout *inner = NULL;
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t offset = take(cursor);
        int64_t size = take(cursor);
        if (size == INNER_FOLLOWS)
            inner = decode(cursor);
        else
            inner = size == INNER_AGAIN ? hw_layout_hold(inner) : NULL;
        hw_plan_append(draft,
                       (struct hw_layout_part){offset, inner ? inner->size : (size_t)size, inner});
    }
    return hw_plan_finish(draft, repeats, stride, extent);
}

void *hw_layout_encode(const struct hw_layout *layout, size_t *size) {
    struct words words = {0};
    encode(&words, layout);
    *size = words.count * sizeof *words.values;
    return words.values;
}

const struct hw_layout *hw_layout_decode(const void *encoded) {
    const char *cursor = encoded;
    return decode(&cursor);
}
