/* Atomics and locks. Ranks: 1 4 */
#include "pes.h"

#include <unistd.h>

enum { ROUNDS = 200 };

#define EVERY_OPERATION(name, Type)                                                    \
    static void name(void) {                                                           \
        typedef Type word;                                                             \
        static word words[3];                                                          \
        word *middle = &words[1], old;                                                 \
        shmem_atomic_set(middle, (word)-2, next);                                      \
        shmem_fence();                                                                 \
        CHECK(shmem_atomic_fetch_inc(middle, next) == (word)-2);                       \
        CHECK(shmem_atomic_fetch_add(middle, 7, next) == (word)-1);                    \
        CHECK(shmem_atomic_compare_swap(middle, 5, 9, next) == 6);                     \
        CHECK(shmem_atomic_compare_swap(SHMEM_CTX_DEFAULT, middle, 6, 12, next) == 6); \
        CHECK(shmem_atomic_fetch_or(middle, 5, next) == 12);                           \
        CHECK(shmem_atomic_fetch_and(middle, 7, next) == 13);                          \
        CHECK(shmem_atomic_fetch_xor(middle, 6, next) == 5);                           \
        CHECK(shmem_atomic_swap(middle, 8, next) == 3);                                \
        shmem_atomic_or(middle, 3, next);                                              \
        shmem_fence();                                                                 \
        shmem_atomic_xor(middle, 6, next);                                             \
        shmem_fence();                                                                 \
        shmem_atomic_and(middle, 7, next);                                             \
        shmem_fence();                                                                 \
        shmem_atomic_compare_swap_nbi(&old, middle, 5, 1, next);                       \
        shmem_barrier_all();                                                           \
        CHECK(old == 5 && words[0] == 0 && words[1] == 1 && words[2] == 0);            \
    }
EVERY_OPERATION(narrow, int32_t)
EVERY_OPERATION(wide, unsigned long long)

static void floating_and_old_names(void) {
    static float single;
    static double twice = -0.5;
    static long count;
    float old;
    shmem_set(&single, 1.5F, next);
    shmem_fence();
    shmem_atomic_swap_nbi(&old, &single, 2.5F, next);
    shmem_quiet();
    CHECK(old == 1.5F && shmem_float_fetch(&single, next) == 2.5F);
    CHECK(shmem_swap(&twice, 3.0, next) == -0.5 && shmem_atomic_fetch(&twice, next) == 3.0);
    CHECK(shmem_long_finc(&count, next) == 0 && shmem_fadd(&count, 2, next) == 1);
    CHECK(shmem_cswap(&count, 3, 4, next) == 3 && shmem_fetch(&count, next) == 4);
}

static void contention(void) {
    static long tickets[ROUNDS], sum, total;
    long *counter = shmem_calloc(1, sizeof *counter);
    for (int i = 0; i < ROUNDS; i++)
        shmem_atomic_fetch_inc_nbi(&tickets[i], counter, 0);
    shmem_quiet();
    for (int i = 0; i < ROUNDS; i++)
        sum += tickets[i];
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &total, &sum, 1);
    CHECK_EQUAL(total, ROUNDS * pes * (ROUNDS * pes - 1) / 2);
    shmem_free(counter);
}

static void exclusion(long *lock) {
    static long count;
    count = 0;
    shmem_barrier_all();
    for (int i = 0; i < ROUNDS; i++) {
        if (i % 4 || shmem_test_lock(lock))
            shmem_set_lock(lock);
        shmem_p(&count, shmem_g(&count, 0) + 1, 0);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    CHECK_EQUAL(shmem_g(&count, 0), ROUNDS * pes);
    shmem_barrier_all();
}

/* The lock's own bytes, on all PEs, change when somebody joins its queue. */
static uint64_t state_of(const long *lock) {
    uint64_t state = 0;
    for (int pe = 0; pe < pes; pe++)
        state = state * 31 + shmem_atomic_fetch((const uint32_t *)lock, pe);
    return state;
}

/* PE 0 holds the lock while the others queue one by one, the last PE first. */
static void fairness(long *lock) {
    static int go, served;
    if (me == 0)
        shmem_set_lock(lock);
    shmem_barrier_all();
    CHECK(me == 0 || shmem_test_lock(lock));
    shmem_barrier_all();
    for (int pe = pes - 1; me == 0 && pe > 0; pe--) {
        uint64_t before = state_of(lock);
        shmem_atomic_set(&go, 1, pe);
        while (state_of(lock) == before)
            usleep(100);
    }
    if (me > 0) {
        shmem_wait_until(&go, SHMEM_CMP_EQ, 1);
        shmem_set_lock(lock);
        CHECK_EQUAL(shmem_atomic_fetch_inc(&served, 0), pes - 1 - me);
    }
    shmem_clear_lock(lock);
}

int main(void) {
    static long lock;
    shmem_init();
    meet_pes();
    narrow();
    wide();
    floating_and_old_names();
    contention();
    exclusion(shmem_calloc(1, sizeof(long)));
    exclusion(&lock);
    fairness(&lock);
    shmem_finalize();
    return 0;
}
