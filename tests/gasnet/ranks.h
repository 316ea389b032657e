/* Starts a test's job, and says who is who. */
#pragma once

#ifndef GASNET_PAR
#define GASNET_SEQ
#endif

#include "support/check.h"
#include "support/random.h"

#include <gasnetex.h>

enum { SEGMENT_SIZE = 4 << 20, MAX_RANKS = 8 };

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CHECK_OK(call) CHECK_EQUAL(call, GASNET_OK)
#define HANDLER(index, function, flags, count) \
    { index, (gex_AM_Fn_t)(function), flags, count, NULL, #function }

static gex_Client_t client;
static gex_EP_t endpoint;
static gex_TM_t world;
static gex_Rank_t me, ranks, next, previous;
static char *mine, *theirs; /* the segments of this rank and of the next */

static inline void barrier(void) {
    gex_Event_Wait(gex_Coll_BarrierNB(world, 0));
}

static inline char *segment_of(gex_TM_t tm, gex_Rank_t rank) {
    void *address;
    CHECK_OK(gex_Segment_QueryBound(tm, rank, &address, NULL, NULL));
    return (char *)address;
}

static inline void join(gex_AM_Entry_t *handlers, size_t count) {
    gex_Segment_t segment;
    CHECK_OK(gex_Client_Init(&client, &endpoint, &world, "TEST", NULL, NULL, 0));
    CHECK_OK(gex_EP_RegisterHandlers(endpoint, handlers, count));
    me = gex_TM_QueryRank(world);
    ranks = gex_TM_QuerySize(world);
    CHECK(ranks > 0 && ranks <= MAX_RANKS);
    next = (me + 1) % ranks;
    previous = (me + ranks - 1) % ranks;
    CHECK_OK(gex_Segment_Attach(&segment, world, SEGMENT_SIZE));
    mine = (char *)gex_Segment_QueryAddr(segment);
    theirs = segment_of(world, next);
}
