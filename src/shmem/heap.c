/* The symmetric heap. Every PE runs the same allocator on its reservation, and the barrier that a
 * call needs anyway also checks that all asked for the same. */
#include "core/region/heap.h"

#include "base/memory.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "coll/region.h"
#include "data/zero.h"
#include "shmem/address.h"
#include "shmem/collective.h"
#include "shmem/reservation.h"

#include <stdio.h>

static struct reservation agreed; /* the smallest PE's */
static struct hw_heap heap;

/* The object that was freed last, if it was small. It stays allocated until the next call, which
 * is often for the same size again. */
enum { LARGEST_SPARE = HW_MIB };
static struct spare { size_t offset, size; /* the size is 0 if there is none */ } spare;

static void free_spare(void) {
    if (spare.size)
        hw_heap_free(&heap, spare.offset);
    spare.size = 0;
}

void heap_start(size_t least_size) {
    struct reservation reservation = reserve_heap(least_size);
    struct hw_team *world = face.world.core;
    hw_coll_region_create(&face.heap.region, world, reservation.base, reservation.size);

    int smallest = 0;
    face.is_all_mapped = hw_job.node_count == 1;
    for (int pe = 0; pe < world->size; pe++) {
        const struct hw_card *card = &face.heap.region.targets[pe].card;
        face.is_all_mapped &= card->place.block_offset != 0;
        if (card->size < face.heap.region.targets[smallest].card.size)
            smallest = pe;
    }
    agreed = reservation;
    hw_coll_broadcast(world, &agreed, sizeof agreed, smallest);
    hw_heap_init(&heap, reservation.base, agreed.size);
    debug("the symmetric heap is at %p, and may grow to %zu bytes", (void *)heap.base, heap.size);
}

void heap_stop(void) {
    hw_region_close(&face.heap.region);
    free_spare();
    hw_heap_destroy(&heap);
}

/* A call as all PEs must make it. */
struct request {
    size_t offset; /* of an existing object, or else NO_OBJECT */
    size_t size, alignment;
};

#define NO_OBJECT SIZE_MAX

static void describe(char *text, size_t capacity, const struct request *request) {
    if (request->offset == NO_OBJECT && request->alignment)
        snprintf(text, capacity, "asks for %zu bytes aligned to %zu", request->size,
                 request->alignment);
    else if (request->offset == NO_OBJECT)
        snprintf(text, capacity, "asks for %zu bytes", request->size);
    else if (request->size)
        snprintf(text, capacity, "asks for %zu bytes for the object at heap offset %zu",
                 request->size, request->offset);
    else
        snprintf(text, capacity, "frees the object at heap offset %zu", request->offset);
}

/* One PE that differs from PE 0 reports, and that ends the others' wait. */
HW_COLD static void report_mismatch(const struct request *mine, const char *call) {
    struct request first = *mine;
    hw_coll_broadcast(face.world.core, &first, sizeof first, 0);
    int reporter = memcmp(&first, mine, sizeof first) ? hw_job.rank : face.pes;
    hw_coll_allreduce(face.world.core, &reporter, &reporter, 1, HW_OP_MIN, HW_INT32);
    if (reporter == hw_job.rank) {
        char here[128], there[128];
        describe(here, sizeof here, mine);
        describe(there, sizeof there, &first);
        misuse(call, "all PEs must pass the same arguments, but PE %d %s and PE 0 %s", hw_job.rank,
               here, there);
    }
    hw_coll_barrier(face.world.core);
}

HW_INLINE void agree(struct request request, const char *call) {
    /* The other PEs wait for this, so the three parts are mixed side by side. */
    uint64_t hash =
        hw_mix(1, request.offset) + hw_mix(2, request.size) + hw_mix(3, request.alignment);
    complete_default_context();
    if (HW_UNLIKELY(!all_agree(face.world.core, hash, true)))
        report_mismatch(&request, call);
}

/* Addresses count as symmetric somewhat past the last object, since some programs stray there. */
static void extend_to(size_t end) {
    end = hw_min(hw_round_up(end, HW_MIB), heap.size);
    if (end > atomic_load_explicit(&face.heap.extent, memory_order_relaxed))
        segment_set_extent(&face.heap, end);
}

