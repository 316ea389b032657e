/* Collectives within a node, on slots in shared memory. Private to src/coll.
 *
 *   hw_board   one for each rank, in a block that the team shares. Only its owner posts on it
 *   hw_slot    what a rank posts in a round: a stamp and a short payload, on the same line.
 *              A longer payload lies in the board's ring
 *   hw_cell    in a team of two, a slot for 8 bytes, on a line that both ranks write. One
 *              transfer of that line then carries news both ways
 *   tray       in a team of two, room for a long payload that passes to whoever has read it. That
 *              rank's cache holds the lines, so its next post there need not wait for them
 *   hw_slots   a rank's private view of the block
 *
 * A call takes one or more rounds. In each, a rank may post, then reads the posts that it needs,
 * and then says that it has finished. A poster runs ahead until it is out of slots or ring.
 *
 * A stamp is a digest of the round and of every call so far. So a rank never takes data from one
 * that disagrees with it. It waits instead, and then compares their logs to say why. */
#pragma once

#include "coll/plan.h"
#include "data/copier.h"
#include "data/copy.h"
#include "transport/shm/arena.h"

#include <string.h>

enum {
    HW_SLOTS = 64,
    HW_SLOTS_AHEAD = 4,
    HW_SLOT_PAYLOAD = 4 * HW_CACHE_LINE - 16,
    HW_SLOTS_RING = 512 * HW_KIB,
    HW_POST_MAX = HW_SLOTS_RING / 4,
    HW_SLOTS_RING_LINES = 1 << 16,  /* at most */
    HW_ONE_WAY_PIECE = 32 * HW_KIB, /* short, so that readers can start early */
    HW_SHORTEST_PIECE = 2 * HW_KIB, /* messages are better than rounds of shorter ones */
    HW_UNCACHED_PART = 16 * HW_MIB, /* stays in no cache, so it is written past them */
    HW_TRAYS = 2,
    HW_LOGGED_CALLS = 2 * HW_SLOTS,
    HW_STAMP_STEP = 16, /* leaves room for a cell's size */
};

struct hw_slot {
    HW_OWN_LINE _Atomic uint64_t stamp;
    /* A size that readers check. Below it, the line of the ring where the payload starts, from 1,
     * or 0 if it is here. */
    uint64_t place;
    char payload[HW_SLOT_PAYLOAD];
};

struct hw_cell {
    _Atomic uint64_t stamp; /* plus the size */
    uint64_t payload;
};

struct hw_post {
    char *payload;
    size_t size;
};

struct hw_logged_call {
    _Atomic uint64_t mark; /* bits of the digest, and below them bits of the sequence */
    _Atomic uint64_t what, size;
};

struct hw_board {
    struct hw_slot slots[HW_SLOTS];
    HW_OWN_LINE _Atomic uint64_t finished; /* rounds */
    _Atomic uint64_t ended_at;             /* 0, or one past the sequence of its last call */
    atomic_bool has_yielded;               /* see slots_crowd.c */
    HW_OWN_LINE atomic_int cpu;            /* where it last waited in a crowd */
    HW_OWN_LINE struct hw_logged_call log[HW_LOGGED_CALLS];
    HW_OWN_LINE char ring[HW_SLOTS_RING];
};

struct hw_slots_block {
    HW_OWN_LINE struct hw_cell cells[2][2]; /* by rank, and by the round's lowest bit */
    HW_OWN_LINE atomic_int stalled;         /* ranks that wait for room, and want to be woken */
    HW_OWN_LINE atomic_int departed;
    bool is_crowded;
    struct hw_board boards[];
};

struct hw_slots {
    struct hw_slots_block *shared;
    struct hw_board *own;
    struct hw_cell *own_cells; /* in a team of two, like the following */
    struct {
        struct hw_cell *cells;
        struct hw_slot *slots;
        struct hw_bell *bell;
    } other;
    int rank, size;
    uint64_t round, digest;
    uint64_t finished_by_all;         /* as far as this rank knows */
    uint64_t ring_head;               /* bytes ever taken */
    uint64_t ring_starts[HW_SLOTS];   /* the head when each recent round began */
    size_t populated;                 /* bytes of its own ring that have pages */
    size_t largest_portion;           /* of a post that has one for each rank */
    char *trays;                      /* behind the last board */
    unsigned held_trays, latest_tray; /* a bit for each, and the index of the one read last */
    struct hw_copier copier;
    bool is_crowded; /* as rank 0 sees it */
    bool is_stalled;
    bool is_half_done;    /* pair.c has signed and posted the present call */
    unsigned long_sleeps; /* hw_long_sleeps at the last idle poll */
    /* Cells are written and read at one stroke, before the other rank takes the line away. */
    bool cell_came;
    size_t cell_size;
    uint64_t cell_in, cell_out;

