/* Threads that send, put and count at once, and wait for each other's events. Ranks: 2 */
#define GASNET_PAR
#include "ranks.h"

#include <gasnet_ratomic.h>
#include <stdatomic.h>

enum { THREADS = 3, ROUNDS = 150, PING = GEX_AM_INDEX_BASE, PONG };

static gex_HSL_t lock = GEX_HSL_INITIALIZER;
static long guarded;
static atomic_int pongs[THREADS];
static gex_AD_t ad;
static uint64_t last_values[THREADS];

static void count_under_lock(void) {
    gex_HSL_Lock(&lock);
    guarded++;
    gex_HSL_Unlock(&lock);
}

static void on_ping(gex_Token_t token, void *payload, size_t size, int thread) {
    CHECK(pattern_holds(payload, size, (uint64_t)thread));
    count_under_lock();
    gex_AM_ReplyShort1(token, PONG, 0, thread);
}

static void on_pong(gex_Token_t token, int thread) {
    (void)token;
    pongs[thread]++;
}

static void *work(void *argument) {
    int thread = (int)(intptr_t)argument;
    uint64_t *cell = (uint64_t *)theirs + 1 + thread;
    for (int round = 0; round < ROUNDS; round++) {
        gex_Rank_t rank = round % 4 ? next : me;
        gex_AM_SrcDesc_t draft =
            gex_AM_PrepareRequestMedium(world, rank, NULL, 300, 300, NULL, 0, 1);
        pattern_fill(gex_AM_SrcDescAddr(draft), 300, (uint64_t)thread);
        gex_AM_CommitRequestMedium1(draft, PING, 300, thread);
        count_under_lock();
        gex_AD_OpNBI_U64(ad, NULL, next, theirs, GEX_OP_INC, 0, 0, 0);
        gex_RMA_PutNBIVal(world, next, cell, (uint64_t)round, sizeof *cell, 0);
        gex_NBI_Wait(GEX_EC_ALL, 0);
        CHECK_EQUAL(gex_RMA_GetBlockingVal(world, next, cell, sizeof *cell, 0), round);
    }
    GASNET_BLOCKUNTIL(pongs[thread] == ROUNDS);
    return gex_RMA_GetNB(world, &last_values[thread], next, cell, sizeof *cell, 0);
}

int main(void) {
    gex_AM_Entry_t handlers[] = {
        HANDLER(PING, on_ping, GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REQUEST, 1),
        HANDLER(PONG, on_pong, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REPLY, 1)};
    join(handlers, COUNT_OF(handlers));
    gex_AD_Create(&ad, world, GEX_DT_U64, GEX_OP_INC, 0);
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    gex_Event_t events[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], (void **)&events[i]);
    gex_Event_WaitAll(events, THREADS, 0);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(last_values[i], ROUNDS - 1);
    barrier();
    CHECK_EQUAL(guarded, 2 * THREADS * ROUNDS);
    CHECK_EQUAL(__atomic_load_n((uint64_t *)mine, __ATOMIC_RELAXED), THREADS * ROUNDS);
    gex_AD_Destroy(ad);
    return 0;
}
