#include "coll/pair.h"

#include "coll/edges.h"
#include "core/attend.h"
#include "data/vector.h"

#include <limits.h>

/* A post that is slow to come may be from a distant core. It then pays to ask for many lines at
 * once, where between near cores that only delays the copy. */
enum { FAR_LOOKS = 5, FETCHED_AT_ONCE = 8 * HW_KIB };

/* Between two ranks, every kind comes down to this. */
struct deal {
    size_t size; /* of what is given */
    size_t kept_size, taken_size;
    bool is_uneven;
    bool is_plain; /* no part has a layout, and `own` fits `kept` */
    bool gives, keeps, takes;
    const struct hw_reduction *reduction;
    const char *given, *own;
    char *kept, *taken; /* where `own` goes, and where the other's part does */
};

HW_INLINE char *part_at(const struct hw_parts *parts, int index) {
    return (char *)((uintptr_t)parts->buffer.base + (uintptr_t)(index ? parts->stride : 0));
}

HW_INLINE struct deal deal_of_move(const struct hw_coll_call *call, enum hw_coll_kind kind,
                                   int rank) {
    const struct hw_parts *send = &call->send, *receive = &call->receive;
    bool is_root = rank == call->root;
    struct deal deal = {.size = receive->buffer.size, .gives = true, .takes = true};
    switch (kind) {
    case HW_COLL_BROADCAST:
        deal.gives = is_root;
        deal.takes = !is_root;
        deal.given = deal.taken = receive->buffer.base;
        return deal;
    case HW_COLL_SCATTER:
        deal.size = is_root ? send->buffer.size : receive->buffer.size;
        deal.gives = is_root;
        deal.keeps = is_root && !call->is_in_place;
        deal.takes = !is_root;
        deal.given = part_at(send, !rank);
        deal.own = part_at(send, rank);
        deal.kept = deal.taken = receive->buffer.base;
        return deal;
    case HW_COLL_GATHER:
        deal.size = is_root ? receive->buffer.size : send->buffer.size;
        deal.gives = !is_root;
        deal.takes = is_root;
        deal.given = deal.own = send->buffer.base;
        break;
    case HW_COLL_ALLGATHER:
        deal.given = deal.own = call->is_in_place ? part_at(receive, rank) : send->buffer.base;
        break;
    default:
        deal.given = part_at(call->is_in_place ? receive : send, !rank);
        deal.own = part_at(send, rank);
    }
    deal.keeps = deal.takes && !call->is_in_place;
    deal.kept = part_at(receive, rank);
    deal.taken = part_at(receive, !rank);
    return deal;
}

HW_INLINE struct deal deal_of_reduction(const struct hw_coll_call *call, enum hw_coll_kind kind,
                                        int rank) {
    int reader = kind == HW_COLL_REDUCE ? call->root : 1;
    return (struct deal){.size = call->send.buffer.size,
                         .gives = kind == HW_COLL_ALLREDUCE || rank != reader,
                         .keeps = kind == HW_COLL_SCAN && rank == 0,
                         .takes = kind == HW_COLL_ALLREDUCE || rank == reader,
                         .reduction = call->reduction,
                         .given = call->send.buffer.base,
                         .own = call->send.buffer.base,
                         .kept = call->receive.buffer.base,
                         .taken = call->receive.buffer.base};
}

/* Gives a deal one size for all its parts. */
HW_INLINE struct deal evened(struct deal deal, const struct hw_coll_call *call, size_t size) {
    deal.size = deal.kept_size = deal.taken_size = size;
    deal.is_plain = !call->send.buffer.layout && !call->receive.buffer.layout &&
                    (!deal.keeps || call->send.buffer.size == call->receive.buffer.size);
    return deal;
}

HW_INLINE struct deal deal_of_uneven(const struct hw_coll_call *call, enum hw_coll_kind kind,
                                     int rank) {
    const struct hw_parts *send = &call->send, *receive = &call->receive;
    bool is_mutual = kind >= HW_COLL_ALLGATHER;
    bool is_root = rank == call->root;
    bool gives = is_mutual || is_root == (kind == HW_COLL_SCATTER);
    bool takes = is_mutual || !gives;
    bool keeps = (is_mutual || is_root) && !call->is_in_place;
    struct hw_buffer given = {0}, own = {0}, kept = {0}, taken = {0};
    if (gives && kind == HW_COLL_ALLGATHER)
        given = hw_contribution(call, rank);
    else if (gives)
        given = hw_part(hw_overwrites_input(call) ? receive : send, !rank);
    if (keeps) {
        own = hw_part(send, rank);
        kept = hw_part(receive, rank);
    }
    if (takes)
        taken = hw_part(receive, !rank);
    return (struct deal){.size = given.size,
                         .kept_size = kept.size,
                         .taken_size = taken.size,
                         .is_uneven = true,
                         .is_plain = !given.layout && !own.layout && !kept.layout &&
                                     !taken.layout && own.size == kept.size,
                         .gives = gives,
                         .keeps = keeps,
                         .takes = takes,
                         .given = given.base,
                         .own = own.base,
                         .kept = kept.base,
                         .taken = taken.base};
}