    struct hw_team *team;
    struct hw_block block;
    struct hw_slots *next_retired;
    struct hw_bell *bells[]; /* of each rank */
};

/* What is left to copy of a long part that a rank sends to itself. Nobody waits for that, so it is
 * done while this rank waits for others, or else last. */
struct hw_own_copy {
    char *to;
    const char *from;
    size_t size;
    bool is_uncached;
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
    size_t piece;            /* the bytes that a round adds to `done` */
    uint64_t shape;          /* what decides the rounds, apart from the kind */
    char *posted;            /* this rank's latest payload */
    char *kept;              /* in an earlier one; see slots_reduce.c */
    size_t ungiven, untaken; /* bytes that have yet to pass its pipes; see edges.h */
    struct hw_own_copy own_copy;
    int awaited; /* the ranks before this one have posted */
    bool has_posted;
    bool rereads_posts; /* its own, which therefore cannot go on trays */
    unsigned spins;     /* looks at posts that may still be made without polling anything else */
    unsigned idle_polls;
    uint64_t audit_at;
};

/* False if the call is better done by messages. */
bool hw_slots_begin(struct hw_slots_call *on_slots, struct hw_team *team,
                    const struct hw_coll_call *call, uint32_t what);
enum hw_progress hw_slots_advance(struct hw_slots_call *call);
/* Advances the call to its end, when ranks outnumber cores. */
void hw_slots_run_in_crowd(struct hw_slots_call *call);

bool hw_slots_post_flag(struct hw_slots_call *call);

/* These set the algorithm, `size`, `piece` and `shape`, or return false. */
bool hw_slots_choose_move(struct hw_slots_call *call);
bool hw_slots_choose_uneven(struct hw_slots_call *call);
bool hw_slots_choose_reduction(struct hw_slots_call *call);

/* Steps that end with the team having slots, unless some rank cannot map them. */
void hw_plan_acquire_slots(struct hw_plan *plan);
void hw_slots_leave(struct hw_slots *slots);
/* Allocates pages of the block at one stroke. Readers then map many of them with each fault. */
HW_COLD void hw_slots_populate(void *start, size_t size);

/* Ends the job if that rank's log shows a call that differs from this rank's. */
HW_COLD void hw_slots_audit(const struct hw_slots *slots, int rank);
/* After this rank's last call. Ends the job if a neighbour has made more calls, or fewer. */
void hw_slots_audit_end(const struct hw_slots *slots);

enum { HW_MARK_SEQUENCES = 1 << 24 };

#define HW_SLOTS_UNUSED UINT64_MAX

/* Adds a call to the digest. `shape` is whatever else decides its rounds. */
HW_INLINE void hw_slots_digest(struct hw_slots *slots, uint32_t what, uint64_t shape) {
    uint64_t digest =
        (slots->digest + what + shape * 0xbf58476d1ce4e5b9U + 1) * 0x9e3779b97f4a7c15U;
    slots->digest = digest ^ digest >> 32;
}

/* For the call that was digested last. */
HW_INLINE void hw_slots_log(struct hw_slots *slots, struct hw_signature signature) {
    struct hw_logged_call *entry = &slots->own->log[signature.sequence % HW_LOGGED_CALLS];
    atomic_store_explicit(&entry->what, signature.what, memory_order_relaxed);
    atomic_store_explicit(&entry->size, signature.size, memory_order_relaxed);
    /* Release: an auditor that sees the mark describes the call that it belongs to. */
    atomic_store_explicit(
        &entry->mark, slots->digest * HW_MARK_SEQUENCES + signature.sequence % HW_MARK_SEQUENCES,
        memory_order_release);
}

