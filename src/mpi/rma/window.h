/* Windows.
 *
 *   window    two regions: the user's memory, and a `struct control` that peers synchronise through
 *   member    one rank of a window as seen from here: its two targets, and the epoch towards it
 *
 *   window.c, shared.c   making and freeing; attributes.c has hints and attributes
 *   dynamic.c            attached memory, and what origins have learnt of it
 *   active.c, passive.c  the two kinds of epoch; epoch.c has what they share, and lock.c the lock
 *   transfer.c           put and get; accumulate.c has the rest. Both start from access.h.
 *
 * Synchronisation is made of atomics on the control region, so like the data it needs nothing of
 * the target's program. */
#pragma once

#include "core/region/accumulate.h"
#include "mpi/comm/comm.h"

#pragma GCC visibility push(hidden)

struct control {
    HW_OWN_LINE struct hw_lock accumulating;
    HW_OWN_LINE uint64_t holders, tickets, served; /* the window's lock; see lock.c */
    HW_OWN_LINE _Atomic uint64_t detachments;      /* so far */
    HW_OWN_LINE _Atomic uint64_t completions;      /* calls of MPI_Win_complete towards this rank */
    _Atomic uint64_t posts[];                      /* a bit for each rank, which its posts flip */
};

/* The access epoch. Several locks make one. */
enum epoch {
    EPOCH_NONE,
    EPOCH_FENCED, /* a fence that no access has followed, so any epoch may begin instead */
    EPOCH_START,
    EPOCH_LOCK,
    EPOCH_FENCE, /* from here on, every member is open */
    EPOCH_LOCK_ALL,
};

/* Why a member is open in an epoch that not all are. */
enum opening { CLOSED, STARTED, LOCKED_SHARED, LOCKED_EXCLUSIVE, LOCKED_UNCHECKED };

struct member {
    struct hw_target data;
    MPI_Aint unit;
    _Atomic uint8_t opening;
    bool post_bit; /* as it was after the last post that a start has used */
    struct hw_target control;
    void *known_pieces; /* of a dynamic window: a tree, and what tells when it is stale */
    uint64_t known_version;
};

struct ranks {
    int *list;
    size_t count, capacity;
};

struct window {
    struct object object;
    struct member *members;
    int size, flavor;
    int static_size; /* `size`, or 0 in a dynamic window, which the fast paths leave alone */
    _Atomic uint8_t epoch;
    atomic_bool has_made_requests;
    struct hw_lane *lane;
    struct hw_completion local, remote;

    struct hw_lock guard; /* over changes of epoch, hints and known pieces; never held in a wait */
    int locks;            /* members that MPI_Win_lock has opened */
    atomic_ulong epochs;  /* changes of `epoch` so far */
    enum opening opening_of_all;
    struct ranks started;
    atomic_bool is_exposed;
    uint64_t completions_due;

    struct comm *comm; /* its own */
    struct control *control;
    struct hw_region data_region, control_region;
    void *allocation; /* to be freed with the window */

    struct hw_lock pieces_lock; /* the helper thread takes it too */
    void *pieces;               /* a tree of what is attached */
    size_t empty_pieces;

    void *base;
    MPI_Aint bytes;
    int unit;
    struct info hints;
};

#define NEED_WINDOW(handle) ((struct window *)NEED(NULL, KIND_WIN, handle))

/* Relaxed, here and below: a program orders an epoch's start before its threads' accesses. */
HW_INLINE enum epoch epoch_of(const struct window *window) {
    return atomic_load_explicit(&window->epoch, memory_order_relaxed);
}

HW_INLINE void epoch_set(struct window *window, enum epoch epoch) {
    atomic_store_explicit(&window->epoch, epoch, memory_order_relaxed);
    /* Threads may lose an increment, since only a change matters. */
    unsigned long epochs = atomic_load_explicit(&window->epochs, memory_order_relaxed);
    atomic_store_explicit(&window->epochs, epochs + 1, memory_order_relaxed);
}

