/* What the collectives keep for a team, from its first call on. Private to src/coll. */
#pragma once

#include "coll/signature.h"

/* Every member comes to the same view of this. */
enum hw_spread {
    HW_SPREAD_ONE_NODE,
    HW_SPREAD_FLAT,  /* a rank on each node, or ranks of several jobs */
    HW_SPREAD_NODES, /* several nodes, and several ranks on some */
};

/* Nodes are numbered in the order of their leaders, which are their lowest ranks. */
struct hw_nodes {
    struct hw_team *own, *leaders; /* only a leader has the second */
    int count;
    bool keep_rank_order; /* each node's ranks are consecutive */
    int *node_of;
    int *position; /* of each rank, when they are sorted by node */
    int *starts;   /* the position of each node's leader, and then the team's size */
};

enum { HW_RECENT_CALLS = 16 };

struct hw_collectives {
    struct hw_slots *slots;
    bool is_pair; /* two ranks, with slots */
    uint32_t sequence;
    uint32_t acquire_at; /* the call that first tries to get slots, or 0 */
    /* Nonblocking calls in order; only the first advances. The flag can be read without the lock.
     */
    atomic_bool has_queue;
    struct hw_lock lock;
    struct hw_list queue;

    enum hw_spread spread;
    struct hw_nodes *nodes;
    uint32_t recent[HW_RECENT_CALLS]; /* `what` by sequence, to explain a mismatch */
};

struct hw_collectives *hw_collectives_create(struct hw_team *team);

HW_INLINE struct hw_collectives *hw_collectives_of(struct hw_team *team) {
    return HW_LIKELY(team->collectives) ? team->collectives : hw_collectives_create(team);
}

HW_INLINE bool hw_collectives_have_queue(const struct hw_collectives *state) {
    /* Acquire: another thread's poll may have ended the last call, and changed the state. */
    return atomic_load_explicit(&state->has_queue, memory_order_acquire);
}

/* Counts a call on the team. */
HW_INLINE struct hw_signature hw_collectives_sign(struct hw_collectives *state, uint32_t what,
                                                  size_t size) {
    uint32_t sequence = ++state->sequence;
    state->recent[sequence % HW_RECENT_CALLS] = what;
    return (struct hw_signature){sequence, what, size};
}

/* For a team with HW_SPREAD_NODES. */
const struct hw_nodes *hw_collectives_nodes(struct hw_team *team);
