/* Put, get and atomics on a target. Each takes the first of these paths that is open to it:
 *
 *   mapped        loads, stores and processor atomics; inline, and complete on return
 *   kernel copy   unmapped memory on this node; complete on return
 *   packets       anywhere: origin.c sends them, and the target's helper thread runs service.c
 *
 * Operations from one lane to one target take effect in the order of their calls. Faces check
 * ranges and alignment for their own messages; here a bad one is fatal. No lane may be held: when
 * too many operations are under way a call waits for some, which takes no help from any program.
 * Layouts are held for as long as they are needed. */
#pragma once

#include "core/region/region.h"
#include "core/wait.h"
#include "data/atomic.h"
#include "data/bulk.h"
#include "data/copy.h"
#include "data/layout.h"

/* An operation that outlasts its call is counted into these, and later out. They may be the same.
 * Wait for them on `lane`. */
struct hw_access {
    struct hw_lane *lane;
    /* The caller's memory is its own again: a put's source is free, or the fetched data has come.
     * If NULL, the call returns only then. */
    struct hw_completion *local;
    /* The target has been written or read. May be NULL. */
    struct hw_completion *remote;
};

/* See data/atomic.h. */
struct hw_atomic {
    enum hw_atomic_op op;
    enum hw_type type;
    uint64_t operand, compare;
};

/* From here on the C library's copy wins, since nobody is reading behind it as in a pipeline. */
enum { HW_ACCESS_LONG_COPY = 3 * HW_KIB };

/* A word moves in one store. A larger copy may write a byte twice, which would undo the answer of
 * a rank that waits for a flag and then clears it. */
HW_INLINE void hw_access_copy(void *to, const void *from, size_t size) {
    if (HW_LIKELY(size == sizeof(uint64_t)))
        memcpy(to, from, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (size == sizeof(uint16_t))
        memcpy(to, from, sizeof(uint16_t));
    else if (size == sizeof(uint8_t))
        memcpy(to, from, sizeof(uint8_t));
    else if (size < HW_ACCESS_LONG_COPY)
        hw_copy(to, from, size);
    else
        hw_copy_in_bulk(to, from, size);
}

/* The target's side is items of `layout` from `offset` on, or plain bytes if that is NULL. It has
 * as many bytes as the caller's buffer. */
void hw_put_buffer(struct hw_target *target, size_t offset, const struct hw_layout *layout,
                   const struct hw_buffer *from, struct hw_access access);
void hw_get_buffer(struct hw_target *target, size_t offset, const struct hw_layout *layout,
                   const struct hw_buffer *to, struct hw_access access);

/* A short cut for 8 plain bytes to a target that is not mapped. */
void hw_put_word(struct hw_target *target, size_t offset, const void *word,
                 struct hw_access access);

HW_INLINE void hw_put(struct hw_target *target, size_t offset, const void *from, size_t size,
                      struct hw_access access) {
    if (hw_target_is_direct(target, offset, size))
        hw_access_copy(target->base + offset, from, size);
    else
        hw_put_buffer(target, offset, NULL, &(struct hw_buffer){(char *)from, size, NULL}, access);
}

HW_INLINE void hw_get(struct hw_target *target, size_t offset, void *to, size_t size,
                      struct hw_access access) {
    if (hw_target_is_direct(target, offset, size))
        hw_access_copy(to, target->base + offset, size);
    else
        hw_get_buffer(target, offset, NULL, &(struct hw_buffer){to, size, NULL}, access);
}

void hw_atomic_anywhere(struct hw_target *target, size_t offset, struct hw_atomic atomic,
                        void *fetched, struct hw_access access);

/* The old value goes to `fetched`, in the type's size, unless that is NULL. */
HW_INLINE void hw_atomic(struct hw_target *target, size_t offset, struct hw_atomic atomic,
                         void *fetched, struct hw_access access) {
    size_t size = hw_type_size(atomic.type);
    if (!hw_target_is_direct(target, offset, size)) {
        hw_atomic_anywhere(target, offset, atomic, fetched, access);
        return;
    }
    uint64_t old = hw_atomic_apply(target->base + offset, atomic.op, atomic.type, atomic.operand,
                                   atomic.compare);
    if (fetched)
        hw_bits_store(fetched, size, old);
}

/* Asks a region that has `find` for the piece that holds an offset, and waits for the answer. */
struct hw_card hw_target_find(const struct hw_target *target, size_t offset, struct hw_lane *lane);

/* Waits for those of the lane's operations that a later one to the same peer could overtake. */
void hw_access_order(struct hw_lane *lane);

/* What is counted in `remote` takes effect at each peer, in any of its regions, before what the
 * lane starts from now on. */
HW_INLINE void hw_access_fence(struct hw_lane *lane, const struct hw_completion *remote) {
    if (HW_UNLIKELY(!hw_completion_is_done(remote)))
        hw_access_order(lane);
    hw_checker_note_order();
    /* Orders mapped stores for a rank that acquires a later one. */
    atomic_thread_fence(memory_order_release);
}

/* This thread's short puts to unmapped memory since it last flushed or waited; see access.c. */
extern _Thread_local unsigned hw_access_burst;

HW_INLINE void hw_access_end_flush(void) {
    hw_access_burst = 0;
    hw_checker_note_order();
    /* Of two ranks that each put, flush and get, one must see the other's put. */
    atomic_thread_fence(memory_order_seq_cst);
}

/* What is counted in `completion`, and every mapped store so far, is complete on return. */
HW_INLINE void hw_access_flush(struct hw_lane *lane, const struct hw_completion *completion) {
    hw_wait(lane, completion);
    hw_access_end_flush();
}

/* Only waits, and only for what goes to one peer. */
void hw_access_await_peer(struct hw_lane *lane, const struct hw_completion *completion, int peer);

HW_INLINE void hw_access_flush_peer(struct hw_lane *lane, const struct hw_completion *completion,
                                    int peer) {
    hw_access_await_peer(lane, completion, peer);
    hw_access_end_flush();
}
