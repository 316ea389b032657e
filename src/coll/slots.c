/* Rounds on slots: room, progress, and finding out why a rank does not post. */
#include "coll/slots.h"

#include "base/clock.h"
#include "base/memory.h"
#include "coll/state.h"
#include "core/wait.h"
#include "data/bulk.h"

enum {
    /* An audit takes lines from the other rank's cache, so only a long wait makes one. */
    POLLS_PER_CLOCK = 16,
    AUDIT_PERIOD = 500 * HW_MICROSECOND,
    /* A poster that is out of room looks this seldom, while its polls still come fast. */
    POLLS_PER_LOOK = 64,
    FAST_POLLS = 512,
    SHORT_LAP = 32 * HW_KIB,
    OWN_PIECE = 16 * HW_KIB,
};

static uint64_t mark_of(const struct hw_logged_call *entry) {
    /* Acquire pairs with the release in hw_slots_log. */
    return atomic_load_explicit(&entry->mark, memory_order_acquire);
}

static bool disagree(const struct hw_slots *slots, int rank, uint32_t sequence) {
    uint64_t mine = mark_of(&slots->own->log[sequence % HW_LOGGED_CALLS]);
    uint64_t theirs = mark_of(&slots->shared->boards[rank].log[sequence % HW_LOGGED_CALLS]);
    return mine != theirs && mine && theirs && (mine ^ theirs) % HW_MARK_SEQUENCES == 0;
}

static struct hw_signature logged(const struct hw_board *board, uint32_t sequence) {
    const struct hw_logged_call *entry = &board->log[sequence % HW_LOGGED_CALLS];
    return (struct hw_signature){sequence,
                                 (uint32_t)atomic_load_explicit(&entry->what, memory_order_relaxed),
                                 atomic_load_explicit(&entry->size, memory_order_relaxed)};
}

void hw_slots_audit(const struct hw_slots *slots, int rank) {
    uint32_t oldest = slots->team->collectives->sequence - HW_LOGGED_CALLS + 1;
    for (uint32_t i = 0; i < HW_LOGGED_CALLS; i++) {
        if (disagree(slots, rank, oldest + i)) {
            struct hw_signature mine = logged(slots->own, oldest + i);
            struct hw_signature theirs = logged(&slots->shared->boards[rank], oldest + i);
            hw_mismatch(slots->team, &mine, rank, &theirs);
        }
    }
}

void hw_slots_audit_end(const struct hw_slots *slots) {
    uint32_t mine = slots->team->collectives->sequence;
    /* Sequentially consistent: of two neighbours, at least one sees the other's end. */
    slots->own->ended_at = (uint64_t)mine + 1;
    const int neighbors[] = {slots->rank + 1, slots->rank + slots->size - 1};
    for (size_t i = 0; i < HW_COUNT_OF(neighbors); i++) {
        int rank = neighbors[i] % slots->size;
        const struct hw_board *board = &slots->shared->boards[rank];
        uint64_t ended_at = board->ended_at;
        hw_slots_audit(slots, rank);
        uint32_t theirs = (uint32_t)(ended_at - 1);
        if (!ended_at || theirs == mine)
            continue;
        bool is_ahead = (int32_t)(mine - theirs) > 0;
        struct hw_signature last = is_ahead ? logged(slots->own, mine) : logged(board, theirs);
        hw_mismatch_of_end(slots->team, is_ahead ? slots->rank : rank, &last,
                           is_ahead ? rank : slots->rank);
    }
}

/* Learns how far the slowest rank is, and notes which it is. */
static void find_slowest(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    uint64_t lowest = slots->round;
    for (int rank = 0; rank < slots->size; rank++) {
        /* Acquire: the rank has read the posts that will now be overwritten. */
        uint64_t finished =
            atomic_load_explicit(&slots->shared->boards[rank].finished, memory_order_acquire);
        if (finished < lowest) {
            lowest = finished;
            call->awaited = rank;
        }
    }
    slots->finished_by_all = hw_max(slots->finished_by_all, lowest);
}

