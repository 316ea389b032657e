/* Puts, gets and signals, on the heap and on static data. Ranks: 1 3 */
#include "pes.h"

#include <sched.h>
#include <stdatomic.h>

enum { SIZE = 300000, COUNT = SIZE / sizeof(long) };

_Alignas(16) static char static_memory[SIZE];
static char local[SIZE];

#define EVERY_FORM(name, Type)                                                     \
    static void name(void *memory, shmem_ctx_t ctx) {                              \
        typedef Type element;                                                      \
        element *remote = memory;                                                  \
        element values[4] = {(element)me, 1, 2, 3}, back[4] = {0};                 \
        shmem_put(remote, values, 4, next);                                        \
        shmem_p(ctx, &remote[4], 7, next);                                         \
        shmem_put_nbi(ctx, &remote[5], &values[2], 2, next);                       \
        shmem_ctx_quiet(ctx);                                                      \
        shmem_barrier_all();                                                       \
        CHECK(remote[0] == (element)previous && remote[4] == 7 && remote[6] == 3); \
        CHECK(shmem_g((const element *)remote, next) == (element)me);              \
        shmem_get_nbi(back, &remote[3], 2, next);                                  \
        shmem_iget(ctx, &back[2], &remote[1], 1, 4, 2, next);                      \
        shmem_quiet();                                                             \
        CHECK(back[0] == 3 && back[1] == 7 && back[2] == 1 && back[3] == 2);       \
        shmem_barrier_all();                                                       \
    }
EVERY_FORM(chars, char)
EVERY_FORM(shorts, uint16_t)
EVERY_FORM(floats, float)
EVERY_FORM(sizes, size_t)
EVERY_FORM(long_doubles, long double)

/* Reusing the source at once, and reading back after nothing but a fence. */
static void growing_sizes(char *memory) {
    for (size_t size = 1; size <= SIZE; size = size * 3 + 1) {
        pattern_fill(local, size, size + (size_t)me);
        shmem_putmem(memory, local, size, next);
        memset(local, 0, size);
        shmem_fence();
        shmem_getmem(local, memory, size, next);
        CHECK(pattern_holds(local, size, size + (size_t)me));
        shmem_barrier_all();
        shmem_getmem(local, memory, size, me);
        CHECK(pattern_holds(local, size, size + (size_t)previous));
        shmem_barrier_all();
    }
    shmem_putmem(NULL, NULL, 0, next);
    shmem_getmem(NULL, NULL, 0, next);
    shmem_long_iput(NULL, NULL, 1, 1, 0, next);
}

static void blocks(long *memory) {
    static long source[COUNT], back[COUNT];
    uint64_t seed = 5;
    for (int round = 0; round < 12; round++) {
        size_t block = 1 + random_size(&seed, 5);
        size_t far = block + random_size(&seed, 3), near = block + random_size(&seed, 3);
        size_t count = 1 + random_size(&seed, 12) % (COUNT / (far + near));
        for (size_t i = 0; i < count * near; i++)
            source[i] = (long)i * pes + me + 1;
        memset(memory, 0, SIZE);
        memset(back, 0, SIZE);
        shmem_barrier_all();
        shmem_ibput(memory, source, (ptrdiff_t)far, (ptrdiff_t)near, block, count, next);
        shmem_barrier_all();
        for (size_t i = 0; i < count * far; i++)
            CHECK_EQUAL(memory[i],
                        i % far < block ? (i / far * near + i % far) * pes + previous + 1 : 0);
        shmem_ibget64(back, memory, (ptrdiff_t)near, (ptrdiff_t)far, block, count, next);
        for (size_t i = 0; i < count * near; i++)
            CHECK_EQUAL(back[i], i % near < block ? source[i] : 0);
        shmem_barrier_all();
    }
}

