/* The gaps form a treap: a search tree by offset, and a heap by a hashed priority. */
#include "core/region/heap.h"

#include "base/fatal.h"
#include "base/memory.h"
#include "core/region/mappable.h"

#include <sys/mman.h>

enum { DUMP_STEP = 2 * HW_MIB };

struct hw_heap_gap {
    size_t offset, size;
    size_t freed;   /* about how much of it may still hold pages */
    size_t largest; /* size in this subtree */
    uint64_t priority;
    struct hw_heap_gap *left, *right;
};

static size_t largest(const struct hw_heap_gap *tree) {
    return tree ? tree->largest : 0;
}

static struct hw_heap_gap *refresh(struct hw_heap_gap *tree) {
    tree->largest = hw_max(tree->size, hw_max(largest(tree->left), largest(tree->right)));
    return tree;
}

/* All of `low` lies before all of `high`. */
static struct hw_heap_gap *join(struct hw_heap_gap *low, struct hw_heap_gap *high) {
    if (!low || !high)
        return low ? low : high;
    if (low->priority > high->priority) {
        low->right = join(low->right, high);
        return refresh(low);
    }
    high->left = join(low, high->left);
    return refresh(high);
}

/* Into the gaps that start before `offset`, and the rest. */
static void split(struct hw_heap_gap *tree, size_t offset, struct hw_heap_gap **low,
                  struct hw_heap_gap **high) {
    if (!tree) {
        *low = *high = NULL;
    } else if (tree->offset < offset) {
        split(tree->right, offset, &tree->right, high);
        *low = refresh(tree);
    } else {
        split(tree->left, offset, low, &tree->left);
        *high = refresh(tree);
    }
}

/* After a change to the gap at `offset` that keeps its place in the order. */
static void refresh_path(struct hw_heap_gap *tree, size_t offset) {
    if (tree->offset != offset)
        refresh_path(offset < tree->offset ? tree->left : tree->right, offset);
    refresh(tree);
}

static struct hw_heap_gap *add_gap(struct hw_heap *heap, size_t offset, size_t size) {
    struct hw_heap_gap *low, *high, *gap = hw_allocate(sizeof *gap);
    *gap = (struct hw_heap_gap){
        .offset = offset, .size = size, .largest = size, .priority = hw_mix(offset, size)};
    split(heap->gaps, offset, &low, &high);
    heap->gaps = join(join(low, gap), high);
    return gap;
}

static void remove_gap(struct hw_heap *heap, struct hw_heap_gap *gap) {
    struct hw_heap_gap *low, *same, *high;
    split(heap->gaps, gap->offset, &low, &high);
    split(high, gap->offset + 1, &same, &high);
    heap->gaps = join(low, high);
    free(gap);
}

static void reshape_gap(struct hw_heap *heap, struct hw_heap_gap *gap, size_t offset, size_t end) {
    gap->offset = offset;
    gap->size = end - offset;
    refresh_path(heap->gaps, offset);
}

static struct hw_heap_gap *first_of_size(struct hw_heap_gap *tree, size_t size) {
    if (largest(tree) < size)
        return NULL;
    while (largest(tree->left) >= size || tree->size < size)
        tree = largest(tree->left) >= size ? tree->left : tree->right;
    return tree;
}

/* The last gap that starts at or before `offset`, if it reaches that far. */
static struct hw_heap_gap *touching(struct hw_heap_gap *tree, size_t offset) {
    struct hw_heap_gap *last = NULL;
    for (; tree; tree = tree->offset <= offset ? tree->right : tree->left)
        if (tree->offset <= offset)
            last = tree;
    return last && last->offset + last->size >= offset ? last : NULL;
}

static void set_dumped(struct hw_heap *heap, size_t size, int advice) {
    if (heap->base)
        madvise(heap->base, size, advice);
    heap->dumped = size;
}

