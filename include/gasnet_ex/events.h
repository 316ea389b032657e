/* Polling and waiting: for a condition, for events, and for a thread's implicit operations. */
#pragma once

#include "job.h"

GASNETT_BEGIN_EXTERNC

int gasnet_AMPoll(void);

/* Every mode spins while that pays, and then sleeps. */
#define GASNET_WAIT_SPIN 0
#define GASNET_WAIT_BLOCK 1
#define GASNET_WAIT_SPINBLOCK 2
int gasnet_set_waitmode(int mode);

struct gasneti_waiter {
    uint64_t state[8];
};
void gasneti_wait_step(struct gasneti_waiter *waiter);

#define GASNET_BLOCKUNTIL(condition)                   \
    do {                                               \
        struct gasneti_waiter gasneti_waiter_ = {{0}}; \
        while (!(condition))                           \
            gasneti_wait_step(&gasneti_waiter_);       \
        gasnett_local_rmb();                           \
    } while (0)

typedef uint32_t gex_EC_t;
#define GEX_EC_PUT (1U << 0)
#define GEX_EC_GET (1U << 1)
#define GEX_EC_RMW (1U << 2)
#define GEX_EC_LC (1U << 3)
#define GEX_EC_AM (1U << 4)
#define GEX_EC_ALL ((1U << 5) - 1)

int gasneti_event_test(gex_Event_t event);
void gasneti_event_wait(gex_Event_t event);

GASNETT_INLINE(gex_Event_Test) int gex_Event_Test(gex_Event_t event) {
    return event ? gasneti_event_test(event) : GASNET_OK;
}

GASNETT_INLINE(gex_Event_Wait) void gex_Event_Wait(gex_Event_t event) {
    if (event)
        gasneti_event_wait(event);
}

int gex_Event_TestSome(gex_Event_t *events, size_t count, gex_Flags_t flags);
int gex_Event_TestAll(gex_Event_t *events, size_t count, gex_Flags_t flags);
void gex_Event_WaitSome(gex_Event_t *events, size_t count, gex_Flags_t flags);
void gex_Event_WaitAll(gex_Event_t *events, size_t count, gex_Flags_t flags);
gex_Event_t gex_Event_QueryLeaf(gex_Event_t root, gex_EC_t category);

int gex_NBI_Test(gex_EC_t categories, gex_Flags_t flags);
void gex_NBI_Wait(gex_EC_t categories, gex_Flags_t flags);
void gex_NBI_BeginAccessRegion(gex_Flags_t flags);
gex_Event_t gex_NBI_EndAccessRegion(gex_Flags_t flags);

/* How the caller of an operation learns that it is complete. */
enum gasneti_sync { GASNETI_BLOCKING, GASNETI_NB, GASNETI_NBI };

/* For an operation that has finished with its source. */
GASNETT_INLINE(gasneti_complete_locally) void gasneti_complete_locally(gex_Event_t *local) {
    if ((uintptr_t)local > (uintptr_t)GEX_EVENT_GROUP)
        *local = GEX_EVENT_INVALID;
}

GASNETT_END_EXTERNC