/* How many rounds the slowest rank may be behind. */
HW_INLINE uint64_t hw_slots_lead(const struct hw_slots *slots) {
    return slots->round - slots->finished_by_all;
}

/* In a team of two. */
HW_INLINE bool hw_slots_cell_suits(const struct hw_slots *slots, size_t size) {
    return size <= sizeof slots->cell_out && hw_slots_lead(slots) < 2;
}

HW_INLINE struct hw_slot *hw_slot_of(const struct hw_slots *slots, int rank) {
    return &slots->shared->boards[rank].slots[slots->round % HW_SLOTS];
}

HW_INLINE uint64_t hw_slots_stamp(const struct hw_slots *slots) {
    return (slots->digest + slots->round) * HW_STAMP_STEP + HW_STAMP_STEP;
}

/* If the payload is on a tray, that is this rank's from the next round on. */
HW_INLINE struct hw_post hw_slots_read_slot(struct hw_slots *slots, int rank) {
    struct hw_slot *slot = hw_slot_of(slots, rank);
    uint64_t place = slot->place;
    size_t line = place % HW_SLOTS_RING_LINES;
    char *payload =
        line ? slots->shared->boards[rank].ring + (line - 1) * HW_CACHE_LINE : slot->payload;
    if (payload >= slots->trays) {
        slots->latest_tray = (unsigned)((payload - slots->trays) / HW_POST_MAX);
        slots->held_trays |= 1U << slots->latest_tray;
        /* Memcheck still remembers what this rank posted there, padding and all. */
        if (HW_UNLIKELY(hw_under_memcheck))
            hw_checker_define(payload, HW_POST_MAX);
    }
    return (struct hw_post){payload, place / HW_SLOTS_RING_LINES};
}

/* What a rank has posted in this round. */
HW_INLINE struct hw_post hw_slots_read(struct hw_slots *slots, int rank) {
    if (slots->cell_came)
        return (struct hw_post){(char *)&slots->cell_in, slots->cell_size};
    return hw_slots_read_slot(slots, rank);
}

/* A post with a piece for each reader has none for its poster. */
HW_INLINE size_t hw_index_in_post(int poster, int reader) {
    return (size_t)(reader - (reader > poster));
}

/* One of those that this rank holds, for this round's post. */
HW_INLINE char *hw_slots_give_up_tray(struct hw_slots *slots) {
    unsigned latest = slots->latest_tray;
    unsigned tray = slots->held_trays >> latest & 1 ? latest : !latest;
    slots->held_trays &= ~(1U << tray);
    return slots->trays + (size_t)tray * HW_POST_MAX;
}

char *hw_slots_reserve_slowly(struct hw_slots_call *call, size_t size);

/* Room for this round's payload, or NULL until others catch up. It has at most HW_POST_MAX bytes,
 * or twice that if no later round reads it. */
HW_INLINE char *hw_slots_reserve(struct hw_slots_call *call, size_t size) {
    struct hw_slots *slots = call->slots;
    if (slots->size == 2 && hw_slots_cell_suits(slots, hw_max(size, call->size)))
        call->posted = (char *)&slots->cell_out;
    else if (HW_LIKELY(size <= HW_SLOT_PAYLOAD && hw_slots_lead(slots) < HW_SLOTS))
        call->posted = slots->own->slots[slots->round % HW_SLOTS].payload;
    else
        call->posted = hw_slots_reserve_slowly(call, size);
    return call->posted;
}

/* The releases here pair with the acquires of those who look for posts. */
HW_INLINE void hw_slots_publish_cell(struct hw_slots *slots, uint64_t payload, size_t size) {
    struct hw_cell *cell = &slots->own_cells[slots->round % 2];
    uint64_t stamp = hw_slots_stamp(slots) + size;
    cell->payload = payload;
    atomic_store_explicit(&cell->stamp, stamp, memory_order_release);
}

HW_INLINE void hw_slots_publish(struct hw_slots *slots, const char *payload, size_t size) {
    const char *ring = slots->own->ring;
    size_t line = payload < ring ? 0 : (size_t)(payload - ring) / HW_CACHE_LINE + 1;
    struct hw_slot *slot = &slots->own->slots[slots->round % HW_SLOTS];
    uint64_t stamp = hw_slots_stamp(slots);
    slot->place = size * HW_SLOTS_RING_LINES + line;
    atomic_store_explicit(&slot->stamp, stamp, memory_order_release);
    /* A rank that runs ahead would otherwise wait for each line in turn. */
    if (hw_slots_lead(slots) >= 2)
        hw_prefetch_to_write(&slots->own->slots[(slots->round + HW_SLOTS_AHEAD) % HW_SLOTS]);
}

