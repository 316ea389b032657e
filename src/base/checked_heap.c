#include "base/checked_heap.h"

#include "base/fatal.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

/* The patterns are NaN as floating-point numbers and wild as pointers. */
enum { GUARD = 0xfd, FRESH = 0xff, FREED = 0xfe, GUARD_SIZE = 32, RESTING_BYTES = HW_MIB };

struct block {
    struct hw_list node;
    size_t size;
    const char *where;
    unsigned char guard[GUARD_SIZE];
    _Alignas(max_align_t) unsigned char bytes[];
};

enum { OVERHEAD = sizeof(struct block) + GUARD_SIZE };

static struct hw_lock lock;
static struct hw_map by_address;
static struct hw_list live = HW_LIST_EMPTY(live), resting = HW_LIST_EMPTY(resting);
static size_t resting_count, resting_bytes;
static struct hw_heap_stats stats;

static bool is_filled(const unsigned char *bytes, size_t size, int pattern) {
    return !size || (bytes[0] == pattern && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void verify(const struct block *block, bool is_freed, const char *where) {
    const char *fault = NULL;
    if (!is_filled(block->guard, GUARD_SIZE, GUARD)) {
        if (block->guard[0] != GUARD) /* the record may be gone too */
            hw_abort("%s: something wrote before the start of the block at %p", where,
                     (const void *)block->bytes);
        fault = "before the start of";
    } else if (!is_filled(block->bytes + block->size, GUARD_SIZE, GUARD)) {
        fault = "past the end of";
    } else if (is_freed && !is_filled(block->bytes, block->size, FREED)) {
        fault = "after the release of";
    }
    if (fault)
        hw_abort("%s: something wrote %s the %zu bytes at %p, allocated at %s", where, fault,
                 block->size, (const void *)block->bytes, block->where);
}

static struct block *find_live(const void *memory, const char *where) {
    struct block *block = hw_map_find(&by_address, (uintptr_t)memory);
    if (!block)
        hw_abort("%s: %p was freed already, or is not from the checking heap", where, memory);
    verify(block, false, where);
    return block;
}

static void count_in(struct hw_heap_totals *totals, size_t amount) {
    totals->allocated += amount;
    totals->most_live = hw_max(totals->most_live, totals->allocated - totals->freed);
}

void *hw_checked_allocate(size_t size, const char *where) {
    struct block *block = size <= PTRDIFF_MAX - OVERHEAD ? malloc(size + OVERHEAD) : NULL;
    if (!block)
        return NULL;
    block->size = size;
    block->where = where;
    memset(block->guard, GUARD, GUARD_SIZE);
    memset(block->bytes, FRESH, size);
    memset(block->bytes + size, GUARD, GUARD_SIZE);

    hw_lock_take(&lock);
    hw_list_append(&live, &block->node);
    hw_map_set(&by_address, (uintptr_t)block->bytes, block);
    count_in(&stats.bytes, size);
    count_in(&stats.objects, 1);
    stats.overhead_bytes += OVERHEAD;
    hw_lock_release(&lock);
    return block->bytes;
}

static void rest(struct block *block, const char *where) {
    memset(block->bytes, FREED, block->size);
    hw_list_append(&resting, &block->node);
    resting_count++;
    resting_bytes += block->size + OVERHEAD;
    HW_LIST_EACH (node, &resting) {
        if (resting_bytes <= RESTING_BYTES)
            break;
        struct block *oldest = HW_CONTAINER_OF(node, struct block, node);
        verify(oldest, true, where);
        hw_list_remove(node);
        resting_count--;
        resting_bytes -= oldest->size + OVERHEAD;
        free(oldest);
    }
}

void hw_checked_free(void *memory, const char *where) {
    if (!memory)
        return;
    hw_lock_take(&lock);
    struct block *block = find_live(memory, where);
    hw_map_remove(&by_address, (uintptr_t)memory);
    hw_list_remove(&block->node);
    stats.bytes.freed += block->size;
    stats.objects.freed++;
    stats.overhead_bytes -= OVERHEAD;
    rest(block, where);
    hw_lock_release(&lock);
}

/* Always moves the block, so that a stale pointer is caught. */
void *hw_checked_reallocate(void *memory, size_t size, const char *where) {
    size_t kept = memory ? hw_min(hw_checked_verify(memory, where), size) : 0;
    void *moved = hw_checked_allocate(size, where);
    if (moved && memory) {
        memcpy(moved, memory, kept);
        hw_checked_free(memory, where);
    }
    return moved;
}

size_t hw_checked_verify(const void *memory, const char *where) {
    hw_lock_take(&lock);
    size_t size = find_live(memory, where)->size;
    hw_lock_release(&lock);
    return size;
}

static void verify_and_rotate(struct hw_list *blocks, size_t count, const char *where) {
    while (count--) {
        struct hw_list *node = blocks->next;
        verify(HW_CONTAINER_OF(node, struct block, node), blocks == &resting, where);
        hw_list_remove(node);
        hw_list_append(blocks, node);
    }
}

void hw_checked_verify_some(size_t count, const char *where) {
    hw_lock_take(&lock);
    verify_and_rotate(&live, hw_min(count, by_address.count), where);
    verify_and_rotate(&resting, hw_min(count, resting_count), where);
    hw_lock_release(&lock);
}

struct hw_heap_stats hw_checked_stats(void) {
    hw_lock_take(&lock);
    struct hw_heap_stats now = stats;
    hw_lock_release(&lock);
    return now;
}
