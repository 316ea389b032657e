/* One scenario for each run. The last rank acts, and the others wait in a barrier. */
#include "gasnet/ranks.h"

#include <gasnet_coll.h>
#include <gasnet_ratomic.h>
#include <gasnet_vis.h>
#include <signal.h>

enum { ACT = GEX_AM_INDEX_BASE, NOTHING };

static const char *scenario;
static gex_HSL_t lock = GEX_HSL_INITIALIZER;

static bool is(const char *name) {
    return strcmp(scenario, name) == 0;
}

static void on_nothing(gex_Token_t token) {
    (void)token;
}

static void on_act(gex_Token_t token) {
    if (is("exit_in_handler"))
        gasnet_exit(6);
    if (is("poll_in_handler"))
        gasnet_AMPoll();
    if (is("lock_kept"))
        gex_HSL_Lock(&lock);
    for (int i = 0; is("two_replies") && i < 2; i++)
        gex_AM_ReplyShort0(token, NOTHING, 0);
}

static void on_quit(int number) {
    (void)number;
    gasnett_unused_result(write(STDOUT_FILENO, "quit\n", 5));
}

static void misuse_messages(void) {
    if (is("unregistered"))
        gex_AM_RequestShort0(world, me, 200, 0);
    if (is("argument_count"))
        gex_AM_RequestShort1(world, me, NOTHING, 0, 1);
    if (is("large_medium"))
        gex_AM_RequestMedium0(world, next, NOTHING, mine, 20000, GEX_EVENT_NOW, 0);
    if (is("long_outside"))
        gex_AM_RequestLong0(world, next, NOTHING, mine, 8, NULL, GEX_EVENT_NOW, 0);
    if (is("send_under_lock") || is("lock_twice"))
        gex_HSL_Lock(&lock);
    if (is("lock_twice"))
        gex_HSL_Lock(&lock);
    gex_AM_RequestShort0(world, me, ACT, 0);
}

static void misuse_memory(void) {
    gex_AD_t ad;
    gex_AD_Create(&ad, world, GEX_DT_U64, GEX_OP_ADD, 0);
    gex_RMA_PutBlockingVal(world, next, theirs + SEGMENT_SIZE - 8, 0, 8, 0);
    if (is("past_the_end"))
        gex_RMA_PutBlockingVal(world, next, theirs + SEGMENT_SIZE - 7, 0, 8, 0);
    if (is("high_rank"))
        gex_RMA_GetBlockingVal(world, ranks, theirs, 8, 0);
    if (is("strided_outside"))
        gex_VIS_StridedPutBlocking(world, next, theirs, &(ptrdiff_t){-8}, mine, &(ptrdiff_t){8}, 8,
                                   &(size_t){2}, 1, 0);
    if (is("foreign_op"))
        gex_AD_OpNBI_U64(ad, NULL, next, theirs, GEX_OP_INC, 0, 0, 0);
    if (is("misaligned"))
        gex_AD_OpNBI_U64(ad, NULL, next, theirs + 4, GEX_OP_ADD, 1, 0, 0);
    if (is("bitwise_doubles"))
        gex_Coll_ReduceToAllNB(world, mine, mine, GEX_DT_DBL, 8, 1, GEX_OP_XOR, NULL, NULL, 0);
    if (is("wait_unnotified"))
        gasnet_barrier_wait(0, 0);
    gex_AD_Destroy(ad);
}

static int attach(size_t size) {
    gex_Segment_t segment;
    CHECK_OK(gex_Client_Init(&client, &endpoint, &world, "TEST", NULL, NULL, 0));
    if (size == 0) /* more than an even share */
        size = gex_TM_QueryRank(world) ? 1 : gasnet_getMaxLocalSegmentSize() / 2 * 3;
    CHECK_OK(gex_Segment_Attach(&segment, world, size));
    ((char *)gex_Segment_QueryAddr(segment))[size - 1] = 1;
    return 0;
}

int main(int argc, char **argv) {
    gex_AM_Entry_t handlers[] = {
        HANDLER(ACT, on_act, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0),
        HANDLER(NOTHING, on_nothing, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQREP, 0)};
    CHECK(argc > 1);
    scenario = argv[1];
    if (is("attach"))
        return attach(strtoull(argv[2], NULL, 0));
    if (is("unstarted"))
        gasnet_AMPoll();
    signal(SIGQUIT, on_quit);
    join(handlers, COUNT_OF(handlers));
    bool acts = me == ranks - 1;
    if (is("hello") || is("late")) {
        usleep(is("late") && acts ? 400000 : 0);
        return printf("%u of %u\n", me, ranks) < 0;
    }
    while (is("exit_among_busy") && !acts)
        pause();
    if (acts && (is("exit") || is("exit_among_busy")))
        gasnet_exit((int)strtol(argv[2], NULL, 0));
    if (acts && is("interrupt"))
        raise(SIGTERM);
    if (acts && is("return"))
        return 0;
    if (acts) {
        misuse_messages();
        misuse_memory();
    }
    barrier();
    return 0;
}
