/* A stack that threads share, linked through the first word of each item. All zero is empty.
 * It has a lock, because a pop without one may read an item that another thread has freed. */
#pragma once

#include "base/lock.h"

struct hw_lifo {
    struct hw_lock lock;
    void *top;
};

static inline void hw_lifo_push(struct hw_lifo *lifo, void *item) {
    hw_guard(&lifo->lock);
    *(void **)item = lifo->top;
    lifo->top = item;
    hw_unguard(&lifo->lock);
}

/* NULL if it is empty. */
static inline void *hw_lifo_pop(struct hw_lifo *lifo) {
    hw_guard(&lifo->lock);
    void *item = lifo->top;
    if (item)
        lifo->top = *(void **)item;
    hw_unguard(&lifo->lock);
    return item;
}
