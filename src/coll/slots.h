/* Collectives within a node, on slots in shared memory. Private to src/coll.
 *
 *   hw_board   one for each rank, in a block that the team shares. Only its owner writes to it
 *   hw_slot    what a rank posts in a round: a stamp and a short payload, on the same line.
 *              A longer payload lies in the board's ring
 *   hw_slots   a rank's private view of the block
 *
 * A call takes one or more rounds. In each, a rank may post, then reads the posts that it needs,
 * and then says that it has finished. A poster runs ahead until it is out of slots or ring.
 *
 * A stamp is a digest of the round and of every call so far. So a rank never takes data from one
 * that disagrees with it. It waits instead, and then compares their logs to say why. */
#pragma once

#include "coll/plan.h"
#include "transport/shm/arena.h"

enum {
    HW_SLOTS = 32,
    HW_SLOT_PAYLOAD = 4 * HW_CACHE_LINE - 16,
    HW_SLOTS_RING = 512 * HW_KIB,
    HW_POST_MAX = HW_SLOTS_RING / 4,
    HW_LOGGED_CALLS = 2 * HW_SLOTS,
};

struct hw_slot {
    HW_OWN_LINE _Atomic uint64_t stamp;
    uint64_t size : 48; /* what the algorithm wants readers to check */
    uint64_t line : 16; /* of the ring, from 1, where the payload starts; 0 if it is here */
    char payload[HW_SLOT_PAYLOAD];
};

struct hw_logged_call {
    _Atomic uint64_t mark; /* bits of the digest, and below them bits of the sequence */
    _Atomic uint64_t what, size;
};

struct hw_board {
    struct hw_slot slots[HW_SLOTS];
    HW_OWN_LINE _Atomic uint64_t finished; /* rounds */
    HW_OWN_LINE struct hw_logged_call log[HW_LOGGED_CALLS];
    HW_OWN_LINE char ring[HW_SLOTS_RING];
};

struct hw_slots_block {
    HW_OWN_LINE atomic_int stalled; /* ranks that wait for room, and want to be woken */
    HW_OWN_LINE atomic_int departed;
    struct hw_board boards[];
};

struct hw_slots {
    struct hw_slots_block *shared;
    struct hw_board *own;
    int rank, size;
    uint64_t round, digest;
    uint64_t finished_by_all;       /* as far as this rank knows */
    uint64_t ring_head;             /* bytes ever taken */
    uint64_t ring_starts[HW_SLOTS]; /* the head when each recent round began */
    bool is_stalled;

    struct hw_team *team;
    struct hw_block block;
    struct hw_slots *next_retired;
    struct hw_bell *bells[]; /* of each rank */
};

struct hw_slots_call;

/* Each function returns false if it must be called again. */
struct hw_slots_algorithm {
    bool (*post)(struct hw_slots_call *call);
    bool (*take)(struct hw_slots_call *call);
};

/* A call that is under way. Rounds go on until `done` has reached `size`. */
struct hw_slots_call {
    const struct hw_slots_algorithm *algorithm;
    struct hw_slots *slots;
    const struct hw_coll_call *call;
    struct hw_signature signature;
    size_t size, done;
    size_t piece;   /* the bytes that a round adds to `done` */
    char *own_cell; /* see slots_reduce.c */
    int awaited;    /* the ranks before this one have posted */
    bool has_posted;
    unsigned idle_polls;
    uint64_t audit_at;
};

/* False if the call is better done by messages. */
bool hw_slots_begin(struct hw_slots_call *on_slots, struct hw_team *team,
                    const struct hw_coll_call *call, uint32_t what);
enum hw_progress hw_slots_advance(struct hw_slots_call *call);

/* These set the algorithm, `size` and `piece`, or return false. */
bool hw_slots_choose_move(struct hw_slots_call *call);
bool hw_slots_choose_reduction(struct hw_slots_call *call);

/* Steps that end with the team having slots, unless some rank cannot map them. */
void hw_plan_acquire_slots(struct hw_plan *plan);
void hw_slots_leave(struct hw_slots *slots);

/* Ends the job if that rank's log shows a call that differs from this rank's. */
HW_COLD void hw_slots_audit(const struct hw_slots *slots, int rank);

