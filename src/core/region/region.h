/* A region is memory that other ranks may put to, get from and apply atomics to (see access.h).
 *
 *   region   this rank's range of memory, and a target for each member
 *   card     what another rank needs to know to reach it; plain bytes that the faces exchange
 *   target   one member's range as seen from here, addressed by offset
 *
 * coll/region.h makes a region over a team. A face that hands out cards in its own way opens a
 * region and connects targets itself; a target may then lie anywhere, not only in `targets`. */
#pragma once

#include "core/region/mappable.h"

struct hw_card {
    uint64_t address, size; /* in the owner */
    uint64_t key;           /* names the region in packets */
    struct hw_place place;  /* if the range lies in mappable memory */
};

struct hw_target {
    char *base;                 /* where the range is mapped here */
    _Atomic size_t mapped_size; /* its size once it is, else 0 */
    struct hw_card card;
    int peer;
    int local_rank; /* or -1 */
    /* Set by a face whose programs wait for every access. Waking the peer's helper can then be left
     * to that wait. */
    bool is_always_awaited;
    struct hw_lock *lock; /* where the region's is mapped here, if it takes accumulates */
};

struct hw_region {
    char *base;
    struct hw_card card;
    struct hw_target *targets;
    /* If set, says which parts of the range packets may touch. The helper thread calls it. */
    bool (*_Atomic admits)(struct hw_region *region, size_t offset, size_t size);
    /* If set, describes the piece that holds an offset, or gives a size of 0. Likewise. */
    struct hw_card (*_Atomic find)(struct hw_region *region, size_t offset);
    struct hw_lock *_Atomic lock; /* if set, it takes accumulates; see accumulate.h */
    struct hw_exposure *exposure; /* to RDMA, once a large transfer has come */
    bool has_tried_exposure;
};

/* Exposes any range of this process, even (NULL, SIZE_MAX), whose offsets are addresses. It makes
 * `members` targets, which may be 0, and starts the helper thread if the job could need it. The
 * region stays in place until closed, and its hooks and lock may be set before the card is handed
 * out. Those are atomic, since what orders them before the helper's use passes through a peer. */
void hw_region_open(struct hw_region *region, void *base, size_t size, int members);
/* Local. Every access to it, and through its targets, must have completed. */
void hw_region_close(struct hw_region *region);

/* Whether others may be writing to private memory of this process through some region. */
bool hw_regions_expose_private_memory(void);

/* Cheap, and takes nothing that would need releasing. */
void hw_target_connect(struct hw_target *target, int peer, const struct hw_card *card);

/* For memory that is mapped here already. It needs no region. */
void hw_target_connect_mapped(struct hw_target *target, int peer, void *base, size_t size);

/* Whether the range is inside the target. */
HW_INLINE bool hw_target_holds(const struct hw_target *target, size_t offset, size_t size) {
    return offset <= target->card.size && size <= target->card.size - offset;
}

/* Whether the range is inside the target and already mapped, at `base + offset`. */
HW_INLINE bool hw_target_is_direct(const struct hw_target *target, size_t offset, size_t size) {
    /* Acquire pairs with the thread that set `base`. */
    size_t mapped = atomic_load_explicit(&target->mapped_size, memory_order_acquire);
    return HW_LIKELY(offset < mapped && size <= mapped - offset);
}

/* Maps the target if that is possible and not yet done. Returns whether `base` is valid. */
bool hw_target_map(struct hw_target *target);
