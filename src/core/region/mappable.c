#include "core/region/mappable.h"

#include "base/fatal.h"
#include "base/host.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "core/region/heap.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    FIRST_POOL_SIZE = 64 * HW_MIB,
    /* From here on, dropping pages is quicker than writing zeros to them. */
    DISCARD_TO_ZERO_SIZE = 256 * HW_KIB,
    STRETCH = 2 * HW_MIB, /* whose pages are kept or dropped together */
};

struct hw_block hw_mappable_blocks[HW_MAPPABLE_BLOCKS];
atomic_int hw_mappable_block_count;

/* Over everything in this file. It is held across system calls, so it is no spinning lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct hw_heap pools[HW_MAPPABLE_BLOCKS];
static struct hw_block pool_blocks[HW_MAPPABLE_BLOCKS];
static size_t block_count, pool_count, allocated;
static struct hw_map peers_blocks; /* arena offset to address */

static void publish(const struct hw_block *block) {
    HW_ASSERT(block_count < HW_MAPPABLE_BLOCKS);
    hw_mappable_blocks[block_count++] = *block;
    if (hw_settings.mapped_regions)
        atomic_store_explicit(&hw_mappable_block_count, (int)block_count, memory_order_release);
}

void hw_mappable_register(const struct hw_block *block) {
    pthread_mutex_lock(&mutex);
    publish(block);
    pthread_mutex_unlock(&mutex);
}

static bool fits_in_memory(size_t size, int ranks, struct hw_refusal *refusal) {
    static size_t limit;
    static const char *source;
    if (!limit)
        limit = hw_host_memory_limit(&source);
    if (allocated <= limit && size <= (limit - allocated) / (size_t)ranks)
        return true;
    snprintf(
        refusal->text, sizeof refusal->text,
        "%zu bytes for each of %d rank%s on this host, with %zu in use, exceed %s of %zu bytes",
        size, ranks, ranks == 1 ? "" : "s", allocated, source, limit);
    return false;
}

/* Under a limit, what one rank reserves and never uses is lost to the others. */
static size_t modest_size(void) {
    enum { POOLS_PER_SHARE = 16 };
    struct rlimit file, space;
    getrlimit(RLIMIT_FSIZE, &file);
    getrlimit(RLIMIT_AS, &space);
    size_t share = hw_min(file.rlim_cur, space.rlim_cur) / (size_t)hw_job.local_size;
    return hw_round_up(share / POOLS_PER_SHARE, hw_page_size());
}

/* Each is as large as all before it, unless a resource limit allows only what is needed. */
static struct hw_heap *add_pool(size_t needed, struct hw_refusal *refusal) {
    size_t wanted = FIRST_POOL_SIZE;
    for (size_t i = 0; i < pool_count; i++)
        wanted += pools[i].size;
    wanted = hw_min(wanted, modest_size());
    if (pool_count == HW_MAPPABLE_BLOCKS / 2) {
        snprintf(refusal->text, sizeof refusal->text,
                 "shared memory is in too many pieces; raise ulimit -v and ulimit -f");
        return NULL;
    }
    struct hw_block block;
    needed = hw_round_up(needed, hw_page_size());
    for (wanted = hw_max(wanted, needed); !hw_block_create(&block, wanted);
         wanted = hw_max(hw_round_up(wanted / 2, hw_page_size()), needed)) {
        if (wanted == needed) {
            snprintf(
                refusal->text, sizeof refusal->text,
                "%zu bytes of shared memory cannot be mapped (%m); see ulimit -v and ulimit -f",
                needed);
            return NULL;
        }
    }
    publish(&block);
    pool_blocks[pool_count] = block;
    hw_heap_init(&pools[pool_count], block.base, block.size);
    return &pools[pool_count++];
}

static void *allocate_in(struct hw_heap *pool, size_t size, size_t alignment) {
    if (alignment && (uintptr_t)pool->base % alignment)
        return NULL;
    size_t offset = hw_heap_allocate(pool, size, alignment);
    if (offset == HW_HEAP_NONE)
        return NULL;
    allocated += hw_heap_size_at(pool, offset);
    return pool->base + offset;
}

