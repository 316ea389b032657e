/* A bell wakes the threads of one process that sleep for want of news. It is a futex word: bit 0
 * says that somebody is about to sleep, and the other bits count the times that it has rung.
 *
 * Whoever publishes news then rings, with no fence between. So a ringer can miss a sleeper that
 * arms in the instant before the news is visible. Sleepers make up for that: they keep looking for
 * a while after arming, and every sleep has a time limit. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

struct hw_bell {
    HW_OWN_LINE atomic_uint word;
};

enum { HW_BELL_ARMED = 1 };

HW_COLD void hw_bell_wake(struct hw_bell *bell);

HW_INLINE void hw_bell_ring(struct hw_bell *bell) {
    atomic_signal_fence(memory_order_seq_cst);
    if (HW_UNLIKELY(atomic_load_explicit(&bell->word, memory_order_relaxed) & HW_BELL_ARMED))
        hw_bell_wake(bell);
}

/* Returns a ticket, which is never 0. Look for news once more before sleeping with it. */
unsigned hw_bell_arm(struct hw_bell *bell);
/* Returns whether the bell has rung since the ticket was drawn. */
bool hw_bell_sleep(struct hw_bell *bell, unsigned ticket, uint64_t nanoseconds);
