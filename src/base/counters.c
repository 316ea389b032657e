#include "base/counters.h"

const struct hw_counter_info hw_counter_list[HW_COUNTER_COUNT] = {
#define COUNTER(identifier, name, kind, help) {name, help, HW_COUNTER_IS_##kind},
#include "base/counters.def"
#undef COUNTER
};

struct hw_counters *_Atomic hw_counter_blocks;

void hw_counters_register(struct hw_counters *block) {
    block->next = atomic_load(&hw_counter_blocks);
    while (!atomic_compare_exchange_weak(&hw_counter_blocks, &block->next, block))
        continue;
}