HW_INLINE bool has_room(const struct hw_slots *slots, size_t size) {
    return hw_slots_lead(slots) < HW_SLOTS && (size <= HW_SLOT_PAYLOAD || slots->held_trays);
}

/* The algorithms on slots take any such call, and need one round for it. */
HW_INLINE bool suits(const struct hw_slots *slots, const struct hw_coll_call *call,
                     const struct deal *deal) {
    return !call->bridge && deal->is_plain &&
           hw_max(deal->size, deal->taken_size) <= HW_ONE_WAY_PIECE &&
           (!deal->reduction || deal->reduction->item_size <= HW_SLOT_PAYLOAD) &&
           (!deal->gives || has_room(slots, deal->size));
}

HW_INLINE void copy(char *to, const char *from, size_t size) {
    /* The C library's string instruction takes this long to make up for its start. */
    enum { STRING_COPY = 2 * HW_KIB, LONG_STRING_COPY = 8 * HW_KIB };
    if (HW_LIKELY(size == sizeof(uint64_t)))
        memcpy(to, from, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (size >= STRING_COPY && size < LONG_STRING_COPY)
        hw_copy(to, from, size);
    else if (size)
        memcpy(to, from, size);
}

/* Builds it in a register, since a load of what narrower stores have written must wait for them. */
HW_INLINE uint64_t word_of(const char *bytes, size_t size) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte is the lowest");
    uint64_t word = 0;
    if (size == sizeof word)
        memcpy(&word, bytes, sizeof word);
    for (size_t i = 0; size < sizeof word && i < size; i++)
        word |= (uint64_t)(uint8_t)bytes[i] << CHAR_BIT * i;
    return word;
}

/* `stated` is the size that a post states. */
HW_INLINE void give(struct hw_slots *slots, const struct deal *deal, size_t stated) {
    if (HW_LIKELY(hw_slots_cell_suits(slots, deal->size))) {
        hw_slots_publish_cell(slots, word_of(deal->given, deal->size), stated);
    } else {
        char *payload = deal->size <= HW_SLOT_PAYLOAD ? hw_slot_of(slots, slots->rank)->payload
                                                      : hw_slots_give_up_tray(slots);
        copy(payload, deal->given, deal->size);
        hw_slots_publish(slots, payload, stated);
    }
    hw_bell_ring(slots->other.bell);
}

/* A look takes the cells' line from the other rank, which may be about to post twice more on it. So
 * the first wait is as long as that takes, for which the processor's pause is too coarse. The line
 * is then fetched ready for this rank's own next post. */
HW_INLINE void pause_after(unsigned looks, const struct hw_cell *cell) {
    enum { FIRST_WAIT_CYCLES = 192 };
    if (looks == 0 && cell)
        for (int cycle = 0; cycle < FIRST_WAIT_CYCLES; cycle++)
            __asm__ volatile("");
    else
        hw_cpu_relax();
    if (cell)
        hw_prefetch_to_write(cell);
}

/* The other's payload, or NULL. The acquires pair with the releases that publish. */
HW_INLINE const char *look(struct hw_slots *slots, size_t size, size_t stated, unsigned spins) {
    uint64_t stamp = hw_slots_stamp(slots);
    const struct hw_cell *cell =
        size <= sizeof cell->payload ? &slots->other.cells[slots->round % 2] : NULL;
    const struct hw_slot *slot = &slots->other.slots[slots->round % HW_SLOTS];
    size_t used = size <= HW_SLOT_PAYLOAD ? offsetof(struct hw_slot, payload) + size : 0;
    for (unsigned looks = 0;; pause_after(looks++, cell)) {
        if (cell && atomic_load_explicit(&cell->stamp, memory_order_acquire) == stamp + stated) {
            slots->cell_in = cell->payload;
            return (const char *)&slots->cell_in;
        }
        /* The slot's later lines then cross together with the stamp's. */
        for (size_t at = HW_CACHE_LINE; at < used; at += HW_CACHE_LINE)
            __builtin_prefetch((const char *)slot + at);
        if (atomic_load_explicit(&slot->stamp, memory_order_acquire) == stamp) {
            struct hw_post post = hw_slots_read_slot(slots, !slots->rank);
            if (looks >= FAR_LOOKS && size > HW_SLOT_PAYLOAD)
                hw_prefetch(post.payload, 0, hw_min(size, FETCHED_AT_ONCE));
            return post.size == stated ? post.payload : NULL;
        }
        if (looks == spins)
            return NULL;
        hw_attend_early();
    }
}

HW_INLINE void combine(const struct deal *deal, const char *theirs, int rank) {
    size_t item_size = deal->reduction->item_size;
    if (deal->size) /* A division takes longer than a single item does. */
        hw_reduce(deal->reduction, deal->taken, rank ? theirs : deal->own,
                  rank ? deal->own : theirs, deal->size == item_size ? 1 : deal->size / item_size);
}

