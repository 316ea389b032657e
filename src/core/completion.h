/* A completion counts operations that are under way. All zero means that none is.
 * It is explicit when it stands for one operation, and counted when many share it. */
#pragma once

#include "base/lock.h"

struct hw_completion {
    atomic_long pending;
};

/* For one that no other thread can see yet. */
HW_INLINE void hw_completion_init(struct hw_completion *completion, long pending) {
    atomic_store_explicit(&completion->pending, pending, memory_order_relaxed);
}

HW_INLINE bool hw_completion_is_done(const struct hw_completion *completion) {
    /* Acquire: the caller goes on to read what the operations wrote. */
    return atomic_load_explicit(&completion->pending, memory_order_acquire) == 0;
}

/* Counts operations in (positive) or out (negative). */
HW_INLINE void hw_completion_add(struct hw_completion *completion, long change) {
    hw_count_add(&completion->pending, change);
}

/* Ends an explicit one. Its owner may free it at once, so touch nothing of it afterwards. */
HW_INLINE void hw_completion_finish(struct hw_completion *completion) {
    atomic_store_explicit(&completion->pending, 0, memory_order_release);
}
