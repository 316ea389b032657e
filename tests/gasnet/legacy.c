/* GASNet-1, with the usage checks on. Ranks: 3 */
#define GASNET_SEQ
#define GASNET_DEBUG
#include "support/check.h"

#include <gasnet.h>
#include <gasnet_coll.h>
#include <gasnet_vis.h>

enum {
    RANKS = 3,
    ANONYMOUS = GASNET_BARRIERFLAG_ANONYMOUS,
    MISMATCH = GASNET_ERR_BARRIER_MISMATCH
};

static gasnet_node_t me, next;
static char *theirs;
static gasnet_hsl_t lock = GASNET_HSL_INITIALIZER;
static gasnet_handlerentry_t handlers[3];
static int answer, counted;

static void on_request(gasnet_token_t token, void *payload, size_t size, gasnet_handlerarg_t more) {
    gasnet_node_t source;
    gasnet_AMGetMsgSource(token, &source);
    CHECK(size == sizeof(int) && (source + 1) % RANKS == me);
    gasnet_AMReplyShort1(token, handlers[1].index, *(int *)payload + more);
}

static void on_reply(gasnet_token_t token, gasnet_handlerarg_t sum) {
    (void)token;
    gasnet_hsl_lock(&lock);
    answer = sum;
    gasnet_hsl_unlock(&lock);
}

static void on_count(gasnet_token_t token) {
    (void)token;
    counted++;
}

/* Only the second barrier keeps the next round's requests out. */
static void barriers_deliver(void) {
    enum { BURST = 150 };
    for (int round = 1; round <= 12; round++) {
        for (int i = 0; i < BURST * RANKS; i++)
            gasnet_AMRequestShort0((gasnet_node_t)i % RANKS, handlers[2].index);
        if (round % 2) {
            gasnet_barrier(0, ANONYMOUS);
        } else {
            gasnet_barrier_notify(0, ANONYMOUS);
            gasnet_barrier_wait(0, ANONYMOUS);
        }
        CHECK_EQUAL(counted, round * BURST * RANKS);
        gasnet_barrier(0, ANONYMOUS);
    }
}

static void transfers(void) {
    gasnet_AMRequestLongAsync1(next, handlers[0].index, &(int){40}, sizeof(int), theirs, 2);
    GASNET_BLOCKUNTIL(answer == 42);

    static char copy[40002];
    gasnet_wait_syncnb(gasnet_memset_nb(next, theirs + 101, 7, 40000));
    gasnet_get_nbi_bulk(copy, next, theirs + 100, sizeof copy);
    gasnet_wait_syncnbi_gets();
    for (size_t i = 0; i < sizeof copy; i++)
        CHECK_EQUAL(copy[i], i > 0 && i <= 40000 ? 7 : 0);

    gasnet_puts_bulk(next, theirs, (size_t[]){4}, "abcd", (size_t[]){2}, ((size_t[]){2, 2}), 1);
    CHECK_EQUAL(gasnet_wait_syncnb_valget(gasnet_get_nb_val(next, theirs + 4, 2)), 'c' + 256 * 'd');
    gasnet_getv_bulk(1, (&(gasnet_memvec_t){copy, 2}), next, 1, (&(gasnet_memvec_t){theirs, 2}));
    CHECK(memcmp(copy, "ab", 2) == 0);
}

static void barriers(void) {
    int id;
    CHECK_EQUAL(gasnet_barrier(me == 1 ? -5 : 0, me == 1 ? 0 : ANONYMOUS), GASNET_OK);
    CHECK(gasnet_barrier_result(&id) == 0 && id == -5);
    CHECK_EQUAL(gasnet_barrier((int)me, ANONYMOUS), GASNET_OK);
    CHECK(gasnet_barrier_result(&id) != 0);
    CHECK_EQUAL(gasnet_barrier(me == 2, 0), MISMATCH);
    CHECK_EQUAL(gasnet_barrier(0, me == 0 ? GASNET_BARRIERFLAG_MISMATCH : 0), MISMATCH);
    gasnet_barrier_notify(0, 0);
    CHECK_EQUAL(gasnet_barrier_wait(me == 1, 0), me == 1 ? MISMATCH : GASNET_OK);

    /* The last rank notifies only once the first has tried in vain and told it so. */
    if (me == RANKS - 1)
        GASNET_BLOCKUNTIL(gasnet_get_val(next, theirs + 64, 1));
    gasnet_barrier_notify(3, 0);
    if (me == 0) {
        gasnet_seginfo_t own;
        CHECK_EQUAL(gasnet_barrier_try(3, 0), GASNET_ERR_NOT_READY);
        gasnet_getSegmentInfo(&own, 1);
        gasnet_put_val(me, (char *)own.addr + 64, 1, 1);
    }
    CHECK_EQUAL(gasnet_barrier_wait(3, 0), GASNET_OK);
}

static void collectives(int flags) {
    int own[RANKS], all[RANKS] = {0}, one = 0, rank = (int)me;
    for (int i = 0; i < RANKS; i++)
        own[i] = 10 * rank + i;
    gasnet_coll_broadcast(GASNET_TEAM_ALL, &one, 2, own, sizeof one, flags);
    CHECK_EQUAL(one, 20);
    gasnet_coll_scatter(GASNET_TEAM_ALL, &one, 1, own, sizeof one, flags);
    CHECK_EQUAL(one, 10 + rank);
    gasnet_coll_gather(GASNET_TEAM_ALL, 1, all, own, sizeof one, flags);
    for (int i = 0; i < RANKS; i++)
        CHECK_EQUAL(all[i], rank == 1 ? 10 * i : 0);
    all[rank] = -rank;
    gasnet_coll_gather_all(GASNET_TEAM_ALL, all, &all[rank], sizeof one, flags);
    for (int i = 0; i < RANKS; i++)
        CHECK_EQUAL(all[i], -i);
    gasnet_coll_exchange(GASNET_TEAM_ALL, all, own, sizeof one, flags);
    for (int i = 0; i < RANKS; i++)
        CHECK_EQUAL(all[i], 10 * i + rank);
}

int main(int argc, char **argv) {
    gasnet_seginfo_t segments[RANKS];
    handlers[0].fnptr = on_request;
    handlers[1].fnptr = on_reply;
    handlers[2].fnptr = on_count;
    CHECK_EQUAL(gasnet_init(&argc, &argv), GASNET_OK);
    me = gasnet_mynode();
    next = (me + 1) % RANKS;
    CHECK_EQUAL(gasnet_attach(handlers, 3, gasnet_getMaxGlobalSegmentSize() >> 8 >> me, 0),
                GASNET_OK);
    CHECK_EQUAL(gasnet_getSegmentInfo(segments, RANKS), GASNET_OK);
    theirs = segments[next].addr;
    transfers();
    barriers();
    barriers_deliver();
    for (int i = 0; i < 3; i++) {
        collectives(GASNET_COLL_LOCAL | GASNET_COLL_IN_MYSYNC | GASNET_COLL_OUT_MYSYNC);
        collectives(GASNET_COLL_LOCAL | GASNET_COLL_IN_ALLSYNC | GASNET_COLL_OUT_ALLSYNC);
    }
    gasnet_exit(0);
}