static bool has_room(const struct hw_slots *slots, uint64_t ring_end) {
    return hw_slots_lead(slots) < HW_SLOTS &&
           ring_end - slots->ring_starts[slots->finished_by_all % HW_SLOTS] <= HW_SLOTS_RING;
}

static bool has_slept(const struct hw_slots *slots) {
    return slots->long_sleeps != atomic_load_explicit(&hw_long_sleeps, memory_order_relaxed);
}

static void set_stalled(struct hw_slots *slots, bool is_stalled) {
    /* Relaxed: a rank that misses this wakes nobody, which the bell's sleepers allow for. */
    if (slots->is_stalled != is_stalled)
        atomic_fetch_add_explicit(&slots->shared->stalled, is_stalled ? 1 : -1,
                                  memory_order_relaxed);
    slots->is_stalled = is_stalled;
}

/* A new page takes as long as some tens of copies into it. So a rank that could use the whole ring
 * to run ahead keeps to the pages that it has or that one call fills, until it is further ahead. */
static size_t lap_for(const struct hw_slots_call *call, size_t length) {
    size_t lap = hw_max(SHORT_LAP, 2 * length);
    if (length <= SHORT_LAP / 4 || !hw_kind_may_run_ahead(call->call->kind))
        return lap;
    return hw_max(lap, hw_max(call->size, call->slots->populated));
}

/* Posts go back to the ring's start after a lap, if that is free, so the rest costs no memory. The
 * last round's post always stays intact. */
static uint64_t choose_start(const struct hw_slots_call *call, size_t length) {
    const struct hw_slots *slots = call->slots;
    uint64_t head = slots->ring_head;
    uint64_t next_lap = hw_round_up(head, HW_SLOTS_RING);
    if (head + length > next_lap)
        return next_lap;
    uint64_t previous = slots->ring_starts[(slots->round - 1) % HW_SLOTS];
    bool goes_back = length && head % HW_SLOTS_RING + length > lap_for(call, length) &&
                     has_room(slots, next_lap + length) &&
                     next_lap + length - previous <= HW_SLOTS_RING;
    return goes_back ? next_lap : head;
}

HW_COLD static void populate_up_to(struct hw_slots *slots, size_t end) {
    end = hw_round_up(end, SHORT_LAP);
    hw_slots_populate(slots->own->ring + slots->populated, end - slots->populated);
    slots->populated = end;
}

char *hw_slots_reserve_slowly(struct hw_slots_call *call, size_t size) {
    struct hw_slots *slots = call->slots;
    if (slots->held_trays && size > HW_SLOT_PAYLOAD && size <= HW_POST_MAX &&
        !call->rereads_posts && hw_slots_lead(slots) < HW_SLOTS) {
        set_stalled(slots, false);
        return hw_slots_give_up_tray(slots);
    }
    size_t length = size > HW_SLOT_PAYLOAD ? hw_round_up(size, 2 * HW_CACHE_LINE) : 0;
    uint64_t start = choose_start(call, length);
    /* The readers may be further on than this rank knows, and a look is cheaper than new pages. */
    if (length && start % HW_SLOTS_RING + length > hw_max(slots->populated, SHORT_LAP)) {
        find_slowest(call);
        start = choose_start(call, length);
    }
    if (!has_room(slots, start + length)) {
        /* Each look takes a line from the slow rank, so let it get on in between. */
        if (!hw_crowded && call->idle_polls % POLLS_PER_LOOK && call->idle_polls < FAST_POLLS &&
            !has_slept(slots))
            return NULL;
        find_slowest(call);
        bool is_stalled = !has_room(slots, start + length);
        set_stalled(slots, is_stalled && (hw_crowded || call->idle_polls >= POLLS_PER_CLOCK));
        if (is_stalled)
            return NULL;
        /* Ranks that all take themselves for the root would never read from each other. */
        int next = (slots->rank + 1) % slots->size;
        if (HW_UNLIKELY(disagree(slots, next, call->signature.sequence - HW_SLOTS)))
            hw_slots_audit(slots, next);
    }
    if (HW_UNLIKELY(start % HW_SLOTS_RING + length > slots->populated))
        populate_up_to(slots, start % HW_SLOTS_RING + length);
    slots->ring_head = start + length;
    return length ? slots->own->ring + start % HW_SLOTS_RING
                  : hw_slot_of(slots, slots->rank)->payload;
}

