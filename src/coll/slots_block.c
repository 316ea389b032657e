/* How a team gets its block of slots, and how the block is freed. Rank 0 owns it. */
#include "coll/slots.h"

#include "base/memory.h"
#include "coll/compose.h"
#include "coll/state.h"
#include "core/wait.h"

#include <sys/mman.h>

/* Bounds a process's mappings and memory. Further teams use messages, and ask again later. */
enum { MAX_BLOCKS = 128, RETRY_FACTOR = 8 };

static struct hw_lock lock;
static int block_count;
static struct hw_slots *retired; /* blocks of this process that other ranks may still be using */

struct agreement {
    struct hw_slots *slots;
    uint64_t offset; /* of the block, or 0 */
    int32_t all_have_it;
};

static void unmap(struct hw_slots *slots) {
    if (slots->rank == 0)
        hw_block_destroy(&slots->block);
    else
        hw_block_close(&slots->block);
    block_count--;
    free(slots);
}

static void reap_retired(void) {
    for (struct hw_slots **link = &retired; *link;) {
        struct hw_slots *slots = *link;
        /* Acquire: the others have made their last access. */
        if (atomic_load_explicit(&slots->shared->departed, memory_order_acquire) == slots->size) {
            *link = slots->next_retired;
            unmap(slots);
        } else {
            link = &slots->next_retired;
        }
    }
}

void hw_slots_populate(void *start, size_t size) {
    size_t before = (uintptr_t)start % hw_page_size();
    /* If it fails, pages come one by one. */
    madvise((char *)start - before, before + size, MADV_POPULATE_WRITE);
}

/* Creates the block at rank 0, and elsewhere opens the one at this offset. */
static struct hw_slots *map(struct hw_team *team, uint64_t offset) {
    size_t ranks = (size_t)team->size;
    size_t trays_at = sizeof(struct hw_slots_block) + ranks * sizeof(struct hw_board);
    size_t size = hw_round_up(trays_at + (ranks == 2 ? HW_TRAYS * HW_POST_MAX : 0), hw_page_size());
    struct hw_block block;
    hw_guard(&lock);
    reap_retired();
    bool is_mapped =
        block_count < MAX_BLOCKS &&
        (team->rank == 0 ? hw_block_create(&block, size) : hw_block_open(&block, offset, size));
    block_count += is_mapped;
    hw_unguard(&lock);
    if (!is_mapped)
        return NULL;

    struct hw_slots *slots = hw_allocate_lines(sizeof *slots + ranks * sizeof *slots->bells);
    slots->shared = (struct hw_slots_block *)block.base;
    slots->own = &slots->shared->boards[team->rank];
    hw_slots_populate(slots->own, offsetof(struct hw_board, ring));
    slots->trays = block.base + trays_at;
    slots->held_trays = ranks == 2 ? 1U << team->rank : 0;
    slots->rank = team->rank;
    slots->size = team->size;
    slots->largest_portion = HW_POST_MAX / ranks / HW_CACHE_LINE * HW_CACHE_LINE;
    if (team->rank == 0)
        slots->shared->is_crowded = hw_crowded;
    slots->is_crowded = slots->shared->is_crowded;
    slots->team = team;
    slots->block = block;
    for (int rank = 0; rank < team->size; rank++)
        slots->bells[rank] = &hw_arena_members[hw_peer_local_rank(hw_team_peer(team, rank))].bell;
    if (ranks == 2) {
        slots->own_cells = slots->shared->cells[team->rank];
        slots->other.cells = slots->shared->cells[!team->rank];
        slots->other.slots = slots->shared->boards[!team->rank].slots;
        slots->other.bell = slots->bells[!team->rank];
    }
    return slots;
}

static void open_offered(struct hw_team *team, void *argument) {
    struct agreement *agreement = argument;
    if (team->rank != 0 && agreement->offset)
        agreement->slots = map(team, agreement->offset);
    agreement->all_have_it = agreement->slots != NULL;
}

static void conclude(struct hw_team *team, void *argument) {
    struct agreement *agreement = argument;
    struct hw_collectives *state = team->collectives;
    if (agreement->all_have_it) {
        state->slots = agreement->slots;
        state->is_pair = team->size == 2;
        state->acquire_at = 0;
        return;
    }
    state->acquire_at *= RETRY_FACTOR;
    if (agreement->slots) {
        hw_guard(&lock);
        unmap(agreement->slots);
        hw_unguard(&lock);
    }
}

void hw_plan_acquire_slots(struct hw_plan *plan) {
    struct hw_reduction *all = (struct hw_reduction *)hw_plan_scratch(plan, sizeof *all);
    *all = hw_reduction_of(HW_OP_LOGICAL_AND, HW_INT32);
    struct agreement *agreement = (struct agreement *)hw_plan_scratch(plan, sizeof *agreement);
    *agreement = (struct agreement){.slots = plan->rank == 0 ? map(plan->team, 0) : NULL};
    if (agreement->slots)
        agreement->offset = agreement->slots->block.offset;

    struct hw_buffer vote = hw_bytes(&agreement->all_have_it, sizeof agreement->all_have_it);
    hw_plan_inner_broadcast(plan, plan->team,
                            hw_bytes(&agreement->offset, sizeof agreement->offset), 0);
    hw_plan_action(plan, open_offered, agreement);
    hw_plan_call(plan, plan->team,
                 (struct hw_coll_call){.kind = HW_COLL_ALLREDUCE,
                                       .send.buffer = vote,
                                       .receive.buffer = vote,
                                       .reduction = all});
    hw_plan_action(plan, conclude, agreement);
}

void hw_slots_leave(struct hw_slots *slots) {
    /* Of two neighbours that disagree, the one that leaves later sees the other's whole log. */
    hw_slots_audit(slots, (slots->rank + 1) % slots->size);
    hw_slots_audit(slots, (slots->rank + slots->size - 1) % slots->size);
    atomic_fetch_add_explicit(&slots->shared->departed, 1, memory_order_release);
    hw_guard(&lock);
    if (slots->rank == 0) {
        slots->next_retired = retired;
        retired = slots;
    } else {
        unmap(slots);
    }
    reap_retired();
    hw_unguard(&lock);
}
