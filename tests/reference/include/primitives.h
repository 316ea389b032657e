/* GASNet's internal names of 2006 for what Hawser has in src/base and the tools. */
#pragma once

#include "base/checked_heap.h"
#include "base/lifo.h"
#include "base/lock.h"
#include "base/semaphore.h"

#include <gasnet_tools.h>

#define gasneti_heapstats_t gasnett_heapstats_t
#define gasneti_getheapstats gasnett_getheapstats
#define gasneti_malloc gasnett_debug_malloc
#define gasneti_malloc_allowfail(size) hw_checked_allocate(size, GASNETT_LINE_)
#define gasneti_calloc gasnett_debug_calloc
#define gasneti_realloc gasnett_debug_realloc
#define gasneti_free gasnett_debug_free
#define gasneti_memcheck gasnett_debug_memcheck
#define gasneti_memcheck_one gasnett_debug_memcheck_one
#define gasneti_memcheck_all gasnett_debug_memcheck_all

/* Their atomics and spinlocks have one type. Hawser's lock is the first byte of the word. */
#define gasneti_atomic_t gasnett_atomic_t
#define gasneti_atomic_val_t gasnett_atomic_val_t
#define gasneti_atomic_read gasnett_atomic_read
#define gasneti_atomic_set gasnett_atomic_set
#define gasneti_atomic_increment gasnett_atomic_increment
#define gasneti_atomic_decrement gasnett_atomic_decrement
#define gasneti_local_mb gasnett_local_mb

#define GASNETI_HAVE_SPINLOCK 1
#define GASNETI_SPINLOCK_INITIALIZER gasnett_atomic_init(0)
#define gasneti_spinlock_init(word) gasnett_atomic_set(word, 0, 0)
#define gasneti_spinlock_destroy(word) gasnett_assert_always(gasnett_atomic_read(word, 0) == 0)
#define gasneti_spinlock_lock(word) hw_lock_take((struct hw_lock *)(word))
#define gasneti_spinlock_trylock(word) (hw_lock_try((struct hw_lock *)(word)) ? 0 : EBUSY)
#define gasneti_spinlock_unlock(word) hw_lock_release((struct hw_lock *)(word))

typedef struct hw_semaphore gasneti_semaphore_t;
#define GASNETI_SEMAPHORE_MAX UINT_MAX
#define GASNETI_SEMAPHORE_INITIALIZER(count, limit) \
    { count }
#define gasneti_semaphore_init(semaphore, value, limit) atomic_store(&(semaphore)->count, value)
#define gasneti_semaphore_destroy(semaphore) ((void)(semaphore))
#define gasneti_semaphore_read(semaphore) atomic_load(&(semaphore)->count)
#define gasneti_semaphore_up(semaphore) hw_semaphore_give(semaphore, 1)
#define gasneti_semaphore_up_n hw_semaphore_give
#define gasneti_semaphore_trydown(semaphore) hw_semaphore_take(semaphore, 1, 1)
#define gasneti_semaphore_trydown_n(semaphore, count) hw_semaphore_take(semaphore, count, count)
#define gasneti_semaphore_trydown_partial(semaphore, count) hw_semaphore_take(semaphore, 1, count)

typedef struct hw_lifo gasneti_lifo_head_t;
#define GASNETI_LIFO_INITIALIZER \
    { .top = NULL }
#define gasneti_lifo_init(lifo) memset(lifo, 0, sizeof(struct hw_lifo))
#define gasneti_lifo_destroy(lifo) gasnett_assert_always(!hw_lifo_pop(lifo))
#define gasneti_lifo_push hw_lifo_push
#define gasneti_lifo_pop hw_lifo_pop
