/* The sections that stay within a rank. Its workers share the static variables. */
#include "check.h"

#include "base/checked_heap.h"
#include "base/clock.h"
#include "base/lifo.h"
#include "base/memory.h"
#include "base/semaphore.h"
#include "data/atomic.h"

#include <gasnet_tools.h>

enum { STEPS_PER_ROUND = 1000 };

static long steps_of(const struct worker *worker) {
    return (long)worker->rounds * STEPS_PER_ROUND;
}

static bool is_filled(const char *bytes, size_t size, char value) {
    return !size || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

void check_heap(struct worker *worker) {
    enum { BLOCKS = 64, LARGEST = 2000 };
    struct hw_heap_stats before = hw_checked_stats();
    meet_threads();
    char *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    for (long step = 0; step < steps_of(worker) / 4; step++) {
        size_t i = random_below(worker, BLOCKS), size = random_below(worker, LARGEST);
        char fill = (char)(i + (size_t)worker->thread);
        blocks[i] = gasnett_debug_realloc(blocks[i], size);
        EXPECT(is_filled(blocks[i], hw_min(size, sizes[i]), fill));
        EXPECT(hw_checked_verify(blocks[i], __func__) == size);
        memset(blocks[i], fill, sizes[i] = size);
        gasnett_debug_memcheck_one();
    }
    gasnett_debug_memcheck_all();
    for (size_t i = 0; i < BLOCKS; i++)
        gasnett_debug_free(blocks[i]);
    meet_threads();

    struct hw_heap_stats after = hw_checked_stats();
    EXPECT(after.objects.allocated - before.objects.allocated ==
           (uint64_t)(worker->threads * steps_of(worker) / 4));
    EXPECT(after.objects.allocated == after.objects.freed);
    EXPECT(after.bytes.allocated == after.bytes.freed);
}

/* Each count has a different kind of lock, and no other protection. */
void check_locks(struct worker *worker) {
    static struct hw_lock spinlock;
    static gasnett_mutex_t mutex = GASNETT_MUTEX_INITIALIZER;
    static gasnett_rwlock_t rwlock = GASNETT_RWLOCK_INITIALIZER;
    static long spun, excluded, written, written_again;
    if (worker->thread == 0)
        spun = excluded = written = written_again = 0;
    meet_threads();
    for (long step = 0; step < steps_of(worker); step++) {
        if (step % 2 || !hw_lock_try(&spinlock))
            hw_lock_take(&spinlock);
        spun++;
        EXPECT(!hw_lock_try(&spinlock));
        hw_lock_release(&spinlock);

        if (step % 2 || gasnett_mutex_trylock(&mutex) != 0)
            gasnett_mutex_lock(&mutex);
        gasnett_mutex_assertlocked(&mutex);
        excluded++;
        gasnett_mutex_unlock(&mutex);
        gasnett_mutex_assertunlocked(&mutex);
    }
    for (long step = 0; step < steps_of(worker) / 10; step++) {
        gasnett_rwlock_wrlock(&rwlock);
        written++;
        gasnett_compiler_fence();
        written_again++;
        gasnett_rwlock_unlock(&rwlock);
        gasnett_rwlock_rdlock(&rwlock);
        EXPECT(written == written_again);
        gasnett_rwlock_unlock(&rwlock);
    }
    meet_threads();
    long total = worker->threads * steps_of(worker);
    EXPECT(spun == total);
    EXPECT(excluded == total);
    EXPECT(written == total / 10);
}

/* The threads take turns, so each must sleep until the one before it has had its own. */
void check_conditions(struct worker *worker) {
    static gasnett_mutex_t mutex = GASNETT_MUTEX_INITIALIZER;
    static gasnett_cond_t changed = GASNETT_COND_INITIALIZER;
    static long turn, waits;
    if (worker->thread == 0)
        turn = waits = 0;
    meet_threads();
    long laps = worker->rounds * 10;
    gasnett_mutex_lock(&mutex);
    for (long lap = 0; lap < laps; lap++) {
        for (; turn % worker->threads != worker->thread; waits++)
            gasnett_cond_wait(&changed, &mutex);
        gasnett_mutex_assertlocked(&mutex);
        EXPECT(turn == lap * worker->threads + worker->thread);
        turn++;
        gasnett_cond_broadcast(&changed);
    }
    gasnett_mutex_unlock(&mutex);
    meet_threads();
    EXPECT(waits >= (worker->threads > 1 ? (laps - 1) * worker->threads : 0));
}

void check_semaphores(struct worker *worker) {
    enum { PLACES = 5 };
    static struct hw_semaphore semaphore;
    static atomic_uint inside, drained;
    if (worker->thread == 0) {
        drained = 0;
        EXPECT(hw_semaphore_take(&semaphore, 1, 1) == 0);
        hw_semaphore_give(&semaphore, PLACES);
        EXPECT(hw_semaphore_take(&semaphore, PLACES + 1, PLACES + 1) == 0);
    }
    meet_threads();
    for (long step = 0; step < steps_of(worker); step++) {
        unsigned taken = hw_semaphore_take(&semaphore, 2, 3);
        EXPECT(taken == 0 || taken == 2 || taken == 3);
        EXPECT(atomic_fetch_add(&inside, taken) + taken <= PLACES);
        inside -= taken;
        hw_semaphore_give(&semaphore, taken);
    }
    meet_threads();
    while (hw_semaphore_take(&semaphore, 1, 2 * PLACES) == PLACES)
        drained++;
    meet_threads();
    EXPECT(drained == 1);
}

void check_lifo(struct worker *worker) {
    struct item {
        void *link;
        long value;
    };
    static struct hw_lifo shared;
    static atomic_long balance;
    struct hw_lifo own = {0};
    struct item first, second;
    hw_lifo_push(&own, &first);
    hw_lifo_push(&own, &second);
    EXPECT(hw_lifo_pop(&own) == &second && hw_lifo_pop(&own) == &first && !hw_lifo_pop(&own));

    /* Items are freed while other threads pop. */
    for (long step = 0; step < steps_of(worker); step++) {
        struct item *item = hw_allocate(sizeof *item);
        item->value = (long)random_below(worker, INT_MAX);
        balance += item->value;
        hw_lifo_push(&shared, item);
        bool drains = step % 16 == 0 || step + 1 == steps_of(worker);
        while (drains && (item = hw_lifo_pop(&shared))) {
            balance -= item->value;
            free(item);
        }
    }
    meet_threads();
    EXPECT(balance == 0 && !hw_lifo_pop(&shared));
}

/* A thread that sees the flag of a step must also see that step's data. */
static void check_fences(const struct worker *worker) {
    static gasnett_atomic64_t data, flag;
    for (long step = 0; step < steps_of(worker); step++) {
        if (worker->thread == 0) {
            uint64_t next = gasnett_atomic64_read(&flag, 0) + 1;
            gasnett_atomic64_set(&data, next, 0);
            gasnett_atomic64_set(&flag, next, GASNETT_ATOMIC_REL);
        }
        uint64_t announced = gasnett_atomic64_read(&flag, GASNETT_ATOMIC_ACQ);
        EXPECT(gasnett_atomic64_read(&data, 0) >= announced);
    }
}

void check_atomics(struct worker *worker) {
    static const uint64_t both_halves = (1ULL << 32) + 1;
    static gasnett_atomic_t swapped;
    static gasnett_atomic64_t added;
    static uint64_t sum;
    static double real_sum;
    if (worker->thread == 0) {
        gasnett_atomic_set(&swapped, 0, 0);
        gasnett_atomic64_set(&added, 0, 0);
        sum = 0;
        real_sum = 0;
    }
    meet_threads();
    uint64_t one = hw_bits_load(&(double){1}, sizeof(double));
    for (long step = 0; step < steps_of(worker); step++) {
        uint32_t old = gasnett_atomic_read(&swapped, 0);
        while (!gasnett_atomic_compare_and_swap(&swapped, old, old + 1, 0))
            old = gasnett_atomic_read(&swapped, 0);
        gasnett_atomic64_add(&added, both_halves, 0);
        hw_atomic_apply(&sum, HW_ATOMIC_ADD, HW_UINT64, 1, 0);
        hw_atomic_apply(&real_sum, HW_ATOMIC_ADD, HW_DOUBLE, one, 0);
    }
    meet_threads();
    uint64_t total = (uint64_t)(worker->threads * steps_of(worker));
    EXPECT(gasnett_atomic_read(&swapped, 0) == (uint32_t)total);
    EXPECT(gasnett_atomic64_read(&added, 0) == total * both_halves);
    EXPECT(sum == total);
    EXPECT(real_sum == (double)total);
    check_fences(worker);
}

/* The clock brackets each reading of the ticks, so a busy machine cannot fail this. */
void check_timers(struct worker *worker) {
    gasnett_tick_t last = gasnett_ticks_now();
    for (long step = 0; step < steps_of(worker); step++) {
        gasnett_tick_t now = gasnett_ticks_now();
        EXPECT(now >= last);
        last = now;
    }
    uint64_t pause = 10 * HW_MILLISECOND, outer = hw_now();
    gasnett_tick_t start = gasnett_ticks_now();
    uint64_t inner = hw_now();
    bool slept = gasnett_nsleep(pause) == 0;
    inner = hw_now() - inner;
    uint64_t measured = gasnett_ticks_to_ns(gasnett_ticks_now() - start);
    outer = hw_now() - outer;
    EXPECT(!slept || inner >= pause);
    EXPECT(measured >= inner - inner / 100 && measured <= outer + outer / 100);
}
