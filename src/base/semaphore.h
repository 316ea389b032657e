/* A count of free things that threads take and give back. It never blocks. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

struct hw_semaphore {
    atomic_uint count;
};

/* Takes as many as there are, up to `most`, unless that is fewer than `least`. Returns how many. */
static inline unsigned hw_semaphore_take(struct hw_semaphore *semaphore, unsigned least,
                                         unsigned most) {
    unsigned count = atomic_load_explicit(&semaphore->count, memory_order_relaxed);
    while (count >= least) {
        unsigned taken = count < most ? count : most;
        /* Acquire pairs with the release of whoever gave these back. */
        if (atomic_compare_exchange_weak_explicit(&semaphore->count, &count, count - taken,
                                                  memory_order_acquire, memory_order_relaxed))
            return taken;
    }
    return 0;
}

static inline void hw_semaphore_give(struct hw_semaphore *semaphore, unsigned count) {
    atomic_fetch_add_explicit(&semaphore->count, count, memory_order_release);
}
