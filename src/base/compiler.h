/* Hints to the compiler and the processor, and arithmetic that every layer needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HW_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HW_INLINE static inline __attribute__((always_inline))
#define HW_NOINLINE __attribute__((noinline))
#define HW_COLD __attribute__((cold, noinline))
#define HW_MUST_USE __attribute__((warn_unused_result))
#define HW_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define HW_COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define HW_CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

enum { HW_KIB = 1024, HW_MIB = 1024 * 1024, HW_CACHE_LINE = 64 };

/* Processors fetch lines in pairs, so data that another core writes stands two lines away. */
#define HW_OWN_LINE _Alignas(2 * HW_CACHE_LINE)

static inline size_t hw_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t hw_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* The unit is a power of two. */
static inline size_t hw_round_up(size_t size, size_t unit) {
    return (size + unit - 1) & ~(unit - 1);
}

/* Folds a value into a hash, so that every input bit can change every output bit. */
static inline uint64_t hw_mix(uint64_t hash, uint64_t value) {
    uint64_t bits = hash * 0x9e3779b97f4a7c15U + value + 1;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* Waits until this core's earlier loads and stores are complete. For timing, not for ordering. */
static inline void hw_drain_stores(void) {
#if defined(__x86_64__)
    __asm__ volatile("mfence; lfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb ish; isb" ::: "memory");
#endif
}

/* Asks for a cache line in a state in which it can be written. */
static inline void hw_prefetch_to_write(const void *address) {
#if defined(__x86_64__)
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

static inline void hw_cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
