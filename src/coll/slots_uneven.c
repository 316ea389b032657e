/* Calls on slots whose parts are long, or whose sizes only the two ends of each edge know. A poster
 * shares its room among the parts that it really sends. What does not fit goes one of two ways:
 *
 *   in rounds   where all ranks read all posts. Each post says how many rounds its poster needs,
 *               and they agree on the largest number
 *   in pipes    elsewhere, since ranks could not agree without waiting for each other
 *
 * `done` and `size` count rounds here. */
#include "coll/edges.h"

enum { MOST_GRID_EDGES = 32 };

struct layout {
    size_t size, rounds; /* of this round's post, and for all the parts */
    size_t room;         /* for each edge */
    size_t piped_above;
};

static bool uses_pipes(const struct hw_slots_call *call) {
    return call->call->kind == HW_COLL_GATHER || (call->call->neighbors && call->slots->size > 2);
}

HW_INLINE size_t piece_size(const struct hw_slots_call *call, struct hw_entry entry) {
    size_t sent = call->done * entry.room;
    return entry.size > sent ? hw_min(entry.size - sent, entry.room) : 0;
}

/* Places a part at `*end`, and moves that on. */
HW_INLINE struct hw_entry place(const struct hw_slots_call *call, const struct layout *layout,
                                size_t size, size_t *end) {
    struct hw_entry entry = {.size = size, .at = (uint32_t)*end, .room = (uint32_t)layout->room};
    if (HW_UNLIKELY(size > layout->piped_above)) {
        entry.is_pipe = true;
        entry.at = (uint32_t)hw_round_up(*end, _Alignof(struct hw_pipe));
        *end = entry.at + sizeof(struct hw_pipe);
    }
    *end += piece_size(call, entry);
    return entry;
}

HW_NOINLINE static struct layout share_room(const struct hw_slots_call *call, size_t table,
                                            size_t total, size_t sharers) {
    const struct hw_coll_call *asked = call->call;
    struct layout layout = {.size = table, .rounds = 1, .piped_above = SIZE_MAX};
    /* Longer posts save more than they lose in the caches where each wait is a switch, and where
     * they let a gather's leaves go early. */
    bool doubles =
        (call->slots->is_crowded && call->slots->size > 2) || asked->kind == HW_COLL_GATHER;
    size_t most = (size_t)HW_POST_MAX << doubles;
    layout.room = (most - table) / hw_max(sharers, 1) / HW_CACHE_LINE * HW_CACHE_LINE;
    /* Readers that have nothing to send get short pieces, so that they can start early. */
    size_t piece =
        asked->kind < HW_COLL_ALLTOALL && !call->slots->is_crowded ? HW_ONE_WAY_PIECE : most;
    if (uses_pipes(call)) {
        layout.room -= sizeof(struct hw_pipe) + _Alignof(struct hw_pipe);
        layout.piped_above = hw_min(layout.room, piece);
    } else if (total <= hw_min(most, sharers * piece) && !hw_overwrites_input(asked)) {
        layout.room = total;
    } else {
        layout.room = hw_min(layout.room, piece);
    }
    for (int edge = 0; edge < hw_edge_count(call, HW_LEAVING); edge++) {
        size_t size = hw_edge_part(call, HW_LEAVING, edge).size;
        if (!place(call, &layout, size, &layout.size).is_pipe)
            layout.rounds = hw_max(layout.rounds, (size + layout.room - 1) / layout.room);
    }
    return layout;
}

static struct layout lay_out(const struct hw_slots_call *call, int count) {
    size_t table = (size_t)count * sizeof(struct hw_entry);
    size_t total = table;
    size_t sharers = 0;
    for (int edge = 0; edge < count; edge++) {
        size_t size = hw_edge_part(call, HW_LEAVING, edge).size;
        total += size;
        /* In place, a piece must leave before its replacement comes, so all ranks cut alike. */
        sharers += size > 0 || hw_overwrites_input(call->call);
    }
    if (HW_LIKELY(total <= table + HW_SHORTEST_PIECE / 2))
        return (struct layout){.size = total, .rounds = 1, .room = total, .piped_above = total};
    return share_room(call, table, total, sharers);
}

static bool post_table(struct hw_slots_call *call, int count) {
    struct hw_slots *slots = call->slots;
    struct layout layout = lay_out(call, count);
    char *post = hw_slots_reserve(call, layout.size);
    if (!post)
        return false;
    size_t end = (size_t)count * sizeof(struct hw_entry);
    for (int edge = 0; edge < count; edge++) {
        struct hw_buffer part = hw_edge_part(call, HW_LEAVING, edge);
        struct hw_entry entry = place(call, &layout, part.size, &end);
        ((struct hw_entry *)post)[edge] = entry;
        if (entry.is_pipe) {
            atomic_init(&((struct hw_pipe *)(post + entry.at))->given, 0);
            atomic_init(&((struct hw_pipe *)(post + entry.at))->taken, 0);
            call->ungiven += entry.size;
        } else {
            hw_slots_pack(slots, post + entry.at, &part, call->done * entry.room,
                          piece_size(call, entry));
        }
    }
    hw_slots_publish(slots, post, HW_HAS_TABLE + layout.rounds);
    for (int edge = 0; edge < count; edge++)
        if (hw_edge_rank(call, edge) >= 0)
            hw_bell_ring(slots->bells[hw_edge_rank(call, edge)]);
    call->size = hw_max(call->size, layout.rounds);
    return true;
}