enum { HW_EVERY_RANK = -1 };

/* Publishes the reserved payload, and wakes its reader or HW_EVERY_RANK. */
HW_INLINE void hw_slots_post(struct hw_slots_call *call, size_t size, int reader) {
    struct hw_slots *slots = call->slots;
    if (call->posted == (char *)&slots->cell_out)
        hw_slots_publish_cell(slots, slots->cell_out, size);
    else
        hw_slots_publish(slots, call->posted, size);
    if (slots->size == 2)
        reader = !slots->rank;
    if (reader != HW_EVERY_RANK)
        hw_bell_ring(slots->bells[reader]);
    for (int rank = 0; reader == HW_EVERY_RANK && rank < slots->size; rank++)
        if (rank != slots->rank)
            hw_bell_ring(slots->bells[rank]);
}

HW_INLINE bool hw_slots_has_posted(struct hw_slots *slots, int rank) {
    uint64_t stamp = hw_slots_stamp(slots);
    if (slots->size == 2) {
        struct hw_cell *cell = &slots->other.cells[slots->round % 2];
        slots->cell_size = atomic_load_explicit(&cell->stamp, memory_order_acquire) - stamp;
        slots->cell_came = slots->cell_size < HW_STAMP_STEP;
        if (slots->cell_came) {
            slots->cell_in = cell->payload;
            return true;
        }
    }
    return atomic_load_explicit(&hw_slot_of(slots, rank)->stamp, memory_order_acquire) == stamp;
}

/* Whether all other ranks from `first` up to `end` have posted in this round. */
HW_INLINE bool hw_slots_await(struct hw_slots_call *call, int first, int end) {
    struct hw_slots *slots = call->slots;
    for (int rank = first > call->awaited ? first : call->awaited; rank < end; rank++) {
        while (rank != slots->rank && !hw_slots_has_posted(slots, rank)) {
            if (call->spins == 0) {
                call->awaited = rank;
                return false;
            }
            call->spins--;
            hw_cpu_relax();
        }
    }
    /* Whoever posts in a round has finished those before it. */
    if (end - first == slots->size - (slots->rank < first || slots->rank >= end))
        slots->finished_by_all = slots->round;
    return true;
}

HW_COLD void hw_slots_wake_everybody(const struct hw_slots *slots);

HW_INLINE void hw_slots_finish_round(struct hw_slots *slots) {
    uint64_t round = ++slots->round;
    slots->ring_starts[round % HW_SLOTS] = slots->ring_head;
    /* Release: a poster that sees this may overwrite what this rank has read. */
    atomic_store_explicit(&slots->own->finished, round, memory_order_release);
    if (HW_UNLIKELY(atomic_load_explicit(&slots->shared->stalled, memory_order_relaxed)))
        hw_slots_wake_everybody(slots);
}

/* Copies into a post, and out of one. */
HW_INLINE void hw_slots_pack(struct hw_slots *slots, char *to, const struct hw_buffer *from,
                             size_t offset, size_t size) {
    if (size == sizeof(uint64_t) && !from->layout)
        memcpy(to, from->base + offset, sizeof(uint64_t));
    else if (size && to >= slots->trays && !from->layout)
        memcpy(to, from->base + offset, size);
    else if (size)
        hw_copier_give(&slots->copier, to, from, offset, size);
}

HW_INLINE void hw_slots_unpack(struct hw_slots *slots, const struct hw_buffer *to, size_t offset,
                               const char *from, size_t size) {
    if (size == sizeof(uint64_t) && !to->layout)
        memcpy(to->base + offset, from, sizeof(uint64_t));
    else if (HW_UNLIKELY(to->size >= HW_UNCACHED_PART && !to->layout))
        hw_copy_streaming(to->base + offset, from, size);
    else if (size && !to->layout)
        hw_copier_take(&slots->copier, to->base + offset, from, size);
    else if (size)
        hw_unpack(to, offset, from, size);
}