/* Around the counts and the strides that are copied in line. */
static void few_elements(int *memory) {
    enum { MIDDLE = 16, ROOM = 2 * MIDDLE };
    const int source[ROOM] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    int model[ROOM] = {0}, back[ROOM] = {0};
    shmem_put(memory, model, ROOM, next);
    for (ptrdiff_t round = 0; round < 30; round++) {
        ptrdiff_t count = round % 6, stride = round < 6 ? -2 : round / 6, step = 1 + round % 4 / 2;
        ptrdiff_t start = stride < 0 ? MIDDLE : round % 7;
        shmem_fence();
        shmem_int_iput(memory + start, source, stride, step, (size_t)count, next);
        for (ptrdiff_t i = 0; i < count; i++)
            model[start + i * stride] = source[i * step];
        shmem_quiet();
        shmem_get(back, memory, ROOM, next);
        CHECK(memcmp(back, model, sizeof model) == 0);
        memset(back, 0, sizeof back);
        shmem_iget32(back, memory + start, step, stride, (size_t)count, next);
        for (ptrdiff_t i = 0; i < ROOM; i++)
            CHECK_EQUAL(back[i], i % step == 0 && i / step < count ? source[i] : 0);
    }
    shmem_barrier_all();
}

/* The data and the signal may lie in different segments, and so travel by different paths. */
static void signals(char *memory, uint64_t *signal) {
    *signal = 0;
    shmem_barrier_all();
    for (uint64_t round = 1; round <= 4; round++) {
        pattern_fill(local, SIZE, round);
        if (round % 2)
            shmem_putmem_signal(memory, local, SIZE, signal, round, SHMEM_SIGNAL_SET, next);
        else
            shmem_put_signal_nbi(memory, local, SIZE, signal, 1, SHMEM_SIGNAL_ADD, next);
        CHECK_EQUAL(shmem_signal_wait_until(signal, SHMEM_CMP_GE, round), round);
        CHECK(pattern_holds(memory, SIZE, round));
        shmem_barrier_all();
    }
    shmem_signal_set(signal, 10, next);
    shmem_fence();
    shmem_signal_add(SHMEM_CTX_DEFAULT, signal, 5, next);
    shmem_pe_quiet(&next, 1);
    shmem_pe_quiet(NULL, 0);
    shmem_sync_all();
    CHECK_EQUAL(shmem_signal_fetch(signal), 15);
    shmem_barrier_all();
}

/* Every PE but the first stays outside the library until it has been put to. */
static void busy_targets(void) {
    static long flag, answer = 42;
    for (int pe = 0; me == 0 && pe < pes; pe++) {
        CHECK_EQUAL(shmem_atomic_fetch_inc(&answer, pe), 42);
        shmem_p(&flag, shmem_g(&answer, pe), pe);
    }
    while (atomic_load((_Atomic long *)&flag) != 43)
        sched_yield();
}

static void constants(void) {
    static const int table[] = {2, 3, 5, 7};
    int copy[2];
    CHECK_EQUAL(shmem_g(&table[1], next), 3);
    shmem_iget(copy, table, 1, 3, 2, next);
    CHECK(copy[0] == 2 && copy[1] == 7 && shmem_addr_accessible(table, next));
    CHECK(!shmem_addr_accessible(copy, next) && !shmem_addr_accessible(table, pes));
}

int main(void) {
    static uint64_t static_signal;
    shmem_ctx_t ctx;
    shmem_init();
    meet_pes();
    busy_targets();
    constants();
    uint64_t *heap_signal = shmem_malloc(sizeof *heap_signal);
    void *memories[] = {static_memory, shmem_malloc(SIZE)};
    CHECK_EQUAL(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &(shmem_ctx_session_config_t){100},
                            SHMEM_CTX_SESSION_TOTAL_OPS);
    for (int i = 0; i < 2; i++) {
        chars(memories[i], ctx);
        shorts(memories[i], ctx);
        floats(memories[i], ctx);
        sizes(memories[i], ctx);
        long_doubles(memories[i], ctx);
        growing_sizes(memories[i]);
        blocks(memories[i]);
        few_elements(memories[i]);
        signals(memories[i], i ? &static_signal : heap_signal);
    }
    shmem_ctx_session_stop(ctx);
    shmem_ctx_destroy(ctx);
    shmem_finalize();
    return 0;
}
