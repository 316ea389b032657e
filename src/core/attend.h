/* A program thread that has nothing to do in a wait attends to the service lane, since it answers
 * far sooner than a helper thread that must be woken, or than a kernel copy.
 *
 * Nothing tells when a wait ends. So the thread keeps publishing a time, a little ahead, until
 * which the node's other ranks may count on it. Past that they wake the helper after all. The time
 * is only a hint: whoever holds the service lane's lock serves it. */
#pragma once

#include "base/clock.h"
#include "core/lane.h"
#include "transport/shm/arena.h"

/* Set while the helper thread runs in a job of one node. */
extern atomic_bool hw_attends;

/* One poll of the service lane. Returns whether anything happened. */
bool hw_attend(bool renews_promise);

/* Makes the promise ahead of a wait that is likely to follow. For a while, waits then visit the
 * service lane from their first poll on. */
void hw_attend_soon(void);

extern atomic_uint hw_early_visits; /* that are left; it only tunes */
bool hw_attend_once(void);

/* For those first polls, and for loops that spin without polling. No lane is held. */
HW_INLINE bool hw_attend_early(void) {
    return HW_UNLIKELY(atomic_load_explicit(&hw_early_visits, memory_order_relaxed)) &&
           hw_attend_once();
}

/* Renews the promise from a handler, since one poll may serve long requests past its end. */
void hw_attend_renew(void);

/* Extends the promise over a kernel copy that a request asks for. */
void hw_attend_through_copy(size_t size);

/* The helper's poll. */
bool hw_attend_as_helper(void);

HW_INLINE bool hw_rank_attends(int local_rank) {
    const _Atomic uint64_t *until = &hw_arena_members[local_rank].attends_until;
    return hw_now() < atomic_load_explicit(until, memory_order_relaxed);
}

/* Keeps a link to a service lane of this node from waking the helper, while its rank attends. A
 * task watches over that until all is answered. All zero is a link that rings as usual. */
struct hw_hush {
    struct hw_link *link; /* while it is hushed */
    struct hw_bell *bell;
    struct hw_task watch;
    unsigned polls;
    bool is_answered; /* the sender sets this */
};

/* A sender brackets its requests with these, so that they travel while it reads the clock. The
 * second returns whether the link stays hushed. The lane is held. */
void hw_hush_begin(struct hw_hush *hush, struct hw_link *link);
bool hw_hush_review(struct hw_hush *hush, bool may_last);