HW_INLINE enum opening opening_of(const struct member *member) {
    return atomic_load_explicit(&member->opening, memory_order_relaxed);
}

HW_INLINE void opening_set(struct member *member, enum opening opening) {
    atomic_store_explicit(&member->opening, opening, memory_order_relaxed);
}

HW_INLINE bool epoch_is_idle(enum epoch epoch) {
    return epoch <= EPOCH_FENCED;
}

HW_INLINE bool epoch_is_passive(enum epoch epoch) {
    return epoch == EPOCH_LOCK_ALL || epoch == EPOCH_LOCK;
}

HW_INLINE bool member_is_open(const struct window *window, const struct member *member) {
    return epoch_of(window) >= EPOCH_FENCE || opening_of(member) != CLOSED;
}

/* For error texts, such as "an epoch of MPI_Win_start is open". */
const char *epoch_text(enum epoch epoch);
/* Opens an access epoch, unless another is in the way. */
HW_MUST_USE int epoch_begin(struct window *window, enum epoch epoch);

#define REQUIRE_ASSERTION(window, assertion, allowed)            \
    REQUIRE(window, !((assertion) & ~(allowed)), MPI_ERR_ASSERT, \
            "assert is %d, which has bits that this call does not take", assertion)

/* For operations that the next flush or the end of the epoch waits for. */
HW_INLINE struct hw_access window_access(struct window *window) {
    return (struct hw_access){window->lane, &window->local, &window->remote};
}

extern _Thread_local struct thread_state {
    unsigned calls_without_poll;
    bool owes_fence;
} rma_thread __attribute__((tls_model("initial-exec")));

/* A full fence would be half the cost of a put and a flush. Only a later read of a target can tell
 * that it was left out, so that read pays. An accumulate's lock is as good: taking it is a full
 * fence on x86-64, as this release is on AArch64. Programs read a shared window by themselves. */
HW_INLINE void fence_lazily(const struct window *window) {
    atomic_thread_fence(memory_order_release);
    if (window->flavor == MPI_WIN_FLAVOR_SHARED)
        atomic_thread_fence(memory_order_seq_cst);
    else
        rma_thread.owes_fence = true;
}

HW_INLINE void fence_before_reading(void) {
    if (rma_thread.owes_fence) {
        rma_thread.owes_fence = false;
        atomic_thread_fence(memory_order_seq_cst);
    }
}

/* For calls that programs spin on, such as flushes, while others need their messages or cores. */
HW_INLINE void poll_now_and_then(struct window *window) {
    enum { CALLS_PER_POLL = 128 };
    if (HW_UNLIKELY(++rma_thread.calls_without_poll % CALLS_PER_POLL == 0))
        hw_poll(window->lane);
}

/* Changes a word of a member's control once the accesses to that member have taken effect. */
void control_signal(struct window *window, struct member *member, size_t offset,
                    enum hw_atomic_op op, uint64_t operand);

/* `kind` is one of the LOCKED ones. A release is counted like an access. */
void lock_acquire(struct window *window, struct member *member, enum opening kind);
void lock_release(struct window *window, struct member *member, enum opening kind);

/* Keeps the hints that the standard defines for windows. */
void window_set_hints(struct window *window, const struct info *hints);

/* Collective. Gives every member its memory and its target, or else all ranks fail. */
HW_MUST_USE int shared_allocate(struct window *window, struct comm *parent, size_t alignment,
                                bool is_padded);

void dynamic_open(struct window *window);
void dynamic_close(struct window *window);
/* Checks that `there`, whose base is an address in the member, is attached. Unless it is scattered
 * over several pieces, `piece` is the one that holds it. */
HW_MUST_USE int dynamic_resolve(struct window *window, int rank, const struct hw_buffer *there,
                                struct hw_target *piece, bool *is_scattered);

#pragma GCC visibility pop
