/* Chooses the path for whatever the inline code in access.h could not finish. */
#include "base/contest.h"
#include "base/fatal.h"
#include "core/attend.h"
#include "core/region/packets.h"
#include "transport/shm/kernel_copy.h"

enum {
    SHORT_PUT = 2 * HW_KIB,
    /* Kernel copies that take about as long as waking the helper of a rank that computes. */
    LONG_BURST = 8,
    /* Readings of the clock that take about as long. After so many, a packet goes without one. */
    LONG_STREAK = 128,
    SMALLEST_SPLIT = 64 * HW_KIB,
    WORTH_WAKING = HW_MIB, /* a helper, to do half of the work */
    /* The ring takes this much at once. A longer transfer would stall until the next wait. */
    LARGEST_LEFT = HW_RING_LAP / 2,
};

_Thread_local unsigned hw_access_burst;

/* How often in a row this thread's packets have found a peer attending. */
static _Thread_local struct {
    int peer;
    unsigned times;
} streak;

HW_INLINE void check_range(const struct hw_target *target, const struct hw_buffer *there) {
    struct hw_span span =
        there->layout ? hw_buffer_span(there) : (struct hw_span){0, (ptrdiff_t)there->size};
    size_t first = (uintptr_t)there->base + (size_t)span.low;
    size_t size = (size_t)span.high - (size_t)span.low;
    if (!hw_target_holds(target, first, size))
        hw_fatal("%zu bytes at offset %zu lie outside the %zu that rank %d exposes", size, first,
                 (size_t)target->card.size, target->peer);
}

static void copy_mapped(const struct hw_target *target, const struct hw_operation *operation) {
    struct hw_buffer there = operation->there;
    there.base = (char *)((uintptr_t)target->base + (uintptr_t)there.base);
    const struct hw_buffer *to = operation->kind == HW_PACKET_PUT ? &there : &operation->here;
    const struct hw_buffer *from = operation->kind == HW_PACKET_PUT ? &operation->here : &there;
    if (to->layout || from->layout)
        hw_buffer_copy(to, from, there.size);
    else
        hw_access_copy(to->base, from->base, there.size);
}

static bool suits_kernel(const struct hw_target *target, const struct hw_operation *operation,
                         struct hw_lane *lane) {
    return target->local_rank >= 0 && !operation->here.layout && !operation->there.layout &&
           hw_kernel_copy_allowed(target->local_rank) && hw_origin_is_idle(lane, target->peer);
}

/* One system call beats waking the helper, but not one for each of many short puts that nobody
 * waits for in between. */
static bool copy_by_kernel(const struct hw_target *target, const struct hw_operation *operation) {
    const struct hw_buffer *here = &operation->here;
    int rank = target->local_rank;
    if (operation->kind == HW_PACKET_PUT && here->size <= SHORT_PUT) {
        if (hw_access_burst == LONG_BURST)
            return false;
        hw_access_burst++;
    }
    uint64_t address = target->card.address + (uintptr_t)operation->there.base;
    return operation->kind == HW_PACKET_PUT ? hw_kernel_write(rank, address, here->base, here->size)
                                            : hw_kernel_read(rank, here->base, address, here->size);
}

/* Both ranks ask the kernel for a half. */
static void split(const struct hw_target *target, const struct hw_operation *whole,
                  struct hw_access access) {
    struct hw_operation front = *whole;
    struct hw_operation back = *whole;
    size_t half = whole->here.size / 2;
    front.here.size = front.there.size = half;
    back.here = hw_bytes(whole->here.base + half, whole->here.size - half);
    back.there = hw_bytes((char *)((uintptr_t)whole->there.base + half), back.here.size);
    back.by_target = true;
    hw_origin_start(target, &back, access);
    if (!copy_by_kernel(target, &front))
        hw_origin_start(target, &front, access);
}

/* With a target that waits, both cores work on a large transfer. Mostly packets win between near
 * cores and a split between distant ones. */
static void share_work(const struct hw_target *target, const struct hw_operation *operation,
                       struct hw_access access) {
    enum { PIPED, SPLIT, METHODS, PERIOD = 256, WARM_UP = 4 };
    enum { MIDDLING = 256 * HW_KIB, BEYOND_CACHE = 2 * HW_MIB, SIZE_CLASSES = 3 };
    static _Thread_local struct hw_contest contests[2][SIZE_CLASSES];
    size_t size = operation->here.size;
    struct hw_contest *contest =
        &contests[operation->kind == HW_PACKET_PUT][(size > MIDDLING) + (size > BEYOND_CACHE)];
    struct hw_turn turn = hw_contest_turn(contest, METHODS, PERIOD, WARM_UP);
    uint64_t start = turn.is_trial ? hw_now() : 0;
    if (turn.method == SPLIT) {
        split(target, operation, access);
    } else {
        access.local = size > LARGEST_LEFT ? NULL : access.local;
        hw_origin_start(target, operation, access);
    }
    if (turn.is_trial) {
        hw_access_order(access.lane);
        hw_contest_score(contest, METHODS, turn.method, hw_now() - start, size);
    }
}

/* Whether the rank has probably fallen asleep in a wait, which leaves its core to its helper. */
static bool sleeps(int local_rank) {
    const struct hw_bell *bell = &hw_arena_members[local_rank].bell;
    return atomic_load_explicit(&bell->word, memory_order_relaxed) & HW_BELL_ARMED;
}

