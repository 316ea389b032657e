/* What the files of the GASNet face share.
 *
 *   team       a core team; or a pair, which borrows the world's to name other endpoints
 *   endpoint   handlers, and perhaps a segment
 *   segment    a region
 *   target     another rank's segment, found by endpoint index and job rank. gasnetex.h sees those
 *              of the first endpoints as windows, and copies through them in line
 *
 * Everything runs on one lane, so a rank runs one handler at a time. */
#pragma once

#include "base/fatal.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "core/region/access.h"

#include <gasnetex.h>

struct gasneti_client {
    char *name;
    gex_Flags_t flags;
    void *data;
};

struct gasneti_segment {
    struct hw_region region;
    bool owns_memory;
    void *data;
};

/* See barrier.c. */
struct named_barrier {
    bool is_under_way;
    uint64_t vote[2], tally[2];
    struct hw_reduction reduction;
    struct hw_completion done;
    struct hw_coll coll;
    struct hw_team *team;
    struct hw_task joining;
};

struct gasneti_team {
    struct gasneti_directory directory;
    struct hw_team *core;
    gex_EP_t endpoint;
    gex_EP_Index_t remote_index;
    bool is_pair;
    gex_Flags_t flags;
    gex_Memvec_t scratch; /* only kept to be given back */
    struct named_barrier *barrier;
    void *data;
};

enum { HANDLER_INDEXES = UINT8_MAX + 1 };

struct gasneti_endpoint {
    gex_EP_Index_t index;
    gex_Flags_t flags;
    gex_Segment_t segment;
    void *data;
    gex_AM_Entry_t handlers[HANDLER_INDEXES];
    struct gasneti_team pairs[GASNET_MAXEPS];
};

extern struct face {
    bool is_unchecked; /* started, by a client without GASNET_DEBUG */
    bool is_checked, is_threaded;
    atomic_bool is_exiting;
    struct hw_lane *lane;
    size_t detours;                    /* reasons to keep packets: see hold.c and backlog.c */
    struct hw_completion own_requests; /* to this rank, whose handlers have yet to run */
    struct gasneti_window *windows;
    gex_EP_t endpoints[GASNET_MAXEPS];
    struct hw_target *targets[GASNET_MAXEPS];
    struct gasneti_client client;
    struct hw_lock lock; /* over changes to the endpoints and the targets */
} face;

extern _Thread_local struct thread {
    bool is_in_handler;
    unsigned locks_held, drafts_open, requests, short_collectives;
    unsigned polls; /* GASNet's own, as against the other faces', that it is in */
    struct operation *implicit, *access_region, *spare;
    struct gasneti_draft *drafts;
} thread;

/* Has the calling thread's memory freed when it ends. */
void thread_watch(void);
bool thread_is_watched(void);

/* The core's ways to make progress, marked as GASNet's so that handlers run at once. */

HW_INLINE bool own_poll(void) {
    thread.polls++;
    bool advanced = hw_lane_poll(face.lane, NULL);
    thread.polls--;
    return advanced;
}

HW_INLINE void own_wait_step(struct hw_waiter *waiter) {
    thread.polls++;
    hw_wait_step(waiter);
    thread.polls--;
}

HW_INLINE void own_wait(const struct hw_completion *completion) {
    if (hw_completion_is_done(completion))
        return;
    thread.polls++;
    hw_wait_pending(face.lane, completion);
    thread.polls--;
}

HW_INLINE void own_collective(struct hw_team *team, const struct hw_coll_call *call) {
    thread.polls++;
    hw_coll_run(team, call);
    thread.polls--;
}

/* For a mistake that the call has no way to return. */
_Noreturn HW_COLD void misuse(const char *call, const char *format, ...) HW_PRINTF(2);
/* Returns the error, having said why unless the client asked for quiet. */
HW_COLD int refuse(int error, const char *call, const char *format, ...) HW_PRINTF(3);

HW_COLD void check_may_communicate(const char *call);

HW_INLINE void require_start(const char *call) {
    if (HW_UNLIKELY(!gasneti_world))
        misuse(call, "called before gex_Client_Init or gasnet_init");
}

/* Opens each call that may communicate. */
HW_INLINE void enter(const char *call) {
    if (HW_UNLIKELY(!face.is_unchecked))
        check_may_communicate(call);
}

/* The job rank of a team's member. */
HW_INLINE int peer_of(gex_TM_t tm, gex_Rank_t rank, const char *call) {
    if (HW_UNLIKELY(!tm))
        misuse(call, "the team is GEX_TM_INVALID");
    if (HW_UNLIKELY(rank >= (gex_Rank_t)tm->core->size))
        misuse(call, "rank %u is not in the team, which has %d", rank, tm->core->size);
    return hw_team_peer(tm->core, (int)rank);
}

HW_INLINE struct hw_team *core_of(gex_TM_t tm, const char *call) {
    if (HW_UNLIKELY(!tm || tm->is_pair))
        misuse(call, "the team is %s", tm ? "a pair from gex_TM_Pair" : "GEX_TM_INVALID");
    return tm->core;
}

/* team.c */
gex_TM_t team_wrap(struct hw_team *core, gex_Flags_t flags);
void team_make_pairs(gex_EP_t endpoint, struct hw_team *world);

/* endpoint.c */
gex_EP_t endpoint_create(struct hw_team *world, gex_Flags_t flags);
/* The segment of a rank's endpoint, which must hold the range. It is mapped if it can be. */
struct hw_target *target_holding(int peer, gex_EP_Index_t index, const void *address, size_t size,
                                 const char *call);
void endpoints_unbind(gex_Segment_t segment);
/* The address at an offset into the endpoint's segment, which must hold the range. */
void *address_at(int peer, gex_EP_Index_t index, uintptr_t offset, size_t size, const char *call);

/* These take what a client passed for an address, which its flags may call an offset. */

HW_INLINE void *own_address(gex_EP_Index_t index, const void *given, size_t size, gex_Flags_t flags,
                            const char *call) {
    if (HW_UNLIKELY(flags & GEX_FLAG_SELF_SEG_OFFSET))
        return address_at(hw_job.rank, index, (uintptr_t)given, size, call);
    return (void *)given;
}

HW_INLINE void *peer_address(int peer, gex_EP_Index_t index, const void *given, gex_Flags_t flags,
                             const char *call) {
    if (HW_UNLIKELY(flags & GEX_FLAG_PEER_SEG_OFFSET))
        return address_at(peer, index, (uintptr_t)given, 0, call);
    return (void *)given;
}

HW_INLINE size_t offset_in(const struct hw_target *target, const void *address) {
    return (uintptr_t)address - target->card.address;
}

/* places.c: collective over the job. */
void places_start(struct hw_team *world);
bool is_on_this_host(int peer);

/* segment.c: collective over the job. */
void segments_start(struct hw_team *world);

/* exit.c */
void exit_start(void);

/* observed.c */
void observe_calls(void);

/* types.c */
enum hw_type type_of(gex_DT_t type, const char *call);
