/* A heap that catches its users' mistakes, for any thread.
 *
 *   | record | guard | the caller's bytes | guard |
 *
 * Live blocks are in a map, so a wild pointer is recognised without being followed. Freed blocks
 * rest a while under a pattern, which shows later writes. `where` is a lasting text that names
 * the caller. A mistake is described, with the place of the allocation, and aborts. */
#pragma once

#include "base/compiler.h"

struct hw_heap_totals {
    uint64_t allocated, freed, most_live;
};

struct hw_heap_stats {
    struct hw_heap_totals bytes, objects;
    uint64_t overhead_bytes;
};

/* These return NULL only when memory has run out. New bytes are not zero. */
HW_MUST_USE void *hw_checked_allocate(size_t size, const char *where);
HW_MUST_USE void *hw_checked_reallocate(void *memory, size_t size, const char *where);
void hw_checked_free(void *memory, const char *where);

/* Checks one live block, and returns its size. */
size_t hw_checked_verify(const void *memory, const char *where);
/* Checks up to this many live blocks and as many freed ones, going on from the last call. */
void hw_checked_verify_some(size_t count, const char *where);
struct hw_heap_stats hw_checked_stats(void);
