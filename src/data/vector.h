/* How kernels are built for several processors from one body. Private to src/data and its tests.
 *
 * A body is an inline function on the compiler's vector types. It is compiled once for the base
 * instruction set (SSE2, NEON) and again under HW_AVX2 or HW_AVX512, and hw_vector_level chooses.
 * That is one predicted branch, and unlike an ifunc it runs no code before the sanitizers are
 * ready. */
#pragma once

#include "base/compiler.h"

#include <string.h>

enum hw_vector_level { HW_VECTOR_BASE, HW_VECTOR_AVX2, HW_VECTOR_AVX512 };

/* Set at load. Tests lower it to reach the other kernels. */
extern enum hw_vector_level hw_vector_level;

#if defined(__x86_64__)
#define HW_AVX2 __attribute__((target("avx2")))
#define HW_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vbmi,avx512vbmi2,bmi2")))
#define HW_HAS_AVX2 HW_LIKELY(hw_vector_level >= HW_VECTOR_AVX2)
#else
#define HW_AVX2
#define HW_AVX512
#define HW_HAS_AVX2 false
#endif

#define HW_VECTOR(bytes) __attribute__((vector_size(bytes), aligned(1), may_alias))
typedef uint64_t hw_vector16 HW_VECTOR(16);
typedef uint64_t hw_vector32 HW_VECTOR(32);

/* Moves `unit` bytes, a constant power of two up to 64. */
HW_INLINE void hw_move(char *to, const char *from, size_t unit) {
    if (unit < 32) {
        memcpy(to, from, unit);
        return;
    }
    *(hw_vector32 *)to = *(const hw_vector32 *)from;
    if (unit == 64)
        *(hw_vector32 *)(to + 32) = *(const hw_vector32 *)(from + 32);
}

/* Moves from one to two units, as two moves that may overlap. */
HW_INLINE void hw_move_ends(char *to, const char *from, size_t size, size_t unit) {
    hw_move(to, from, unit);
    hw_move(to + size - unit, from + size - unit, unit);
}

/* Packed data has mostly just been written by another core. A loop that scatters it fills the
 * processor's queues with stores, and would ask for only a few of its lines at once. */
enum { HW_LOOK_AHEAD = 3 * HW_KIB };

/* Asks for the lines of `size` bytes from `distance` on, which may lie past the object's end. */
HW_INLINE void hw_prefetch(const char *at, size_t distance, size_t size) {
#pragma GCC unroll 4
    for (size_t line = 0; line < size; line += HW_CACHE_LINE)
        __builtin_prefetch((void *)((uintptr_t)at + distance + line));
}

enum { HW_SHORT_COPY = 128 };

/* Moves up to HW_SHORT_COPY bytes without a loop. */
HW_INLINE void hw_move_short(char *to, const char *from, size_t size) {
    if (size <= 16) {
        if (size >= 8)
            hw_move_ends(to, from, size, 8);
        else if (size >= 4)
            hw_move_ends(to, from, size, 4);
        else if (size >= 2)
            hw_move_ends(to, from, size, 2);
        else if (size == 1)
            *to = *from;
    } else if (size <= 32) {
        hw_move_ends(to, from, size, 16);
    } else if (size <= 64) {
        hw_move_ends(to, from, size, 32);
    } else {
        hw_move_ends(to, from, size, 64);
    }
}

/* Moves more than a cache line. All stores but those at the two ends fill whole lines. */
HW_INLINE void hw_move_long(char *to, const char *from, size_t size) {
    size_t last = size - HW_CACHE_LINE;
    hw_move(to, from, HW_CACHE_LINE);
    for (size_t at = HW_CACHE_LINE - (uintptr_t)to % HW_CACHE_LINE; at < last;
         at += HW_CACHE_LINE) {
        hw_move(to + at, from + at, HW_CACHE_LINE);
        __asm__("" : "+r"(at)); /* keeps the loop from becoming a call to memcpy */
    }
    hw_move(to + last, from + last, HW_CACHE_LINE);
}

HW_INLINE void hw_move_any(char *to, const char *from, size_t size) {
    if (size <= HW_SHORT_COPY)
        hw_move_short(to, from, size);
    else
        hw_move_long(to, from, size);
}