static char *take(size_t size, size_t alignment, const char *call) {
    if (spare.size - size < HW_HEAP_GRAIN && size <= spare.size && !alignment) {
        spare.size = 0;
        return heap.base + spare.offset;
    }
    free_spare();
    size_t offset =
        alignment <= agreed.alignment ? hw_heap_allocate(&heap, size, alignment) : HW_HEAP_NONE;
    if (HW_LIKELY(offset != HW_HEAP_NONE)) {
        extend_to(offset + size);
        return heap.base + offset;
    }
    if (hw_job.rank == 0 && alignment > agreed.alignment)
        hw_warn("%s returns NULL: the symmetric heap aligns to at most %zu bytes, not %zu", call,
                agreed.alignment, alignment);
    else if (hw_job.rank == 0)
        hw_warn("%s returns NULL: no room for %zu bytes in the symmetric heap, where %zu of %zu "
                "bytes are in use; the limit is set by %s",
                call, size, heap.used, heap.size, agreed.limit);
    return NULL;
}

static void *allocate(size_t size, size_t alignment, bool is_zeroed, const char *call) {
    require_start(call);
    if (size == 0)
        return NULL;
    const char *used_end =
        heap.base + atomic_load_explicit(&face.heap.extent, memory_order_relaxed);
    char *memory = take(size, alignment, call);
    /* Pages that the heap has kept cost far less to clear than to drop and fault in again. */
    if (memory && is_zeroed && size < HW_HEAP_RETURN_SIZE && memory + size <= used_end)
        hw_zero(memory, size);
    else if (memory && is_zeroed)
        hw_heap_zero(&heap, (size_t)(memory - heap.base), size);
    agree((struct request){NO_OBJECT, size, alignment}, call);
    return memory;
}

static void *allocate_aligned(size_t alignment, size_t size, const char *call) {
    if (alignment == 0 || alignment & (alignment - 1))
        return NULL;
    return allocate(size, alignment, false, call);
}

static size_t offset_of(const void *object) {
    return (uintptr_t)object - (uintptr_t)heap.base;
}

static void release(void *object, const char *call) {
    if (!object)
        return;
    require_start(call);
    free_spare();
    size_t offset = offset_of(object), size = hw_heap_size_at(&heap, offset);
    if (!size)
        misuse(call, "address %p is not from shmem_malloc, or has been freed", object);
    agree((struct request){offset, 0, 0}, call);
    if (size <= LARGEST_SPARE)
        spare = (struct spare){offset, size};
    else
        hw_heap_free(&heap, offset);
}

static void *reallocate(void *object, size_t size, const char *call) {
    if (!object)
        return allocate(size, 0, false, call);
    require_start(call);
    free_spare();
    size_t offset = offset_of(object);
    size_t old_size = hw_heap_size_at(&heap, offset);
    if (!old_size) {
        hw_warn("%s returns NULL: address %p is not from shmem_malloc, or has been freed", call,
                object);
        return NULL;
    }
    agree((struct request){offset, size, 0}, call);
    if (size == 0) {
        hw_heap_free(&heap, offset);
        return NULL;
    }
    if (hw_heap_resize(&heap, offset, size)) {
        extend_to(offset + size);
    } else if ((object = take(size, 0, call))) {
        memcpy(object, heap.base + offset, old_size);
        hw_heap_free(&heap, offset);
    }
    hw_coll_barrier(face.world.core);
    return object;
}

void *shmem_malloc(size_t size) {
    return allocate(size, 0, false, __func__);
}

void *shmem_malloc_with_hints(size_t size, long hints) {
    (void)hints; /* all of the heap suits atomics and signals equally */
    return allocate(size, 0, false, __func__);
}

void *shmem_calloc(size_t count, size_t size) {
    return allocate(bytes_of(count, size), 0, true, __func__);
}

void *shmem_align(size_t alignment, size_t size) {
    return allocate_aligned(alignment, size, __func__);
}

void *shmem_realloc(void *ptr, size_t size) {
    return reallocate(ptr, size, __func__);
}

void shmem_free(void *ptr) {
    release(ptr, __func__);
}

void *shmalloc(size_t size) {
    return allocate(size, 0, false, __func__);
}

void *shmemalign(size_t alignment, size_t size) {
    return allocate_aligned(alignment, size, __func__);
}

void *shrealloc(void *ptr, size_t size) {
    return reallocate(ptr, size, __func__);
}

void shfree(void *ptr) {
    release(ptr, __func__);
}
