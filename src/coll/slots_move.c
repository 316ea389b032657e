/* The collectives on slots that only move data. All but the broadcast take one round, and leave
 * longer data to messages. Each costs one cache line's transfer before the first byte. */
#include "coll/slots.h"

/* A broadcast's pieces are short enough that its readers start early. */
enum { BROADCAST_PIECE = 16 * HW_KIB };

static void check_size(const struct hw_slots_call *call, int rank, size_t expected, size_t sent) {
    if (HW_UNLIKELY(sent != expected))
        hw_mismatch_of_size(call->slots->team, call->call, call->signature.what, rank, expected,
                            sent);
}

static bool is_root(const struct hw_slots_call *call) {
    return call->slots->rank == call->call->root;
}

static bool post_flag(struct hw_slots_call *call) {
    char *payload = hw_slots_reserve(call, 0);
    if (payload)
        hw_slots_post(call, 0, HW_EVERY_RANK);
    return payload;
}

static bool take_flags(struct hw_slots_call *call) {
    return hw_slots_await(call, 0, call->slots->size);
}

static bool post_piece(struct hw_slots_call *call) {
    if (!is_root(call))
        return true;
    size_t size = hw_min(call->size - call->done, call->piece);
    char *payload = hw_slots_reserve(call, size);
    if (!payload)
        return false;
    hw_slots_pack(payload, &call->call->receive.buffer, call->done, size);
    hw_slots_post(call, call->size, HW_EVERY_RANK);
    return true;
}

/* Readers follow the root's size, so that all agree on the rounds even if their own is wrong. */
static bool take_piece(struct hw_slots_call *call) {
    const struct hw_buffer *data = &call->call->receive.buffer;
    int root = call->call->root;
    if (!is_root(call)) {
        if (!hw_slots_await(call, root, root + 1))
            return false;
        call->size = hw_slots_read(call->slots, root).size;
        check_size(call, root, data->size, call->size);
        size_t end = hw_min(hw_min(call->size, data->size), call->done + call->piece);
        if (end > call->done)
            hw_slots_unpack(data, call->done, hw_slots_read(call->slots, root).payload,
                            end - call->done);
    }
    call->done += call->piece;
    return true;
}

static void copy_own(const struct hw_slots_call *call, struct hw_buffer to, struct hw_buffer from) {
    if (to.size == from.size && !to.layout && to.base != from.base)
        hw_slots_pack(to.base, &from, 0, to.size);
    else
        hw_copy_own_part(call->slots->team, call->call, call->signature.what, to, from);
}

/* A post with a part for each reader has none for its poster. */
static int index_in_post(int poster, int reader) {
    return reader - (reader > poster);
}

/* The posted size is that of one part. */
static void take_part(const struct hw_slots_call *call, int rank, int index, struct hw_buffer to) {
    size_t size = hw_slots_read(call->slots, rank).size;
    check_size(call, rank, to.size, size);
    hw_slots_unpack(&to, 0, hw_slots_read(call->slots, rank).payload + (size_t)index * size,
                    hw_min(size, to.size));
}

/* Gather and allgather. The own part is copied while the others' are on their way. */
static bool post_contribution(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    int rank = call->slots->rank;
    bool is_for_all = asked->kind == HW_COLL_ALLGATHER;
    struct hw_buffer mine = hw_contribution(asked, rank);
    if (is_for_all || !is_root(call)) {
        size_t size = hw_min(mine.size, HW_POST_MAX); /* more only if the rank contradicts itself */
        char *payload = hw_slots_reserve(call, size);
        if (!payload)
            return false;
        hw_slots_pack(payload, &mine, 0, size);
        hw_slots_post(call, size, is_for_all ? HW_EVERY_RANK : asked->root);
    }
    if (is_for_all || is_root(call))
        copy_own(call, hw_part(&asked->receive, rank), mine);
    return true;
}

/* Gather, allgather and alltoall. */
static bool take_from_all(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    const struct hw_coll_call *asked = call->call;
    if (asked->kind == HW_COLL_GATHER && !is_root(call))
        return true;
    if (!hw_slots_await(call, 0, slots->size))
        return false;
    bool has_parts = asked->kind == HW_COLL_ALLTOALL;
    for (int rank = 0; rank < slots->size; rank++)
        if (rank != slots->rank)
            take_part(call, rank, has_parts ? index_in_post(rank, slots->rank) : 0,
                      hw_part(&asked->receive, rank));
    return true;
}

static const struct hw_parts *outgoing_parts(const struct hw_coll_call *call) {
    return call->is_in_place && call->kind == HW_COLL_ALLTOALL ? &call->receive : &call->send;
}

/* Scatter and alltoall. */
static bool post_parts(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    const struct hw_coll_call *asked = call->call;
    if (asked->kind == HW_COLL_SCATTER && !is_root(call))
        return true;
    const struct hw_parts *parts = outgoing_parts(asked);
    size_t size = parts->buffer.size;
    char *payload = hw_slots_reserve(call, (size_t)(slots->size - 1) * size);
    if (!payload)
        return false;
    for (int rank = 0; rank < slots->size; rank++) {
        struct hw_buffer part = hw_part(parts, rank);
        if (rank != slots->rank)
            hw_slots_pack(payload + (size_t)index_in_post(slots->rank, rank) * size, &part, 0,
                          size);
    }
    hw_slots_post(call, size, HW_EVERY_RANK);
    if (!asked->is_in_place)
        copy_own(call, hw_part(&asked->receive, asked->kind == HW_COLL_SCATTER ? 0 : slots->rank),
                 hw_part(parts, slots->rank));
    return true;
}

static bool take_from_root(struct hw_slots_call *call) {
    int root = call->call->root;
    if (is_root(call))
        return true;
    if (!hw_slots_await(call, root, root + 1))
        return false;
    take_part(call, root, index_in_post(root, call->slots->rank), call->call->receive.buffer);
    return true;
}

static size_t largest_part(const struct hw_parts *parts, int count) {
    size_t largest = 0;
    for (int i = 0; i < count; i++)
        largest = hw_max(largest, hw_part(parts, i).size);
    return largest;
}

bool hw_slots_choose_move(struct hw_slots_call *call) {
    static const struct hw_slots_algorithm algorithms[] = {
        [HW_COLL_BARRIER] = {post_flag, take_flags},
        [HW_COLL_BROADCAST] = {post_piece, take_piece},
        [HW_COLL_GATHER] = {post_contribution, take_from_all},
        [HW_COLL_SCATTER] = {post_parts, take_from_root},
        [HW_COLL_ALLGATHER] = {post_contribution, take_from_all},
        [HW_COLL_ALLTOALL] = {post_parts, take_from_all},
    };
    const struct hw_coll_call *asked = call->call;
    int ranks = call->slots->size;
    if (asked->kind == HW_COLL_NEIGHBORS)
        return false;
    call->algorithm = &algorithms[asked->kind];
    if (asked->kind == HW_COLL_BROADCAST) {
        call->piece = BROADCAST_PIECE;
        return true;
    }
    size_t posted = call->size;
    call->size = 0;
    /* Only in an allgather does every rank know all the sizes, and so choose alike. */
    if (asked->is_uneven)
        return asked->kind == HW_COLL_ALLGATHER &&
               largest_part(&asked->receive, ranks) <= HW_POST_MAX;
    if (asked->kind == HW_COLL_ALLTOALL)
        posted = outgoing_parts(asked)->buffer.size;
    if (call->algorithm->post == post_parts)
        posted *= (size_t)ranks - 1;
    return posted <= HW_POST_MAX;
}
