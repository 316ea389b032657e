/* Private memory for Hawser's own bookkeeping. Running out is fatal; release with free(). */
#pragma once

#include "base/compiler.h"

#include <stdlib.h>

#define HW_ALLOCATOR __attribute__((returns_nonnull, warn_unused_result))

HW_ALLOCATOR void *hw_allocate(size_t size);
HW_ALLOCATOR void *hw_allocate_zeroed(size_t count, size_t size);
/* Zeroed, and sharing no cache line with anything else. */
HW_ALLOCATOR void *hw_allocate_lines(size_t size);
HW_ALLOCATOR void *hw_reallocate(void *memory, size_t count, size_t size);
HW_ALLOCATOR void *hw_duplicate(const void *memory, size_t size);
HW_ALLOCATOR char *hw_format(const char *format, ...) HW_PRINTF(1);

/* Grows an array, by doubling, until it holds `needed` items. New items are zero. */
HW_ALLOCATOR void *hw_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