enum { HW_MARK_SEQUENCES = 1 << 24 };

#define HW_SLOTS_UNUSED UINT64_MAX

/* Logs a call and adds it to the digest. `shape` is whatever else decides its rounds. */
HW_INLINE void hw_slots_note(struct hw_slots *slots, const struct hw_signature *signature,
                             uint64_t shape) {
    uint64_t digest =
        (slots->digest + signature->what + shape * 0xbf58476d1ce4e5b9U + 1) * 0x9e3779b97f4a7c15U;
    slots->digest = digest ^ digest >> 32;
    struct hw_logged_call *entry = &slots->own->log[signature->sequence % HW_LOGGED_CALLS];
    atomic_store_explicit(&entry->what, signature->what, memory_order_relaxed);
    atomic_store_explicit(&entry->size, signature->size, memory_order_relaxed);
    /* Release: an auditor that sees the mark describes the call that it belongs to. */
    atomic_store_explicit(
        &entry->mark, slots->digest * HW_MARK_SEQUENCES + signature->sequence % HW_MARK_SEQUENCES,
        memory_order_release);
}

HW_INLINE struct hw_slot *hw_slot_of(const struct hw_slots *slots, int rank) {
    return &slots->shared->boards[rank].slots[slots->round % HW_SLOTS];
}

HW_INLINE char *hw_slots_payload(const struct hw_slots *slots, int rank) {
    struct hw_slot *slot = hw_slot_of(slots, rank);
    if (HW_LIKELY(!slot->line))
        return slot->payload;
    return slots->shared->boards[rank].ring + ((size_t)slot->line - 1) * HW_CACHE_LINE;
}

char *hw_slots_reserve_slowly(struct hw_slots_call *call, size_t size);

/* Room for this round's payload of at most HW_POST_MAX bytes, or NULL until others catch up. */
HW_INLINE char *hw_slots_reserve(struct hw_slots_call *call, size_t size) {
    struct hw_slots *slots = call->slots;
    if (HW_UNLIKELY(size > HW_SLOT_PAYLOAD || slots->round - slots->finished_by_all >= HW_SLOTS))
        return hw_slots_reserve_slowly(call, size);
    return slots->own->slots[slots->round % HW_SLOTS].payload;
}

enum { HW_EVERY_RANK = -1 };

/* Publishes the reserved payload, and wakes its reader or HW_EVERY_RANK. */
HW_INLINE void hw_slots_post(struct hw_slots *slots, const char *payload, size_t size, int reader) {
    struct hw_slot *slot = &slots->own->slots[slots->round % HW_SLOTS];
    slot->size = size;
    slot->line =
        payload == slot->payload ? 0 : (size_t)(payload - slots->own->ring) / HW_CACHE_LINE + 1;
    /* Release pairs with the acquire in hw_slots_has_posted. */
    atomic_store_explicit(&slot->stamp, slots->digest + slots->round, memory_order_release);
    if (reader != HW_EVERY_RANK)
        hw_bell_ring(slots->bells[reader]);
    for (int rank = 0; reader == HW_EVERY_RANK && rank < slots->size; rank++)
        if (rank != slots->rank)
            hw_bell_ring(slots->bells[rank]);
}

HW_INLINE bool hw_slots_has_posted(const struct hw_slots *slots, int rank) {
    return atomic_load_explicit(&hw_slot_of(slots, rank)->stamp, memory_order_acquire) ==
           slots->digest + slots->round;
}

/* Whether all other ranks from `first` up to `end` have posted in this round. */
HW_INLINE bool hw_slots_await(struct hw_slots_call *call, int first, int end) {
    struct hw_slots *slots = call->slots;
    for (int rank = first > call->awaited ? first : call->awaited; rank < end; rank++) {
        if (rank != slots->rank && !hw_slots_has_posted(slots, rank)) {
            call->awaited = rank;
            return false;
        }
    }
    /* Whoever posts in a round has finished those before it. */
    if (end - first == slots->size - (slots->rank < first || slots->rank >= end))
        slots->finished_by_all = slots->round;
    return true;
}