HW_INLINE enum hw_pair_outcome carry_out(struct hw_collectives *state,
                                         const struct hw_coll_call *call, enum hw_coll_kind kind,
                                         struct deal deal, unsigned spins) {
    struct hw_slots *slots = state->slots;
    bool reduces = !deal.is_uneven && hw_kind_reduces(kind);
    if (HW_LIKELY(!slots->is_half_done)) {
        if (HW_UNLIKELY(!suits(slots, call, &deal)))
            return HW_PAIR_UNSUITED;
        /* The other rank is waiting for the post, so the log comes after it. */
        uint32_t what = (uint32_t)call->root << HW_KIND_BITS | kind;
        bool is_by_edges = deal.is_uneven && kind != HW_COLL_ALLGATHER;
        hw_slots_digest(slots, what, reduces ? deal.size : is_by_edges ? HW_EDGES_SHAPE : 0);
        if (deal.gives)
            give(slots, &deal, reduces ? 0 : deal.size);
        hw_slots_log(slots, hw_collectives_sign(state, what, deal.is_uneven ? 0 : deal.size));
        if (deal.keeps && deal.kept != deal.own)
            copy(deal.kept, deal.own, deal.kept_size);
    }
    if (deal.takes) {
        const char *theirs = look(slots, deal.taken_size, reduces ? 0 : deal.taken_size, spins);
        slots->is_half_done = !theirs;
        if (HW_UNLIKELY(!theirs))
            return HW_PAIR_POSTED;
        slots->finished_by_all = slots->round;
        if (reduces && kind != HW_COLL_EXCLUSIVE_SCAN)
            combine(&deal, theirs, slots->rank);
        else
            copy(deal.taken, theirs, deal.taken_size);
    }
    hw_slots_finish_round(slots);
    return HW_PAIR_FINISHED;
}

HW_NOINLINE static enum hw_pair_outcome
advance_uneven(struct hw_collectives *state, const struct hw_coll_call *call, unsigned spins) {
    if (call->bridge)
        return HW_PAIR_UNSUITED;
    return carry_out(state, call, call->kind, deal_of_uneven(call, call->kind, state->slots->rank),
                     spins);
}

HW_INLINE enum hw_pair_outcome advance(struct hw_collectives *state,
                                       const struct hw_coll_call *call, enum hw_coll_kind kind,
                                       unsigned spins) {
    if (kind >= HW_COLL_GATHER && kind <= HW_COLL_ALLTOALL && HW_UNLIKELY(call->is_uneven))
        return advance_uneven(state, call, spins);
    int rank = state->slots->rank;
    struct deal deal = kind == HW_COLL_BARRIER ? (struct deal){.gives = true, .takes = true}
                       : hw_kind_reduces(kind) ? deal_of_reduction(call, kind, rank)
                                               : deal_of_move(call, kind, rank);
    if (deal.size != sizeof(uint64_t))
        return carry_out(state, call, kind, evened(deal, call, deal.size), spins);
    /* The commonest size gets a copy of the code in which it is a constant. */
    return carry_out(state, call, kind, evened(deal, call, sizeof(uint64_t)), spins);
}

const char *hw_pair_await_word(struct hw_slots *slots, size_t stated, unsigned spins) {
    const char *theirs = look(slots, sizeof(uint64_t), stated, spins);
    slots->is_half_done = !theirs;
    return theirs;
}

#define SPECIALIZED(name, kind)                                                         \
    static enum hw_pair_outcome name(struct hw_collectives *state,                      \
                                     const struct hw_coll_call *call, unsigned spins) { \
        return advance(state, call, kind, spins);                                       \
    }

SPECIALIZED(barrier, HW_COLL_BARRIER)
SPECIALIZED(broadcast, HW_COLL_BROADCAST)
SPECIALIZED(gather, HW_COLL_GATHER)
SPECIALIZED(scatter, HW_COLL_SCATTER)
SPECIALIZED(allgather, HW_COLL_ALLGATHER)
SPECIALIZED(alltoall, HW_COLL_ALLTOALL)
SPECIALIZED(reduce, HW_COLL_REDUCE)
SPECIALIZED(allreduce, HW_COLL_ALLREDUCE)
SPECIALIZED(scan, HW_COLL_SCAN)
SPECIALIZED(exclusive_scan, HW_COLL_EXCLUSIVE_SCAN)

static enum hw_pair_outcome decline(struct hw_collectives *state, const struct hw_coll_call *call,
                                    unsigned spins) {
    (void)state;
    (void)call;
    (void)spins;
    return HW_PAIR_UNSUITED;
}

hw_pair_call *const hw_pair_calls[HW_COLL_KINDS] = {
    [HW_COLL_BARRIER] = barrier,     [HW_COLL_BROADCAST] = broadcast,
    [HW_COLL_GATHER] = gather,       [HW_COLL_SCATTER] = scatter,
    [HW_COLL_ALLGATHER] = allgather, [HW_COLL_ALLTOALL] = alltoall,
    [HW_COLL_NEIGHBORS] = decline,   [HW_COLL_REDUCE] = reduce,
    [HW_COLL_ALLREDUCE] = allreduce, [HW_COLL_REDUCE_SCATTER] = decline,
    [HW_COLL_SCAN] = scan,           [HW_COLL_EXCLUSIVE_SCAN] = exclusive_scan,
};
