/* Collectives: GASNet-EX's, and those of GASNet-1 that clients still use. */
#pragma once

#include "gasnetex.h"

GASNETT_BEGIN_EXTERNC

typedef void (*gex_Coll_ReduceFn_t)(const void *left, void *right_and_out, size_t count,
                                    const void *data);

gex_Event_t gex_Coll_BroadcastNB(gex_TM_t tm, gex_Rank_t root, void *to, const void *from,
                                 size_t size, gex_Flags_t flags);
gex_Event_t gex_Coll_ReduceToOneNB(gex_TM_t tm, gex_Rank_t root, void *to, const void *from,
                                   gex_DT_t type, size_t item_size, size_t count, gex_OP_t op,
                                   gex_Coll_ReduceFn_t function, const void *data,
                                   gex_Flags_t flags);
gex_Event_t gex_Coll_ReduceToAllNB(gex_TM_t tm, void *to, const void *from, gex_DT_t type,
                                   size_t item_size, size_t count, gex_OP_t op,
                                   gex_Coll_ReduceFn_t function, const void *data,
                                   gex_Flags_t flags);

/* GASNet-1. An image is a rank. */

typedef gex_TM_t gasnet_team_handle_t;
typedef gex_Rank_t gasnet_image_t;
typedef gex_Event_t gasnet_coll_handle_t;
#define GASNET_TEAM_ALL gasneti_world
#define GASNET_COLL_INVALID_HANDLE GEX_EVENT_INVALID

#define GASNET_COLL_IN_NOSYNC (1 << 0)
#define GASNET_COLL_IN_MYSYNC (1 << 1)
#define GASNET_COLL_IN_ALLSYNC (1 << 2)
#define GASNET_COLL_OUT_NOSYNC (1 << 3)
#define GASNET_COLL_OUT_MYSYNC (1 << 4)
#define GASNET_COLL_OUT_ALLSYNC (1 << 5)
#define GASNET_COLL_SINGLE (1 << 6)
#define GASNET_COLL_LOCAL (1 << 7)
#define GASNET_COLL_SRC_IN_SEGMENT (1 << 8)
#define GASNET_COLL_DST_IN_SEGMENT (1 << 9)

/* Nothing needs setting up, but `images` must be NULL: a rank has one. */
void gasnet_coll_init(const gasnet_image_t images[], gasnet_image_t own_image, void *functions,
                      size_t function_count, int flags);

gex_Event_t gasnet_coll_broadcast_nb(gex_TM_t tm, void *to, gasnet_image_t root, const void *from,
                                     size_t size, int flags);
gex_Event_t gasnet_coll_scatter_nb(gex_TM_t tm, void *to, gasnet_image_t root, const void *from,
                                   size_t size, int flags);
gex_Event_t gasnet_coll_gather_nb(gex_TM_t tm, gasnet_image_t root, void *to, const void *from,
                                  size_t size, int flags);
gex_Event_t gasnet_coll_gather_all_nb(gex_TM_t tm, void *to, const void *from, size_t size,
                                      int flags);
gex_Event_t gasnet_coll_exchange_nb(gex_TM_t tm, void *to, const void *from, size_t size,
                                    int flags);

#define gasnet_coll_broadcast(...) gex_Event_Wait(gasnet_coll_broadcast_nb(__VA_ARGS__))
#define gasnet_coll_scatter(...) gex_Event_Wait(gasnet_coll_scatter_nb(__VA_ARGS__))
#define gasnet_coll_gather(...) gex_Event_Wait(gasnet_coll_gather_nb(__VA_ARGS__))
#define gasnet_coll_gather_all(...) gex_Event_Wait(gasnet_coll_gather_all_nb(__VA_ARGS__))
#define gasnet_coll_exchange(...) gex_Event_Wait(gasnet_coll_exchange_nb(__VA_ARGS__))

#define gasnet_coll_wait_sync gex_Event_Wait
#define gasnet_coll_wait_sync_all(events, count) gex_Event_WaitAll(events, count, 0)
#define gasnet_coll_wait_sync_some(events, count) gex_Event_WaitSome(events, count, 0)
#define gasnet_coll_try_sync(event) (gasnet_AMPoll(), gex_Event_Test(event))
#define gasnet_coll_try_sync_all(events, count) \
    (gasnet_AMPoll(), gex_Event_TestAll(events, count, 0))
#define gasnet_coll_try_sync_some(events, count) \
    (gasnet_AMPoll(), gex_Event_TestSome(events, count, 0))

/* Hawser tunes nothing at run time, so these have nothing to write. */
#define gasnet_coll_dumpTuningState(file, tm) GASNETT_UNUSED_ARGS2(file, tm)
#define gasnet_coll_dumpProfile(file, tm) GASNETT_UNUSED_ARGS2(file, tm)

void gasnet_coll_barrier_notify(gex_TM_t tm, int id, int flags);
int gasnet_coll_barrier_wait(gex_TM_t tm, int id, int flags);
int gasnet_coll_barrier_try(gex_TM_t tm, int id, int flags);
int gasnet_coll_barrier(gex_TM_t tm, int id, int flags);

GASNETT_END_EXTERNC