HW_INLINE void note_streak(const struct hw_target *target, bool was_attended) {
    streak.times = was_attended && streak.peer == target->peer ? streak.times + 1 : 0;
    streak.peer = target->peer;
}

static void send_packets(const struct hw_target *target, const struct hw_operation *operation,
                         struct hw_access access) {
    note_streak(target, hw_origin_start(target, operation, access));
}

static HW_NOINLINE void choose_path(struct hw_target *target, const struct hw_operation *operation,
                                    struct hw_access access) {
    if (hw_target_map(target)) {
        copy_mapped(target, operation);
        return;
    }
    bool has_choice = suits_kernel(target, operation, access.lane);
    bool attends = has_choice && target->is_always_awaited && hw_rank_attends(target->local_rank);
    size_t size = operation->here.size;
    if ((attends && size >= SMALLEST_SPLIT) || (has_choice && target->is_always_awaited &&
                                                size >= WORTH_WAKING && sleeps(target->local_rank)))
        share_work(target, operation, access);
    else if (!has_choice || attends || !copy_by_kernel(target, operation))
        send_packets(target, operation, access);
}

HW_INLINE bool is_unmappable(const struct hw_target *target) {
    return !target->card.place.block_offset && !hw_target_is_direct(target, 0, 0);
}

HW_INLINE bool is_on_streak(const struct hw_target *target) {
    return streak.times >= LONG_STREAK && streak.peer == target->peer &&
           target->is_always_awaited && is_unmappable(target);
}

HW_INLINE void transfer(unsigned kind, struct hw_target *target, size_t offset,
                        const struct hw_layout *layout, const struct hw_buffer *here,
                        struct hw_access access) {
    if (here->size == 0)
        return;
    struct hw_operation operation;
    hw_describe(&operation, kind, *here, offset, here->size, layout);
    check_range(target, &operation.there);
    if (here->size < SMALLEST_SPLIT && is_on_streak(target))
        send_packets(target, &operation, access);
    else
        choose_path(target, &operation, access);
}

void hw_put_buffer(struct hw_target *target, size_t offset, const struct hw_layout *layout,
                   const struct hw_buffer *from, struct hw_access access) {
    transfer(HW_PACKET_PUT, target, offset, layout, from, access);
}

void hw_put_word(struct hw_target *target, size_t offset, const void *word,
                 struct hw_access access) {
    if (is_on_streak(target) && hw_target_holds(target, offset, sizeof(uint64_t)))
        note_streak(target, hw_origin_put_word(target, offset, word, access));
    else
        hw_put_buffer(target, offset, NULL,
                      &(struct hw_buffer){(char *)word, sizeof(uint64_t), NULL}, access);
}

void hw_get_buffer(struct hw_target *target, size_t offset, const struct hw_layout *layout,
                   const struct hw_buffer *to, struct hw_access access) {
    transfer(HW_PACKET_GET, target, offset, layout, to, access);
}

void hw_atomic_anywhere(struct hw_target *target, size_t offset, struct hw_atomic atomic,
                        void *fetched, struct hw_access access) {
    size_t size = hw_type_size(atomic.type);
    struct hw_operation operation;
    hw_describe(&operation, HW_PACKET_ATOMIC, hw_bytes(fetched, fetched ? size : 0), offset, size,
                NULL);
    operation.atomic = atomic;
    check_range(target, &operation.there);
    if (hw_target_map(target))
        hw_atomic(target, offset, atomic, fetched, access);
    else
        hw_origin_start(target, &operation, access);
}

void hw_accumulate_at(struct hw_target *target, size_t offset, const struct hw_layout *layout,
                      const struct hw_accumulation *accumulation, struct hw_access access) {
    struct hw_buffer there = {(char *)offset, hw_accumulation_size(accumulation), layout};
    if (there.size == 0)
        return;
    check_range(target, &there);
    if (!is_unmappable(target) && hw_target_map(target)) {
        there.base = (char *)((uintptr_t)target->base + offset);
        hw_accumulate_locked(target->lock, &there, accumulation);
        return;
    }
    struct hw_operation operation;
    hw_describe(&operation, HW_PACKET_ACCUMULATE, accumulation->fetched, offset, there.size,
                layout);
    operation.accumulation = *accumulation;
    hw_origin_start(target, &operation, access);
}

void hw_add_at(struct hw_target *target, size_t offset, size_t size, uint64_t addend, void *fetched,
               struct hw_access access) {
    check_range(target, &(struct hw_buffer){(char *)offset, size, NULL});
    if (is_unmappable(target) || !hw_target_map(target)) {
        hw_origin_add(target, offset, size, addend, fetched, access);
        return;
    }
    uint64_t old = hw_add_locked(target->lock, target->base + offset, size, addend);
    if (fetched)
        hw_bits_store(fetched, size, old);
}

struct hw_card hw_target_find(const struct hw_target *target, size_t offset, struct hw_lane *lane) {
    struct hw_card card = {0};
    struct hw_operation operation;
    hw_describe(&operation, HW_PACKET_FIND, hw_bytes(&card, sizeof card), offset, sizeof card,
                NULL);
    hw_origin_start(target, &operation, (struct hw_access){.lane = lane});
    return card;
}
