/* Every atomic operation against C's own arithmetic, and a counter that all share. Ranks: 3 */
#include "ranks.h"

#include <gasnet_ratomic.h>

enum { BITWISE = GEX_OP_AND | GEX_OP_OR | GEX_OP_XOR, PLAIN = 2 * GEX_OP_CAS - 1 };

/* On small whole numbers, which every type holds exactly. */
static long expected(gex_OP_t op, long old, long first, long second) {
    long results[] = {old & first, old | first, old ^ first,     old + first,
                      old - first, old * first, MIN(old, first), MAX(old, first),
                      old + 1,     old - 1,     first,           old == first ? second : old};
    return results[__builtin_ctz(op)];
}

#define TEST_TYPE(NAME, type, plain_ops, least)                                                   \
    static void test_##NAME(void) {                                                               \
        gex_AD_t ad;                                                                              \
        gex_AD_Create(&ad, world, GEX_DT_##NAME,                                                  \
                      (plain_ops) | GEX_OP_TO_FETCHING(plain_ops) | GEX_OP_GET, 0);               \
        uint64_t state = me;                                                                      \
        for (unsigned round = 0; round < 48; round++) {                                           \
            gex_OP_t op = 1U << round % 12;                                                       \
            bool fetches = round / 12 % 2;                                                        \
            long old = (least) + (long)random_below(&state, 9);                                   \
            long first = round >= 24 ? old : (least) + (long)random_below(&state, 9);             \
            type result = 99;                                                                     \
            if (!(op & (plain_ops)))                                                              \
                continue;                                                                         \
            gex_AD_OpNBI_##NAME(ad, NULL, next, theirs, GEX_OP_SET, (type)old, 0, 0);             \
            gex_NBI_Wait(GEX_EC_PUT, 0);                                                          \
            gex_AD_OpNBI_##NAME(ad, &result, next, theirs, fetches ? GEX_OP_TO_FETCHING(op) : op, \
                                (type)first, 7, 0);                                               \
            gex_NBI_Wait(op == GEX_OP_SET && !fetches ? GEX_EC_PUT : GEX_EC_RMW, 0);              \
            CHECK(result == (type)(fetches ? old : 99));                                          \
            gex_Event_Wait(gex_AD_OpNB_##NAME(ad, &result, next, theirs, GEX_OP_GET, 0, 0, 0));   \
            CHECK(result == (type)expected(op, old, first, 7));                                   \
        }                                                                                         \
        gex_AD_Destroy(ad);                                                                       \
    }
TEST_TYPE(I32, int32_t, PLAIN, -4)
TEST_TYPE(U32, uint32_t, PLAIN, 0)
TEST_TYPE(I64, int64_t, PLAIN, -4)
TEST_TYPE(U64, uint64_t, PLAIN, 0)
TEST_TYPE(FLT, float, PLAIN & ~BITWISE, -4)
TEST_TYPE(DBL, double, PLAIN & ~BITWISE, -4)

/* The team is in reverse order, and half of the calls name the same rank by its job rank. */
static void count_together(void) {
    enum { ROUNDS = 200, OFFSET = 64 };
    gex_TM_t reversed;
    gex_AD_t ad;
    gex_TM_Split(&reversed, world, 0, -(int)me, NULL, 0, GEX_FLAG_TM_NO_SCRATCH);
    gex_AD_Create(&ad, reversed, GEX_DT_I64, GEX_OP_FINC, 0);
    char *counter = segment_of(world, 0) + OFFSET;
    for (int64_t i = 0, last = -1, seen = 0; i < ROUNDS; i++, last = seen) {
        gex_Event_Wait(gex_AD_OpNB_I64(ad, &seen, i % 2 ? 0 : ranks - 1, counter, GEX_OP_FINC, 0, 0,
                                       i % 2 ? GEX_FLAG_RANK_IS_JOBRANK : 0));
        CHECK(seen > last);
    }
    barrier();
    CHECK_EQUAL(*(int64_t *)(mine + OFFSET), me == 0 ? ROUNDS * ranks : 0);
    gex_AD_Destroy(ad);
    gex_TM_Destroy(reversed, NULL, 0);
}

int main(void) {
    join(NULL, 0);
    test_I32();
    test_U32();
    test_I64();
    test_U64();
    test_FLT();
    test_DBL();
    count_together();
    return 0;
}