static void take(struct hw_heap *heap, struct hw_heap_gap *gap, size_t offset, size_t size) {
    size_t start = gap->offset;
    gap->freed -= hw_min(gap->freed, size);
    if (offset + size == start + gap->size)
        remove_gap(heap, gap);
    else
        reshape_gap(heap, gap, offset + size, start + gap->size);
    if (start < offset)
        add_gap(heap, start, offset - start);
    heap->used += size;
    if (offset + size > heap->dumped)
        set_dumped(heap, hw_min(hw_round_up(offset + size, DUMP_STEP), heap->size), MADV_DODUMP);
}

static void give_back(struct hw_heap *heap, size_t offset, size_t size) {
    size_t end = offset + size;
    size_t freed = size;
    struct hw_heap_gap *before = touching(heap->gaps, offset);
    struct hw_heap_gap *after = touching(heap->gaps, end);
    if (after) {
        end += after->size;
        freed += after->freed;
    }
    if (before) {
        offset = before->offset;
        freed += before->freed;
    }

    struct hw_heap_gap *gap = before ? before : after;
    if (after && after != gap)
        remove_gap(heap, after);
    if (gap)
        reshape_gap(heap, gap, offset, end);
    else
        gap = add_gap(heap, offset, size);
    heap->used -= size;

    gap->freed = freed < HW_HEAP_RETURN_SIZE ? freed : 0;
    if (!gap->freed && heap->base)
        hw_mappable_discard(heap->base + offset, end - offset);
}

void hw_heap_init(struct hw_heap *heap, char *base, size_t size) {
    *heap = (struct hw_heap){.base = base, .size = size - size % HW_HEAP_GRAIN};
    if (heap->size)
        add_gap(heap, 0, heap->size);
}

void hw_heap_destroy(struct hw_heap *heap) {
    while (heap->gaps)
        remove_gap(heap, heap->gaps);
    hw_map_clear(&heap->sizes);
    if (heap->base)
        hw_mappable_discard(heap->base, heap->size);
    set_dumped(heap, heap->dumped, MADV_DONTDUMP);
    *heap = (struct hw_heap){0};
}

static size_t in_grains(size_t size) {
    return hw_round_up(hw_max(size, 1), HW_HEAP_GRAIN);
}

size_t hw_heap_allocate(struct hw_heap *heap, size_t size, size_t alignment) {
    if (size > heap->size)
        return HW_HEAP_NONE;
    size = in_grains(size);
    alignment = hw_max(alignment, HW_HEAP_GRAIN);
    struct hw_heap_gap *gap = first_of_size(heap->gaps, size);
    /* If aligning spoils that one, go to the first that fits wherever it starts. */
    if (gap && -gap->offset % alignment > gap->size - size)
        gap = first_of_size(heap->gaps, size + alignment - HW_HEAP_GRAIN);
    if (!gap)
        return HW_HEAP_NONE;
    size_t offset = hw_round_up(gap->offset, alignment);
    take(heap, gap, offset, size);
    hw_map_set(&heap->sizes, offset, (void *)size);
    return offset;
}

size_t hw_heap_size_at(const struct hw_heap *heap, size_t offset) {
    return (size_t)hw_map_find(&heap->sizes, offset);
}

bool hw_heap_resize(struct hw_heap *heap, size_t offset, size_t size) {
    size_t old_size = hw_heap_size_at(heap, offset);
    HW_ASSERT(old_size);
    if (size > heap->size)
        return false;
    size = in_grains(size);
    if (size > old_size) {
        struct hw_heap_gap *next = touching(heap->gaps, offset + old_size);
        if (!next || next->size < size - old_size)
            return false;
        take(heap, next, next->offset, size - old_size);
    } else if (size < old_size) {
        give_back(heap, offset + size, old_size - size);
    }
    hw_map_set(&heap->sizes, offset, (void *)size);
    return true;
}

void hw_heap_free(struct hw_heap *heap, size_t offset) {
    size_t size = (size_t)hw_map_remove(&heap->sizes, offset);
    HW_ASSERT(size);
    give_back(heap, offset, size);
}
