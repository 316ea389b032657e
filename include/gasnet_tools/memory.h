/* The checking heap, checksums and counts of zero bytes. */
#pragma once

#include "annotations.h"

#include <stddef.h>
#include <stdint.h>

GASNETT_BEGIN_EXTERNC

typedef struct {
    uint64_t allocated_bytes, freed_bytes, live_bytes, live_bytes_max;
    uint64_t allocated_objects, freed_objects, live_objects, live_objects_max;
    uint64_t overhead_bytes;
} gasnett_heapstats_t;

/* Running out, a stray write and a pointer that is not live are all fatal. */
void *gasnett_debug_calloc_(size_t count, size_t size, const char *where);
void *gasnett_debug_realloc_(void *memory, size_t size, const char *where);
char *gasnett_debug_strndup_(const char *text, size_t limit, const char *where);
void gasnett_debug_free_(void *memory, const char *where);
void gasnett_debug_memcheck_(const void *memory, const char *where);
void gasnett_debug_memcheck_some_(size_t count, const char *where);
int gasnett_getheapstats(gasnett_heapstats_t *stats);

#define gasnett_debug_malloc(size) gasnett_debug_realloc_(0, size, GASNETT_LINE_)
#define gasnett_debug_calloc(count, size) gasnett_debug_calloc_(count, size, GASNETT_LINE_)
#define gasnett_debug_realloc(memory, size) gasnett_debug_realloc_(memory, size, GASNETT_LINE_)
#define gasnett_debug_strdup(text) gasnett_debug_strndup_(text, (size_t)-1, GASNETT_LINE_)
#define gasnett_debug_strndup(text, limit) gasnett_debug_strndup_(text, limit, GASNETT_LINE_)
#define gasnett_debug_free(memory) gasnett_debug_free_(memory, GASNETT_LINE_)
#define gasnett_debug_memcheck(memory) gasnett_debug_memcheck_(memory, GASNETT_LINE_)
#define gasnett_debug_memcheck_one() gasnett_debug_memcheck_some_(1, GASNETT_LINE_)
#define gasnett_debug_memcheck_all() gasnett_debug_memcheck_some_((size_t)-1, GASNETT_LINE_)

/* Private zeroed pages. */
void *gasnett_mmap(size_t size);

uint64_t gasnett_checksum(const void *data, int size);
size_t gasnett_count0s(const void *data, size_t size);
size_t gasnett_count0s_copy(void *GASNETT_RESTRICT to, const void *GASNETT_RESTRICT from,
                            size_t size);

GASNETT_INLINE(gasnett_count0s_uint64_t) int gasnett_count0s_uint64_t(uint64_t word) {
    const uint64_t ones = 0x0101010101010101U, low_bits = 0x7f * ones;
    /* The top bit of each byte says whether any bit was set, and the product sums those. */
    uint64_t is_nonzero = (word | ((word & low_bits) + low_bits)) >> 7 & ones;
    return 8 - (int)(is_nonzero * ones >> 56);
}

#define gasnett_count0s_uint32_t(word) (gasnett_count0s_uint64_t((uint32_t)(word)) - 4)
#define gasnett_count0s_uintptr_t gasnett_count0s_uint64_t

size_t gasnett_strnlen(const char *text, size_t limit);
/* Safe in signal handlers. The base is 2 to 36. Returns the length, or 0 if it does not fit. */
size_t gasnett_utoa(uint64_t value, char *buffer, size_t size, unsigned base);

GASNETT_END_EXTERNC
