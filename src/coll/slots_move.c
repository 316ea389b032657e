/* The collectives on slots that only move data. A round carries one piece of every part, so short
 * data costs one cache line's transfer. Long data is copied twice, by two cores at once. Parts
 * for single ranks that need more than a round are left to slots_uneven.c. */
#include "coll/slots.h"

static bool is_root(const struct hw_slots_call *call) {
    return call->slots->rank == call->call->root;
}

/* How much of a stream of this size the present round carries. */
static size_t piece_size(const struct hw_slots_call *call, size_t size) {
    return size > call->done ? hw_min(size - call->done, call->piece) : 0;
}

bool hw_slots_post_flag(struct hw_slots_call *call) {
    if (!hw_slots_reserve(call, 0))
        return false;
    hw_slots_post(call, 0, HW_EVERY_RANK);
    return true;
}

static bool take_flags(struct hw_slots_call *call) {
    return hw_slots_await(call, 0, call->slots->size);
}

HW_INLINE bool post_piece(struct hw_slots_call *call, const struct hw_buffer *data, int reader) {
    size_t size = piece_size(call, data->size);
    char *payload = hw_slots_reserve(call, size);
    if (!payload)
        return false;
    hw_slots_pack(call->slots, payload, data, call->done, size);
    hw_slots_post(call, data->size, reader);
    return true;
}

/* Returns the size of the whole part, as its poster has it. */
HW_INLINE size_t take_piece(const struct hw_slots_call *call, int rank, size_t index,
                            const struct hw_buffer *to) {
    struct hw_post post = hw_slots_read(call->slots, rank);
    size_t posted = piece_size(call, post.size);
    size_t size = posted;
    if (HW_UNLIKELY(post.size != to->size)) {
        hw_mismatch_of_size(call->slots->team, call->call, call->signature.what, rank, to->size,
                            post.size);
        size = hw_min(size, piece_size(call, to->size));
    }
    hw_slots_unpack(call->slots, to, call->done, post.payload + index * posted, size);
    return post.size;
}

/* This is done after posting, while the others' pieces are on their way. */
HW_INLINE void copy_own_piece(const struct hw_slots_call *call, struct hw_buffer to,
                              struct hw_buffer from) {
    if (HW_UNLIKELY(to.size != from.size || to.layout || to.base == from.base)) {
        if (call->done == 0)
            hw_copy_own_part(call->slots->team, call->call, call->signature.what, to, from);
    } else if (call->done < to.size && !from.layout) {
        memcpy(to.base + call->done, from.base + call->done, piece_size(call, to.size));
    } else if (call->done < to.size) {
        hw_pack(to.base + call->done, &from, call->done, piece_size(call, to.size));
    }
}

static bool post_broadcast(struct hw_slots_call *call) {
    return !is_root(call) || post_piece(call, &call->call->receive.buffer, HW_EVERY_RANK);
}

/* Readers follow the root's size, so that all agree on the rounds even if their own is wrong. */
static bool take_broadcast(struct hw_slots_call *call) {
    int root = call->call->root;
    if (!is_root(call)) {
        if (!hw_slots_await(call, root, root + 1))
            return false;
        call->size = take_piece(call, root, 0, &call->call->receive.buffer);
    }
    call->done += call->piece;
    return true;
}

/* Gather and allgather. */
static bool post_contribution(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    int rank = call->slots->rank;
    int reader = asked->kind == HW_COLL_ALLGATHER ? HW_EVERY_RANK : asked->root;
    struct hw_buffer mine = hw_contribution(asked, rank);
    if (reader != rank && !post_piece(call, &mine, reader))
        return false;
    if ((reader == rank || reader == HW_EVERY_RANK) && !asked->is_in_place)
        copy_own_piece(call, hw_part(&asked->receive, rank), mine);
    return true;
}