void hw_slots_wake_everybody(const struct hw_slots *slots) {
    for (int rank = 0; rank < slots->size; rank++)
        hw_bell_ring(slots->bells[rank]);
}

static void audit_if_late(struct hw_slots_call *call) {
    /* After a sleep, polls no longer come fast. */
    if (has_slept(call->slots))
        call->idle_polls = (unsigned)hw_max(call->idle_polls, FAST_POLLS);
    call->slots->long_sleeps = atomic_load_explicit(&hw_long_sleeps, memory_order_relaxed);
    uint64_t now = hw_now();
    if (call->audit_at && now < call->audit_at)
        return;
    if (call->audit_at)
        hw_slots_audit(call->slots, call->awaited);
    call->audit_at = now + AUDIT_PERIOD;
}

static void begin_round(struct hw_slots_call *call) {
    call->has_posted = false;
    call->idle_polls = 0;
    call->audit_at = 0;
}

bool hw_slots_begin(struct hw_slots_call *on_slots, struct hw_team *team,
                    const struct hw_coll_call *call, uint32_t what) {
    if (HW_UNLIKELY(call->bridge))
        return false;
    struct hw_slots *slots = team->collectives->slots;
    size_t size = hw_signature_size(call, team->rank);
    on_slots->slots = slots;
    on_slots->call = call;
    on_slots->size = size;
    on_slots->done = 0;
    on_slots->ungiven = 0;
    on_slots->untaken = 0;
    on_slots->own_copy.size = 0;
    on_slots->awaited = 0;
    on_slots->spins = 0;
    on_slots->rereads_posts = false;
    begin_round(on_slots);
    bool reduces = hw_kind_reduces(call->kind);
    if (!(reduces ? hw_slots_choose_reduction(on_slots) : hw_slots_choose_move(on_slots)))
        return false;
    if (slots->is_half_done) {
        slots->is_half_done = false;
        on_slots->signature = (struct hw_signature){team->collectives->sequence, what, size};
        on_slots->has_posted = true;
        return true;
    }
    on_slots->signature = hw_collectives_sign(team->collectives, what, size);
    hw_slots_digest(slots, what, on_slots->shape);
    hw_slots_log(slots, on_slots->signature);
    return true;
}

static void copy_own(struct hw_own_copy *copy, size_t most) {
    size_t size = hw_min(copy->size, most);
    if (copy->is_uncached)
        hw_copy_streaming_ahead(copy->to, copy->from, size);
    else
        hw_copy_in_bulk(copy->to, copy->from, size);
    copy->to += size;
    copy->from += size;
    copy->size -= size;
}

enum hw_progress hw_slots_advance(struct hw_slots_call *call) {
    size_t unpiped = call->ungiven + call->untaken;
    for (enum hw_progress progress = HW_IDLE;; progress = HW_ADVANCED) {
        if (!call->has_posted && call->algorithm->post(call)) {
            call->has_posted = true;
            call->awaited = 0;
        }
        if (!call->has_posted || !call->algorithm->take(call)) {
            if (HW_UNLIKELY(call->own_copy.size)) {
                copy_own(&call->own_copy, OWN_PIECE);
                continue;
            }
            if (HW_UNLIKELY(++call->idle_polls % POLLS_PER_CLOCK == 0 || has_slept(call->slots)))
                audit_if_late(call);
            return call->ungiven + call->untaken == unpiped ? progress : HW_ADVANCED;
        }
        hw_slots_finish_round(call->slots);
        if (HW_LIKELY(call->done >= call->size))
            break;
        begin_round(call);
    }
    if (HW_UNLIKELY(call->own_copy.size))
        copy_own(&call->own_copy, SIZE_MAX);
    return HW_FINISHED;
}
