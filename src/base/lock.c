#include "base/lock.h"

#include <sched.h>

/* A holder that takes longer than this has probably lost its core. */
enum { SPINS_BEFORE_YIELD = 100 };

bool hw_threaded;

void hw_lock_contend(struct hw_lock *lock) {
    do {
        /* Relaxed: only a hint, which leaves the line with the holder. */
        for (int spins = 0; atomic_load_explicit(&lock->taken, memory_order_relaxed); spins++) {
            if (spins < SPINS_BEFORE_YIELD)
                hw_cpu_relax();
            else
                sched_yield();
        }
    } while (!hw_lock_try(lock));
}
