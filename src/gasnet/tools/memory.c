#include "gasnet/tools/tools.h"

#include "base/checked_heap.h"

#include <sys/mman.h>

void *gasnett_debug_realloc_(void *memory, size_t size, const char *where) {
    void *moved = hw_checked_reallocate(memory, size, where);
    if (!moved)
        gasnett_fatalerror_nopos("%s: cannot allocate %zu bytes", where, size);
    return moved;
}

void *gasnett_debug_calloc_(size_t count, size_t size, const char *where) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        gasnett_fatalerror_nopos("%s: cannot allocate %zu times %zu bytes", where, count, size);
    return memset(gasnett_debug_realloc_(NULL, total, where), 0, total);
}

char *gasnett_debug_strndup_(const char *text, size_t limit, const char *where) {
    if (!text)
        return NULL;
    size_t length = strnlen(text, limit);
    return memcpy(gasnett_debug_calloc_(length + 1, 1, where), text, length);
}

void gasnett_debug_free_(void *memory, const char *where) {
    hw_checked_free(memory, where);
}

void gasnett_debug_memcheck_(const void *memory, const char *where) {
    hw_checked_verify(memory, where);
}

void gasnett_debug_memcheck_some_(size_t count, const char *where) {
    hw_checked_verify_some(count, where);
}

int gasnett_getheapstats(gasnett_heapstats_t *stats) {
    struct hw_heap_stats now = hw_checked_stats();
    *stats = (gasnett_heapstats_t){
        .allocated_bytes = now.bytes.allocated,
        .freed_bytes = now.bytes.freed,
        .live_bytes = now.bytes.allocated - now.bytes.freed,
        .live_bytes_max = now.bytes.most_live,
        .allocated_objects = now.objects.allocated,
        .freed_objects = now.objects.freed,
        .live_objects = now.objects.allocated - now.objects.freed,
        .live_objects_max = now.objects.most_live,
        .overhead_bytes = now.overhead_bytes,
    };
    return 0;
}

void *gasnett_mmap(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        gasnett_fatalerror_nopos("cannot map %zu bytes: %s", size, strerror(errno));
    return pages;
}

uint64_t gasnett_checksum(const void *data, int size) {
    const char *bytes = data;
    uint64_t sum = (uint64_t)size, word;
    for (; size >= (int)sizeof word; size -= (int)sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        sum = (sum << 23 | sum >> 41) * 5 + hw_mix(0, word);
    }
    for (; size > 0; size--)
        sum = hw_mix(sum, (unsigned char)*bytes++);
    return sum;
}

size_t gasnett_count0s(const void *data, size_t size) {
    enum { RUN = 240 }; /* a fixed run, whose count fits a byte, becomes vector code */
    const char *bytes = data;
    size_t count = 0;
    for (; size >= RUN; size -= RUN, bytes += RUN) {
        uint8_t in_run = 0;
        for (int i = 0; i < RUN; i++)
            in_run += !bytes[i];
        count += in_run;
    }
    while (size--)
        count += !*bytes++;
    return count;
}

size_t gasnett_count0s_copy(void *restrict to, const void *restrict from, size_t size) {
    enum { STILL_CACHED = 15 * HW_KIB };
    size_t count = 0;
    for (size_t at = 0; at < size; at += STILL_CACHED) {
        size_t piece = hw_min(size - at, STILL_CACHED);
        count += gasnett_count0s(memcpy((char *)to + at, (const char *)from + at, piece), piece);
    }
    return count;
}

size_t gasnett_strnlen(const char *text, size_t limit) {
    return strnlen(text, limit);
}

size_t gasnett_utoa(uint64_t value, char *buffer, size_t size, unsigned base) {
    gasnett_assert_always(base >= 2 && base <= 36);
    size_t length = 1;
    for (uint64_t rest = value / base; rest; rest /= base)
        length++;
    if (length >= size)
        return 0;
    buffer[length] = '\0';
    for (size_t at = length; at--; value /= base)
        buffer[at] = "0123456789abcdefghijklmnopqrstuvwxyz"[value % base];
    return length;
}
