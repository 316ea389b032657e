#include "base/counters.h"

const struct hw_counter_info hw_counter_list[HW_COUNTER_COUNT] = {
#define COUNTER(identifier, name, kind, help) {name, help, HW_COUNTER_IS_##kind},
#include "base/counters.def"
#undef COUNTER
};

static struct hw_counters *_Atomic blocks;

void hw_counters_register(struct hw_counters *block) {
    block->next = atomic_load(&blocks);
    while (!atomic_compare_exchange_weak(&blocks, &block->next, block))
        continue;
}

int64_t hw_counter_read(enum hw_counter counter) {
    int64_t sum = 0;
    for (struct hw_counters *block = atomic_load(&blocks); block; block = block->next)
        sum += atomic_load_explicit(&block->values[counter], memory_order_relaxed);
    return sum;
}
