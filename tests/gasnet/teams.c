/* Teams, their collectives, and who shares a neighbourhood. Ranks: 1 2 5 */
#include "ranks.h"

#include <gasnet_coll.h>

enum { ITEMS = 9000 };

/* Digits in a row: joining two is associative but does not commute. */
struct digits {
    uint32_t value, scale, unused;
};

static void join_digits(const void *left, void *right_and_out, size_t count, const void *data) {
    const struct digits *lefts = left;
    struct digits *rights = right_and_out;
    CHECK(data == &world);
    for (size_t i = 0; i < count; i++)
        rights[i] = (struct digits){lefts[i].value * rights[i].scale + rights[i].value,
                                    lefts[i].scale * rights[i].scale, 0};
}

/* All are under way at once. */
static void collectives(gex_TM_t tm, size_t count) {
    static int64_t own[ITEMS], sums[ITEMS], least[ITEMS], copy[ITEMS];
    static struct digits digits[ITEMS];
    int64_t rank = gex_TM_QueryRank(tm), size = gex_TM_QuerySize(tm);
    gex_Rank_t root = (gex_Rank_t)size - 1;
    for (size_t i = 0; i < count; i++) {
        own[i] = (int64_t)i - rank;
        digits[i] = (struct digits){(uint32_t)rank + 1, 10, 0};
    }
    gex_Event_t events[5];
    events[0] =
        gex_Coll_ReduceToAllNB(tm, sums, own, GEX_DT_I64, 8, count, GEX_OP_ADD, NULL, NULL, 0);
    events[1] = gex_Coll_BarrierNB(tm, 0);
    events[2] = gex_Coll_ReduceToOneNB(tm, root, least, own, GEX_DT_I64, 8, count, GEX_OP_MIN, NULL,
                                       NULL, 0);
    events[3] = gex_Coll_BroadcastNB(tm, root, copy, own, count * 8, 0);
    events[4] = gex_Coll_ReduceToAllNB(tm, digits, digits, GEX_DT_USER, sizeof *digits, count,
                                       GEX_OP_USER_NC, join_digits, &world, 0);
    gex_Event_WaitAll(events, COUNT_OF(events), 0);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        CHECK_EQUAL(sums[i], i * size - size * (size - 1) / 2);
        CHECK(rank != root || least[i] == i - root);
        CHECK_EQUAL(copy[i], i - root);
        CHECK_EQUAL(digits[i].value, ((int[]){0, 1, 12, 123, 1234, 12345})[size]);
    }
}

static void exercise(gex_TM_t tm) {
    gex_Rank_t rank = gex_TM_QueryRank(tm), size = gex_TM_QuerySize(tm);
    CHECK_EQUAL(gex_TM_TranslateRankToJobrank(tm, rank), me);
    CHECK_EQUAL(gex_TM_TranslateJobrankToRank(tm, me), rank);
    for (size_t count = 1; count <= ITEMS; count *= 20)
        collectives(tm, count);
    /* The second put finds the segment mapped. */
    gex_Rank_t after = (rank + 1) % size;
    for (gex_Rank_t more = 0; more < 2; more++)
        gex_RMA_PutBlockingVal(tm, after, segment_of(tm, after), after + more, sizeof after, 0);
    gex_Coll_BarrierBlocking(tm, 0);
    CHECK_EQUAL(*(gex_Rank_t *)mine, rank + 1);
}

static void split(void) {
    gex_TM_t half;
    gex_Memvec_t scratch;
    size_t size =
        gex_TM_Split(&half, world, (int)me % 2, 0, NULL, 0, GEX_FLAG_TM_SCRATCH_SIZE_RECOMMENDED);
    gex_TM_Split(&half, world, (int)me % 2, -(int)me, mine + 4096, size, 0);
    CHECK_EQUAL(gex_TM_QuerySize(half), (ranks + 1 - me % 2) / 2);
    CHECK_EQUAL(gex_TM_QueryRank(half), (ranks - 1 - me) / 2);
    CHECK(ranks == 1 || gex_TM_TranslateJobrankToRank(half, !(me % 2)) == GEX_RANK_INVALID);
    exercise(half);
    CHECK(gex_TM_Destroy(half, &scratch, 0));
    CHECK(scratch.gex_addr == mine + 4096 && scratch.gex_len == size && size > 0);
}

/* In an order that no stride describes, and without the last rank. */
static void create(void) {
    gex_EP_Location_t members[] = {{2, 0}, {0, 0}, {3, 0}, {1, 0}};
    size_t count = ranks > 4 && me < 4 ? COUNT_OF(members) : 0;
    gex_TM_t listed;
    gex_TM_Create(&listed, count > 0, world, members, count, NULL, 0, GEX_FLAG_TM_NO_SCRATCH);
    if (count) {
        CHECK_EQUAL(members[gex_TM_QueryRank(listed)].gex_rank, me);
        exercise(listed);
        CHECK(!gex_TM_Destroy(listed, &(gex_Memvec_t){0}, 0));
    }
}

/* The neighbours are exactly those whose segments are mapped here. */
static void neighbourhood(void) {
    gex_RankInfo_t *members;
    gex_Rank_t count, own, found = 0, hosts;
    gex_System_QueryNbrhdInfo(&members, &count, &own);
    CHECK_EQUAL(members[own].gex_jobrank, me);
    *(gex_Rank_t *)mine = me;
    barrier();
    for (gex_Rank_t rank = 0; rank < ranks; rank++) {
        void *here = NULL;
        gex_Event_Wait(gex_EP_QueryBoundSegmentNB(world, rank, NULL, &here, NULL, 0));
        if (here)
            CHECK(found < count && members[found++].gex_jobrank == rank &&
                  *(gex_Rank_t *)here == rank);
    }
    CHECK_EQUAL(found, count);
    gex_System_QueryHostInfo(NULL, &count, &own);
    gex_System_QueryMyPosition(NULL, NULL, &hosts, NULL);
    CHECK(count == ranks && own == me && hosts == 1);
}

static int32_t is_told;

static void on_tell(gex_Token_t token) {
    (void)token;
    is_told = true;
}

/* Nothing polls but the collectives, which may each end at once. */
static void repeat_until_told(void) {
    gex_AM_RequestShort0(world, next, GEX_AM_INDEX_BASE, 0);
    for (int32_t round = 0, all_are_told = false; !all_are_told || round < 100; round++) {
        int32_t own = is_told, given = round * 8 + (int32_t)me, taken = -1;
        gex_Rank_t root = (gex_Rank_t)round / 3 % ranks;
        gex_Event_Wait(gex_Coll_BroadcastNB(world, root, &taken, &given, sizeof given, 0));
        CHECK_EQUAL(taken, round * 8 + (int32_t)root);
        gex_Event_Wait(gex_Coll_ReduceToAllNB(world, &all_are_told, &own, GEX_DT_I32, sizeof own, 1,
                                              GEX_OP_MIN, NULL, NULL, 0));
        CHECK(all_are_told <= own);
    }
}

int main(void) {
    void (*const parts[])(void) = {split, create, neighbourhood, repeat_until_told};
    gex_AM_Entry_t handler =
        HANDLER(GEX_AM_INDEX_BASE, on_tell, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0);
    join(&handler, 1);
    exercise(world);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        barrier();
        parts[i]();
    }
    return 0;
}
