#include "coll/words.h"

#include "coll/pair.h"
#include "coll/slots.h"
#include "core/wait.h"

union word {
    uint64_t wide;
    uint32_t narrow;
};

HW_INLINE union word load(const void *from, size_t size) {
    union word word = {0};
    if (HW_LIKELY(size == sizeof word.wide))
        memcpy(&word.wide, from, sizeof word.wide);
    else
        memcpy(&word.narrow, from, sizeof word.narrow);
    return word;
}

HW_INLINE void store(void *to, union word word, size_t size) {
    if (HW_LIKELY(size == sizeof word.wide))
        memcpy(to, &word.wide, sizeof word.wide);
    else
        memcpy(to, &word.narrow, sizeof word.narrow);
}

struct swap {
    enum hw_coll_kind kind;
    int root;
    size_t size;
    bool gives, takes;
    const void *given;
};

/* A whole round, as pair.c would make it. */
HW_INLINE bool swap_words(struct hw_team *team, struct swap swap, union word *taken,
                          enum hw_patience patience) {
    struct hw_collectives *state = team->collectives;
    if (HW_UNLIKELY(!state || hw_collectives_have_queue(state) || !state->is_pair))
        return false;
    struct hw_slots *slots = state->slots;
    if (swap.gives && HW_UNLIKELY(!hw_slots_cell_suits(slots, 0)))
        return false;
    uint32_t what = (uint32_t)swap.root << HW_KIND_BITS | swap.kind;
    size_t shape = hw_kind_reduces(swap.kind) ? swap.size : 0;
    size_t stated = swap.size - shape;
    hw_slots_digest(slots, what, shape);
    uint64_t stamp = hw_slots_stamp(slots) + stated;
    const struct hw_cell *cell = &slots->other.cells[slots->round % 2];
    if (swap.gives) {
        hw_slots_publish_cell(slots, swap.size ? load(swap.given, swap.size).wide : 0, stated);
        hw_bell_ring(slots->other.bell);
    }
    hw_slots_log(slots, hw_collectives_sign(state, what, swap.size));
    if (swap.takes) {
        const void *theirs = &cell->payload;
        /* Acquire pairs with the release in hw_slots_publish_cell. */
        if (atomic_load_explicit(&cell->stamp, memory_order_acquire) != stamp)
            theirs = hw_pair_await_word(slots, stated, hw_crowded ? 0 : patience);
        if (HW_UNLIKELY(!theirs))
            return false;
        if (swap.size)
            *taken = load(theirs, swap.size);
        slots->finished_by_all = slots->round;
    }
    hw_slots_finish_round(slots);
    return true;
}

bool hw_word_barrier(struct hw_team *team, enum hw_patience patience) {
    struct swap swap = {.kind = HW_COLL_BARRIER, .gives = true, .takes = true};
    return swap_words(team, swap, NULL, patience);
}

bool hw_word_broadcast(struct hw_team *team, void *data, size_t size, int root,
                       enum hw_patience patience) {
    struct swap swap = {.kind = HW_COLL_BROADCAST, .root = root, .size = size, .given = data};
    swap.gives = team->rank == root;
    swap.takes = !swap.gives;
    union word theirs = {0};
    if (!swap_words(team, swap, &theirs, patience))
        return false;
    if (swap.takes)
        store(data, theirs, size);
    return true;
}

bool hw_word_alltoall(struct hw_team *team, void *to, const void *from, size_t size,
                      enum hw_patience patience) {
    size_t own = team->rank ? size : 0;
    size_t other = size - own;
    struct swap swap = {.kind = HW_COLL_ALLTOALL, .size = size, .gives = true, .takes = true};
    swap.given = (const char *)from + other;
    union word theirs = {0};
    bool has_ended = swap_words(team, swap, &theirs, patience);
    /* Whoever takes over a posted call counts on this copy. */
    store((char *)to + own, load((const char *)from + own, size), size);
    if (has_ended)
        store((char *)to + other, theirs, size);
    return has_ended;
}

bool hw_word_allreduce(struct hw_team *team, void *result, const void *mine, size_t size,
                       hw_reduce_kernel *kernel, enum hw_patience patience) {
    struct swap swap = {
        .kind = HW_COLL_ALLREDUCE, .size = size, .gives = true, .takes = true, .given = mine};
    union word theirs = {0};
    if (!swap_words(team, swap, &theirs, patience))
        return false;
    kernel(result, team->rank ? &theirs : mine, team->rank ? mine : &theirs, 1);
    return true;
}
