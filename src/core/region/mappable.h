/* Memory for the program that the other ranks of the node can map: heaps, segments, windows.
 *
 * It lies in a few arena blocks, each larger than the last, which stay until the process ends. So
 * finding an address takes no lock, and a peer's mapping of a block never goes stale. Freed pages
 * go back to the system all the same. Any thread may call these while the core runs. */
#pragma once

#include "transport/shm/arena.h"

/* Why memory was refused: the request, the limit and where that comes from, as a clause. */
struct hw_refusal {
    char text[256];
};

/* Memory with unspecified contents, aligned to a cache line or to `alignment` (0 or a power of
 * two); or NULL and the reason. `ranks` is how many ranks of this host ask for as much at once. */
HW_MUST_USE void *hw_mappable_allocate(size_t size, size_t alignment, int ranks,
                                       struct hw_refusal *refusal);
/* False if hw_mappable_allocate did not return this address. */
bool hw_mappable_free(void *memory);

/* Zeroes a range of a block. A large one gives up its pages instead of touching them. */
void hw_mappable_zero(void *memory, size_t size);
/* The same, but stretches that are in use keep their pages. */
void hw_mappable_zero_keeping(void *memory, size_t size);

/* Gives the whole pages of a range back to the system. They then read as zeros. */
void hw_mappable_discard(void *memory, size_t size);

/* Makes known a block that its creator manages itself, and keeps for good. */
void hw_mappable_register(const struct hw_block *block);

/* Where an address lies, in terms that every rank of the node understands. */
struct hw_place {
    uint64_t block_offset, block_size; /* in the arena; 0 for no place */
    uint64_t within;
};

enum { HW_MAPPABLE_BLOCKS = 64 };
extern struct hw_block hw_mappable_blocks[HW_MAPPABLE_BLOCKS];
extern atomic_int hw_mappable_block_count; /* stays 0 if the setting mapped_regions is off */

/* Whether one block holds the whole range. */
HW_INLINE bool hw_mappable_find(const void *address, size_t size, struct hw_place *place) {
    /* Acquire pairs with the release that publishes a block. */
    int count = atomic_load_explicit(&hw_mappable_block_count, memory_order_acquire);
    for (const struct hw_block *block = hw_mappable_blocks; count > 0; count--, block++) {
        size_t within = (uintptr_t)address - (uintptr_t)block->base;
        if (within < block->size && size <= block->size - within) {
            *place = (struct hw_place){block->offset, block->size, within};
            return true;
        }
    }
    return false;
}

/* The place of an allocation that has to be shared, whatever the setting says. */
struct hw_place hw_mappable_place(const void *memory);

/* This process's address for a place of another local rank, whose block is mapped on first use.
 * NULL, with errno set, if there is no address space for it. */
char *hw_mappable_reach(const struct hw_place *place);
