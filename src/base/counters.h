/* Counters are always on. counters.def declares them. Each block has one writer at a time, so
 * counting takes no atomic read-modify-write, and a reader sums the registered blocks. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

enum hw_counter {
#define COUNTER(identifier, name, kind, help) HW_COUNTER_##identifier,
#include "base/counters.def"
#undef COUNTER
    HW_COUNTER_COUNT
};

struct hw_counters {
    _Atomic int64_t values[HW_COUNTER_COUNT];
    struct hw_counters *next;
};

extern const struct hw_counter_info {
    const char *name, *help;
    enum { HW_COUNTER_IS_LEVEL, HW_COUNTER_IS_TOTAL } kind;
} hw_counter_list[HW_COUNTER_COUNT];

HW_INLINE int64_t hw_count_of(const struct hw_counters *block, enum hw_counter counter) {
    /* Relaxed: a reader in another thread only wants a recent value. */
    return atomic_load_explicit(&block->values[counter], memory_order_relaxed);
}

HW_INLINE void hw_count(struct hw_counters *block, enum hw_counter counter, int64_t change) {
    atomic_store_explicit(&block->values[counter], hw_count_of(block, counter) + change,
                          memory_order_relaxed);
}

/* The block must last as long as the process. */
void hw_counters_register(struct hw_counters *block);

extern struct hw_counters *_Atomic hw_counter_blocks;

HW_INLINE int64_t hw_counter_read(enum hw_counter counter) {
    int64_t sum = 0;
    for (const struct hw_counters *block = hw_counter_blocks; block; block = block->next)
        sum += hw_count_of(block, counter);
    return sum;
}
