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

HW_INLINE void hw_count(struct hw_counters *block, enum hw_counter counter, int64_t change) {
    /* Relaxed: a reader in another thread only wants a recent value. */
    int64_t value = atomic_load_explicit(&block->values[counter], memory_order_relaxed);
    atomic_store_explicit(&block->values[counter], value + change, memory_order_relaxed);
}

/* The block must last as long as the process. */
void hw_counters_register(struct hw_counters *block);
int64_t hw_counter_read(enum hw_counter counter);