static void *allocate(size_t size, size_t alignment, struct hw_refusal *refusal) {
    for (size_t i = 0; i < pool_count; i++) {
        void *memory = allocate_in(&pools[i], size, alignment);
        if (memory)
            return memory;
    }
    struct hw_heap *pool = add_pool(hw_max(size, 1) + alignment, refusal);
    if (!pool)
        return NULL;
    /* A mapping is aligned only to a page, so the pool may have to start further in. */
    size_t skipped = alignment ? -(uintptr_t)pool->base % alignment : 0;
    if (skipped) {
        struct hw_heap whole = *pool;
        hw_heap_init(pool, whole.base + skipped, whole.size - skipped);
        hw_heap_destroy(&whole);
    }
    return allocate_in(pool, size, alignment);
}

void *hw_mappable_allocate(size_t size, size_t alignment, int ranks, struct hw_refusal *refusal) {
    pthread_mutex_lock(&mutex);
    void *memory = fits_in_memory(size, ranks, refusal) ? allocate(size, alignment, refusal) : NULL;
    pthread_mutex_unlock(&mutex);
    return memory;
}

bool hw_mappable_free(void *memory) {
    size_t size = 0;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < pool_count && !size; i++) {
        size_t offset = (uintptr_t)memory - (uintptr_t)pools[i].base;
        size = hw_heap_size_at(&pools[i], offset);
        if (size)
            hw_heap_free(&pools[i], offset);
    }
    allocated -= size;
    pthread_mutex_unlock(&mutex);
    return size > 0;
}

void hw_mappable_discard(void *memory, size_t size) {
    uintptr_t first = hw_round_up((uintptr_t)memory, hw_page_size());
    uintptr_t end = ((uintptr_t)memory + size) & -hw_page_size();
    if (first < end && madvise((void *)first, end - first, MADV_REMOVE))
        hw_fatal("cannot give %zu bytes of shared memory back to the system: %m", end - first);
}

void hw_mappable_zero(void *memory, size_t size) {
    if (size < hw_max(DISCARD_TO_ZERO_SIZE, 2 * hw_page_size())) {
        memset(memory, 0, size);
        return;
    }
    /* Through the file, because qemu-user reports success for MADV_REMOVE and does nothing. */
    const struct hw_block *block = hw_mappable_blocks;
    while ((uintptr_t)memory - (uintptr_t)block->base >= block->size)
        block++;
    hw_arena_zero(block->offset + (size_t)((char *)memory - block->base), size);
}

/* Whether a fair part of the pages from this one on are in memory. It only tunes. */
static bool is_in_use(const char *memory, size_t size) {
    enum { FAIR_PART = 8, SMALLEST_PAGE = 4 * HW_KIB };
    unsigned char is_resident[STRETCH / SMALLEST_PAGE] = {0};
    size_t pages = hw_max(size / hw_page_size(), 1), resident = 0;
    mincore((void *)((uintptr_t)memory & -hw_page_size()), pages * hw_page_size(), is_resident);
    for (size_t i = 0; i < pages; i++)
        resident += is_resident[i] & 1;
    return resident * FAIR_PART >= pages;
}

void hw_mappable_zero_keeping(void *memory, size_t size) {
    for (char *at = memory; size;) {
        size_t piece = hw_min(size, STRETCH);
        if (is_in_use(at, piece))
            memset(at, 0, piece);
        else
            hw_mappable_zero(at, piece);
        at += piece;
        size -= piece;
    }
}

struct hw_place hw_mappable_place(const void *memory) {
    const struct hw_block *block = pool_blocks;
    pthread_mutex_lock(&mutex);
    while ((uintptr_t)memory - (uintptr_t)block->base >= block->size)
        block++;
    pthread_mutex_unlock(&mutex);
    return (struct hw_place){block->offset, block->size, (const char *)memory - block->base};
}

char *hw_mappable_reach(const struct hw_place *place) {
    pthread_mutex_lock(&mutex);
    struct hw_block block = {.base = hw_map_find(&peers_blocks, place->block_offset)};
    bool is_mapped = block.base;
    if (!is_mapped && hw_block_open(&block, place->block_offset, place->block_size)) {
        hw_map_set(&peers_blocks, place->block_offset, block.base);
        is_mapped = true;
    }
    pthread_mutex_unlock(&mutex);
    return is_mapped ? block.base + place->within : NULL;
}
