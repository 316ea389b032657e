/* Contiguous copies. The C library's memcpy turns to a string instruction from a few KiB, which on
 * some processors is several times slower than a vector loop on lines that another core holds. */
#include "data/copy.h"

#include "data/vector.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

HW_AVX2 static void copy_avx2(char *to, const char *from, size_t size) {
    hw_move_any(to, from, size);
}

void hw_copy(void *to, const void *from, size_t size) {
    if (size > 32 && HW_HAS_AVX2)
        copy_avx2(to, from, size);
    else
        hw_move_any(to, from, size);
}

/* The processor's own prefetching stops at the end of each page. */
enum { READ_AHEAD = 8 * HW_KIB };

/* It may lie past the end of the object. */
HW_INLINE const void *ahead_of(const char *from, size_t distance) {
    return (const void *)((uintptr_t)from + distance);
}

HW_INLINE void move_reading_ahead(char *to, const char *from, size_t size) {
    size_t at = 0;
    for (; size - at >= HW_CACHE_LINE; at += HW_CACHE_LINE) {
        __builtin_prefetch(ahead_of(from + at, READ_AHEAD));
        hw_move(to + at, from + at, HW_CACHE_LINE);
    }
    hw_move_short(to + at, from + at, size - at);
}

HW_AVX2 static void copy_reading_ahead_avx2(char *to, const char *from, size_t size) {
    move_reading_ahead(to, from, size);
}

void hw_copy_reading_ahead(void *to, const void *from, size_t size) {
    if (HW_HAS_AVX2)
        copy_reading_ahead_avx2(to, from, size);
    else
        move_reading_ahead(to, from, size);
}

#if defined(__x86_64__)

void hw_copy_by_string(void *to, const void *from, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

HW_AVX2 static void stream_lines_avx2(char *to, const char *from, size_t size, size_t ahead) {
    for (size_t at = 0; at < size; at += HW_CACHE_LINE) {
        __builtin_prefetch(ahead_of(from + at, ahead), 0, 0);
        __m256i first = _mm256_loadu_si256((const void *)(from + at));
        __m256i second = _mm256_loadu_si256((const void *)(from + at + 32));
        _mm256_stream_si256((void *)(to + at), first);
        _mm256_stream_si256((void *)(to + at + 32), second);
    }
}

static void stream_lines(char *to, const char *from, size_t size, size_t ahead) {
    if (HW_HAS_AVX2)
        stream_lines_avx2(to, from, size, ahead);
    else
        for (size_t at = 0; at < size; at += 16)
            _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
    /* A release store does not order streaming stores. */
    _mm_sfence();
}

#else

void hw_copy_by_string(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
}

/* AArch64's cores notice whole-line writes and stream them unasked. */
static void stream_lines(char *to, const char *from, size_t size, size_t ahead) {
    (ahead ? hw_copy_reading_ahead : hw_copy)(to, from, size);
}

#endif

static void stream(void *to, const void *from, size_t size, size_t ahead) {
    size_t head = hw_min(-(uintptr_t)to % HW_CACHE_LINE, size);
    size_t tail = (size - head) % HW_CACHE_LINE;
    if (size == 0)
        return;
    hw_move_short(to, from, head);
    hw_move_short((char *)to + size - tail, (const char *)from + size - tail, tail);
    stream_lines((char *)to + head, (const char *)from + head, size - head - tail, ahead);
}

void hw_copy_streaming(void *to, const void *from, size_t size) {
    stream(to, from, size, 0);
}

void hw_copy_streaming_ahead(void *to, const void *from, size_t size) {
    stream(to, from, size, READ_AHEAD);
}