HW_INLINE void copy_own(struct hw_slots_call *call, struct hw_buffer to, struct hw_buffer from) {
    if (HW_LIKELY(to.size <= HW_ONE_WAY_PIECE) || to.size != from.size || to.layout ||
        from.layout || to.base == from.base || call->own_copy.size) {
        hw_copy_own_part(call->slots->team, call->call, call->signature.what, to, from);
        return;
    }
    call->own_copy = (struct hw_own_copy){to.base, from.base, to.size, to.size >= HW_UNCACHED_PART};
    call->spins = 0;
}

static void copy_own_parts(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    const struct hw_slots *slots = call->slots;
    if (asked->neighbors) {
        for (int edge = 0; edge < asked->neighbors->source_count; edge++)
            if (asked->neighbors->sources[edge] == slots->rank)
                copy_own(call, hw_part(&asked->receive, edge), hw_part(&asked->send, edge ^ 1));
    } else if (!asked->is_in_place && !hw_is_leaf(call)) {
        copy_own(call, hw_part(&asked->receive, asked->kind == HW_COLL_SCATTER ? 0 : slots->rank),
                 hw_part(&asked->send, asked->kind == HW_COLL_GATHER ? 0 : slots->rank));
    }
}

static bool post_parts(struct hw_slots_call *call) {
    int count = hw_edge_count(call, HW_LEAVING);
    if (count && !post_table(call, count))
        return false;
    while (call->ungiven && hw_pipes_fill(call))
        continue;
    /* Between posting and taking, the others have something to do. A root that scatters has no
     * such time until its last post. */
    if (call->done == (call->call->kind == HW_COLL_SCATTER ? call->size - 1 : 0))
        copy_own_parts(call);
    return true;
}

static bool await_posts(struct hw_slots_call *call, int count) {
    const struct hw_coll_call *asked = call->call;
    if (asked->kind == HW_COLL_SCATTER)
        return hw_slots_await(call, asked->root, asked->root + 1);
    if (!asked->neighbors)
        return !count || hw_slots_await(call, 0, call->slots->size);
    for (int edge = 0; edge < count; edge++) {
        int rank = hw_edge_rank(call, edge);
        call->awaited = 0;
        if (rank >= 0 && !hw_slots_await(call, rank, rank + 1))
            return false;
    }
    return true;
}

static bool work_pipes(struct hw_slots_call *call) {
    while (call->ungiven || call->untaken) {
        bool has_given = hw_pipes_fill(call);
        if (!hw_pipes_drain(call) && !has_given)
            return false;
    }
    call->done++;
    return true;
}

static bool take_parts(struct hw_slots_call *call) {
    static const struct hw_slots_algorithm piping = {.take = work_pipes};
    struct hw_slots *slots = call->slots;
    int count = hw_edge_count(call, HW_ARRIVING);
    if (!await_posts(call, count))
        return false;
    for (int edge = 0; edge < count; edge++) {
        int rank = hw_edge_rank(call, edge);
        if (rank < 0)
            continue;
        struct hw_post post = hw_slots_read(slots, rank);
        struct hw_entry entry = hw_edge_entry(call, edge, post);
        struct hw_buffer part = hw_edge_part(call, HW_ARRIVING, edge);
        if (HW_UNLIKELY(entry.size != part.size))
            hw_mismatch_of_size(slots->team, call->call, call->signature.what, rank, part.size,
                                entry.size);
        if (entry.is_pipe)
            call->untaken += entry.size;
        else
            hw_edge_unpack(slots, &part, call->done * entry.room, post.payload + entry.at,
                           piece_size(call, entry));
        if (post.size > HW_HAS_TABLE)
            call->size = hw_max(call->size, post.size - HW_HAS_TABLE);
    }
    if (call->ungiven || call->untaken)
        call->algorithm = &piping;
    return work_pipes(call);
}

bool hw_slots_choose_uneven(struct hw_slots_call *call) {
    static const struct hw_slots_algorithm by_edges = {post_parts, take_parts};
    const struct hw_neighbors *neighbors = call->call->neighbors;
    call->algorithm = &by_edges;
    call->shape = HW_EDGES_SHAPE;
    call->size = 0;
    /* Only on a grid does a rank know its place among each neighbour's targets. */
    if (neighbors)
        return neighbors->is_grid && neighbors->target_count <= MOST_GRID_EDGES;
    return call->call->kind == HW_COLL_GATHER || call->slots->largest_portion >= HW_SHORTEST_PIECE;
}
