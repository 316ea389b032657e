/* A gather, scatter, alltoall or exchange on a grid, seen as edges that each carry a part from one
 * rank to another. Private to src/coll. */
#pragma once

#include "coll/slots.h"

/* Where a part is in a post. A post starts with a table of these, one for each edge that leaves. */
struct hw_entry {
    uint64_t size; /* of the whole part */
    uint32_t at;
    uint32_t room : 31, is_pipe : 1; /* what each round carries, or what the pipe holds */
};

enum {
    HW_EDGES_SHAPE = 1, /* no size that takes several rounds */
    /* A post with a table states this plus its rounds. One from pair.h states the size of its only
     * part, which is less. */
    HW_HAS_TABLE = HW_POST_MAX,
};

enum hw_way { HW_LEAVING, HW_ARRIVING };

HW_INLINE bool hw_overwrites_input(const struct hw_coll_call *asked) {
    return asked->is_in_place && asked->kind == HW_COLL_ALLTOALL;
}

HW_INLINE int hw_edge_count(const struct hw_slots_call *call, enum hw_way way) {
    const struct hw_coll_call *asked = call->call;
    if (asked->neighbors)
        return asked->neighbors->target_count;
    if (asked->kind == HW_COLL_ALLTOALL)
        return call->slots->size - 1;
    enum hw_way at_root = asked->kind == HW_COLL_SCATTER ? HW_LEAVING : HW_ARRIVING;
    if (call->slots->rank == asked->root)
        return way == at_root ? call->slots->size - 1 : 0;
    return way != at_root;
}

HW_INLINE bool hw_is_leaf(const struct hw_slots_call *call) {
    return call->call->kind < HW_COLL_ALLTOALL && call->slots->rank != call->call->root;
}

/* The rank at the other end. Negative for an edge of a grid that reaches no other rank. */
HW_INLINE int hw_edge_rank(const struct hw_slots_call *call, int edge) {
    const struct hw_coll_call *asked = call->call;
    int own = call->slots->rank;
    if (asked->neighbors)
        return asked->neighbors->targets[edge] == own ? -1 : asked->neighbors->targets[edge];
    return hw_is_leaf(call) ? asked->root : edge + (edge >= own);
}

HW_INLINE struct hw_buffer hw_edge_part(const struct hw_slots_call *call, enum hw_way way,
                                        int edge) {
    const struct hw_coll_call *asked = call->call;
    int rank = hw_edge_rank(call, edge);
    if (rank < 0)
        return hw_bytes(NULL, 0);
    bool is_output = way == HW_ARRIVING || hw_overwrites_input(asked);
    return hw_part(is_output ? &asked->receive : &asked->send,
                   asked->neighbors || hw_is_leaf(call) ? edge : rank);
}

/* That of an arriving edge, in the post of the rank that it comes from. */
HW_INLINE struct hw_entry hw_edge_entry(const struct hw_slots_call *call, int edge,
                                        struct hw_post post) {
    if (post.size < HW_HAS_TABLE)
        return (struct hw_entry){.size = post.size, .room = (uint32_t)post.size};
    const struct hw_entry *table = (const struct hw_entry *)post.payload;
    if (call->call->neighbors)
        return table[edge ^ 1];
    if (call->call->kind == HW_COLL_GATHER)
        return table[0];
    return table[hw_index_in_post(hw_edge_rank(call, edge), call->slots->rank)];
}

/* Copies into a part, and drops what does not fit. */
HW_INLINE void hw_edge_unpack(struct hw_slots *slots, const struct hw_buffer *part, size_t offset,
                              const char *from, size_t size) {
    if (offset < part->size)
        hw_slots_unpack(slots, part, offset, from, hw_min(size, part->size - offset));
}

/* A pipe lies in a post, and carries a part of any size within one round. Each end's release pairs
 * with the other's acquire. */
struct hw_pipe {
    HW_OWN_LINE _Atomic size_t given;
    HW_OWN_LINE _Atomic size_t taken;
    HW_OWN_LINE char bytes[];
};

/* These move a piece through each of the call's pipes that is ready, and say if any was. */
bool hw_pipes_fill(struct hw_slots_call *call);
bool hw_pipes_drain(struct hw_slots_call *call);
