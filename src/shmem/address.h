/* From a symmetric address and a PE to the place that they mean. */
#pragma once

#include "shmem/face.h"

HW_INLINE bool segment_holds(const struct segment *segment, const void *address, size_t size) {
    size_t offset = (uintptr_t)address - (uintptr_t)segment->region.base;
    /* Relaxed: whoever is handed an address is ordered after the call that allocated it. */
    size_t extent = atomic_load_explicit(&segment->extent, memory_order_relaxed);
    return offset < extent && size <= extent - offset;
}

/* NULL unless the whole range is symmetric. */
HW_INLINE struct segment *segment_of(const void *address, size_t size) {
    if (segment_holds(&face.heap, address, size))
        return &face.heap;
    return HW_LIKELY(segment_holds(&face.data, address, size)) ? &face.data : NULL;
}

/* A number that is the same on every PE for the same object; 0 for an address that has none. */
static inline uint64_t symmetric_name(const void *address) {
    const struct segment *segment = segment_of(address, 1);
    if (!segment)
        return 0;
    return ((uintptr_t)address - (uintptr_t)segment->region.base) * 2 + 1 + (segment == &face.heap);
}

/* Ends the job if the handle or the PE is bad. */
int world_pe(shmem_ctx_t ctx, int pe, const char *call);

/* The fast path: whether the range is mapped here, and where. On false, go through `locate`. */
HW_INLINE bool find_direct(const void *address, size_t size, int pe, shmem_ctx_t ctx,
                           char **direct) {
    if (HW_UNLIKELY(ctx != SHMEM_CTX_DEFAULT)) {
        const struct context *context = find_context(ctx);
        if (HW_UNLIKELY(!context || (unsigned)pe >= (unsigned)context->team->core->size))
            return false;
        pe = hw_team_peer(context->team->core, pe);
    }
    const struct segment *segment = segment_of(address, size);
    if (HW_UNLIKELY(!segment || (unsigned)pe >= (unsigned)face.pes))
        return false;
    /* A PE's segment is as large as this one's, or else is never mapped. */
    const struct hw_target *target = &segment->region.targets[(unsigned)pe];
    if (!hw_target_is_direct(target, 0, 0))
        return false;
    *direct = target->base + ((const char *)address - segment->region.base);
    return true;
}

/* Where an address of a world PE is mapped, which it is from now on if it can be; or NULL. */
char *mapped_at(const void *address, int pe);

struct location {
    struct hw_target *target;
    size_t offset;
    struct context *context;
};

/* Checks everything, and ends the job with the offending values. */
struct location locate(const void *address, size_t size, int pe, shmem_ctx_t ctx, const char *call);

_Noreturn HW_COLD void not_symmetric(const void *address, size_t size, const char *call);
/* Whether the range is constant static data, which is symmetric and needs no fetching. */
bool is_constant(const void *address, size_t size);

HW_INLINE void require_symmetric(const void *address, size_t size, const char *call) {
    if (HW_UNLIKELY(!segment_of(address, size)) && size)
        not_symmetric(address, size, call);
}

/* For a range that is only read. */
HW_INLINE void require_readable(const void *address, size_t size, const char *call) {
    if (HW_UNLIKELY(!segment_of(address, size)) && size && !is_constant(address, size))
        not_symmetric(address, size, call);
}

HW_INLINE void require_aligned(const void *address, size_t size, const char *call) {
    if (HW_UNLIKELY((uintptr_t)address & (size - 1)))
        misuse(call, "address %p is not aligned to its %zu bytes", address, size);
}

/* Where `count` blocks of `block` elements lie, when they start `stride` elements apart. */
struct blocks {
    size_t size, count; /* here and below in bytes */
    ptrdiff_t stride;
    ptrdiff_t low; /* the lowest byte, relative to the first block */
    size_t span;   /* from there to the end of the highest */
};

/* `count` is not 0. */
HW_INLINE struct blocks blocks_of(ptrdiff_t stride, size_t block, size_t count, size_t element,
                                  const char *call) {
    /* No product of two such numbers and an element's size overflows. */
    enum { SMALL = 1 << 28 };
    if (HW_LIKELY(((size_t)stride | block | count) < SMALL))
        return (struct blocks){block * element, count, stride * (ptrdiff_t)element, 0,
                               ((count - 1) * (size_t)stride + block) * element};
    struct blocks blocks = {.count = count};
    ptrdiff_t reach, total, span;
    if (__builtin_mul_overflow(block, element, &blocks.size) ||
        __builtin_mul_overflow(blocks.size, count, &total) ||
        __builtin_mul_overflow(stride, element, &blocks.stride) ||
        __builtin_mul_overflow(count - 1, blocks.stride, &reach) ||
        __builtin_add_overflow(reach < 0 ? -(size_t)reach : (size_t)reach, blocks.size, &span))
        misuse(call, "%zu blocks of %zu elements with a stride of %td exceed the address space",
               count, block, stride);
    blocks.low = reach < 0 ? reach : 0;
    blocks.span = (size_t)span;
    return blocks;
}

/* A layout of all the blocks, for the caller to release. */
const struct hw_layout *blocks_layout(const struct blocks *blocks);
