/* An allocator of offsets. The same calls give the same offsets in every process, so ranks that
 * allocate together need not tell each other the results. Each call takes O(log n) time.
 *
 * It keeps nothing in the memory itself, where a stray put could reach it: gaps are in a tree by
 * offset, and allocations in a map. The first gap that fits is taken. Not thread-safe.
 *
 * A large gap's pages go back to the system at once, until the program has come back for as much.
 * From then on the heap keeps them, and a thread gives back those that stay free for a while. */
#pragma once

#include "base/clock.h"
#include "base/list.h"
#include "base/map.h"

enum {
    HW_HEAP_GRAIN = HW_CACHE_LINE, /* offsets and sizes are multiples of this */
    /* A gap gives its pages back once this much was freed into it. Less is likely to be reused,
     * and faulting a page in again costs more than writing it. */
    HW_HEAP_RETURN_SIZE = 16 * HW_MIB,
    /* Kept pages go back after one to two of these. */
    HW_HEAP_SWEEP_PERIOD = HW_SECOND / 2,
};

#define HW_HEAP_NONE SIZE_MAX

struct hw_heap {
    char *base; /* shared pages, or NULL if the offsets stand for no memory */
    size_t size, used;
    size_t dumped; /* core dumps take this much, which covers all that was ever allocated */
    struct hw_heap_gap *gaps;
    struct hw_map sizes; /* of allocations, by offset */

    size_t freed;       /* the sum over the gaps */
    size_t regrown_at;  /* `used` when the program has come back for returned pages; or SIZE_MAX */
    size_t most_kept;   /* 0 until then */
    struct hw_list due; /* among the heaps that are to be swept */
    bool is_due;
};

void hw_heap_init(struct hw_heap *heap, char *base, size_t size);
/* Frees every allocation and the bookkeeping. */
void hw_heap_destroy(struct hw_heap *heap);

/* The offset is a multiple of `alignment`, which is 0 or a power of two; or HW_HEAP_NONE. */
HW_MUST_USE size_t hw_heap_allocate(struct hw_heap *heap, size_t size, size_t alignment);
/* Zeroes an allocation. Where a large one has few pages, it is left with none. */
void hw_heap_zero(const struct hw_heap *heap, size_t offset, size_t size);
/* The size of the allocation that starts here, or 0 if none does. */
size_t hw_heap_size_at(const struct hw_heap *heap, size_t offset);
/* Grows or shrinks an allocation where it is, if there is room. */
HW_MUST_USE bool hw_heap_resize(struct hw_heap *heap, size_t offset, size_t size);
void hw_heap_free(struct hw_heap *heap, size_t offset);

/* Gives back every heap's kept pages now, and returns once the thread for that is gone. */
void hw_heap_end_sweeper(void);