/* Scatter and alltoall. */
static bool post_parts(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    const struct hw_coll_call *asked = call->call;
    bool scatters = asked->kind == HW_COLL_SCATTER;
    if (scatters && !is_root(call))
        return true;
    const struct hw_parts *parts = asked->is_in_place && !scatters ? &asked->receive : &asked->send;
    size_t size = piece_size(call, parts->buffer.size);
    char *payload = hw_slots_reserve(call, (size_t)(slots->size - 1) * size);
    if (!payload)
        return false;
    for (int rank = 0; rank < slots->size; rank++) {
        if (rank == slots->rank)
            continue;
        struct hw_buffer part = hw_part(parts, rank);
        hw_slots_pack(slots, payload + hw_index_in_post(slots->rank, rank) * size, &part,
                      call->done, size);
    }
    hw_slots_post(call, parts->buffer.size, HW_EVERY_RANK);
    if (!asked->is_in_place)
        copy_own_piece(call, hw_part(&asked->receive, scatters ? 0 : slots->rank),
                       hw_part(parts, slots->rank));
    return true;
}

/* Gather, allgather and alltoall. */
static bool take_from_all(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    const struct hw_coll_call *asked = call->call;
    if (asked->kind != HW_COLL_GATHER || is_root(call)) {
        if (!hw_slots_await(call, 0, slots->size))
            return false;
        for (int rank = 0; rank < slots->size; rank++) {
            if (rank == slots->rank)
                continue;
            struct hw_buffer part = hw_part(&asked->receive, rank);
            take_piece(call, rank,
                       asked->kind == HW_COLL_ALLTOALL ? hw_index_in_post(rank, slots->rank) : 0,
                       &part);
        }
    }
    call->done += call->piece;
    return true;
}

static bool take_from_root(struct hw_slots_call *call) {
    int root = call->call->root;
    if (!is_root(call)) {
        if (!hw_slots_await(call, root, root + 1))
            return false;
        take_piece(call, root, hw_index_in_post(root, call->slots->rank),
                   &call->call->receive.buffer);
    }
    call->done += call->piece;
    return true;
}

static const struct hw_slots_algorithm algorithms[] = {
    [HW_COLL_BARRIER] = {hw_slots_post_flag, take_flags},
    [HW_COLL_BROADCAST] = {post_broadcast, take_broadcast},
    [HW_COLL_GATHER] = {post_contribution, take_from_all},
    [HW_COLL_SCATTER] = {post_parts, take_from_root},
    [HW_COLL_ALLGATHER] = {post_contribution, take_from_all},
    [HW_COLL_ALLTOALL] = {post_parts, take_from_all},
};

static size_t largest_part(const struct hw_parts *parts, int count) {
    size_t largest = 0;
    for (int i = 0; i < count; i++)
        largest = hw_max(largest, hw_part(parts, i).size);
    return largest;
}

bool hw_slots_choose_move(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    const struct hw_slots *slots = call->slots;
    call->shape = 0;
    /* In an allgather, every rank knows the size of every part. */
    if (asked->neighbors || (asked->is_uneven && asked->kind != HW_COLL_ALLGATHER))
        return hw_slots_choose_uneven(call);
    call->algorithm = &algorithms[asked->kind];
    call->piece =
        asked->kind < HW_COLL_ALLGATHER && !slots->is_crowded ? HW_ONE_WAY_PIECE : HW_POST_MAX;
    if (asked->kind <= HW_COLL_BROADCAST)
        return true;
    if (asked->is_uneven)
        call->size = largest_part(&asked->receive, slots->size);
    if (call->algorithm->post == post_parts)
        call->piece = hw_min(call->piece, slots->largest_portion);
    if (HW_LIKELY(call->size <= call->piece))
        return true;
    if (asked->kind != HW_COLL_ALLGATHER)
        return hw_slots_choose_uneven(call);
    /* Ranks that disagree on such a size would disagree on the rounds. */
    call->shape = call->size;
    return true;
}
