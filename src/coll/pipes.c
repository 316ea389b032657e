#include "coll/edges.h"

/* How much can move at this point of the part, if nothing stands in the way. */
static size_t piece_at(struct hw_entry entry, size_t offset) {
    return hw_min(hw_min(entry.size - offset, entry.room - offset % entry.room), HW_ONE_WAY_PIECE);
}

static bool fill(struct hw_slots_call *call, int edge) {
    struct hw_entry entry = ((struct hw_entry *)call->posted)[edge];
    if (!entry.is_pipe)
        return false;
    struct hw_pipe *pipe = (struct hw_pipe *)(call->posted + entry.at);
    size_t given = atomic_load_explicit(&pipe->given, memory_order_relaxed);
    size_t size = piece_at(entry, given);
    if (size == 0)
        return false;
    int reader = call->awaited = hw_edge_rank(call, edge);
    if (given >= entry.room &&
        given + size - atomic_load_explicit(&pipe->taken, memory_order_acquire) > entry.room)
        return false;
    struct hw_buffer part = hw_edge_part(call, HW_LEAVING, edge);
    hw_copier_give(&call->slots->copier, pipe->bytes + given % entry.room, &part, given, size);
    atomic_store_explicit(&pipe->given, given + size, memory_order_release);
    hw_bell_ring(call->slots->bells[reader]);
    call->ungiven -= size;
    return true;
}

static bool drain(struct hw_slots_call *call, int edge) {
    int writer = hw_edge_rank(call, edge);
    struct hw_post post = hw_slots_read(call->slots, writer);
    struct hw_entry entry = hw_edge_entry(call, edge, post);
    if (!entry.is_pipe)
        return false;
    struct hw_pipe *pipe = (struct hw_pipe *)(post.payload + entry.at);
    size_t taken = atomic_load_explicit(&pipe->taken, memory_order_relaxed);
    size_t size = piece_at(entry, taken);
    if (size == 0)
        return false;
    call->awaited = writer;
    if (taken == atomic_load_explicit(&pipe->given, memory_order_acquire))
        return false;
    struct hw_buffer part = hw_edge_part(call, HW_ARRIVING, edge);
    hw_edge_unpack(call->slots, &part, taken, pipe->bytes + taken % entry.room, size);
    atomic_store_explicit(&pipe->taken, taken + size, memory_order_release);
    hw_bell_ring(call->slots->bells[writer]);
    call->untaken -= size;
    return true;
}

/* After its last piece a post is left alone: if it is on a tray, that may have changed hands. */
bool hw_pipes_fill(struct hw_slots_call *call) {
    bool has_moved = false;
    for (int edge = 0; call->ungiven && edge < hw_edge_count(call, HW_LEAVING); edge++)
        has_moved |= fill(call, edge);
    return has_moved;
}

bool hw_pipes_drain(struct hw_slots_call *call) {
    bool has_moved = false;
    for (int edge = 0; call->untaken && edge < hw_edge_count(call, HW_ARRIVING); edge++)
        has_moved |= hw_edge_rank(call, edge) >= 0 && drain(call, edge);
    return has_moved;
}
