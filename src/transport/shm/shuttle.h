/* A shuttle is one cache line that carries short frames both ways between two ends of a link. Who
 * last received a frame on it may send the next.
 *
 * On a ring, an answer crosses the cores twice: the writer takes the line from its polling reader,
 * who then fetches it back. The shuttle is already in the cache of whoever answers.
 *
 * That holds only while the ends take turns. When frames cross, as in an exchange, two rings are
 * quicker, so the end that notices keeps the shuttle for a while.
 *
 * Its stamp is the position that the sender's ring had reached, which places the frame among the
 * ring's. So a reader looks at the ring first, then at the shuttle, and prefers the shuttle. */
#pragma once

#include "transport/shm/ring.h"

#include <string.h>

/* Frames until the next try, which costs an exchange about one frame's time. */
enum { HW_SHUTTLE_REST = 64 };

struct hw_shuttle {
    struct hw_frame *line; /* NULL until each end has a ring to the other */
    bool is_here, is_away; /* neither, without a line or during a rest */
    bool has_cargo;
    bool is_distant; /* to judge by the time that an answer lately took */
    uint8_t rest;
    uint16_t watches;             /* of which some are timed */
    unsigned own_mark, peer_mark; /* tell an end's own frame from the answer to it */
    unsigned arrivals; /* shows progress to the deadlock detector, as a ring's position does */
    /* The last frame, copied at once so that its handler can answer on the line. */
    _Alignas(struct hw_frame) char cargo[HW_CACHE_LINE];
};

/* The first end's ring holds the line, and that end sends first. */
static inline void hw_shuttle_open(struct hw_shuttle *shuttle, struct hw_ring *outgoing,
                                   struct hw_ring *incoming, bool is_first) {
    *shuttle = (struct hw_shuttle){.line = (void *)(is_first ? outgoing : incoming)->shuttle,
                                   .is_here = is_first,
                                   .is_away = !is_first,
                                   .own_mark = 1 + is_first,
                                   .peer_mark = 1 + !is_first};
}

HW_INLINE bool hw_shuttle_takes(const struct hw_shuttle *shuttle, size_t size) {
    return size <= HW_PACKET_LINE && shuttle->is_here;
}

HW_INLINE void hw_shuttle_send(struct hw_shuttle *shuttle, const struct hw_ring_writer *writer,
                               const struct hw_ring_reader *reader, unsigned kind, size_t size) {
    struct hw_frame *frame = shuttle->line;
    unsigned stamp = (unsigned)writer->position + shuttle->own_mark;
    frame->size = (uint16_t)size;
    frame->kind = (uint8_t)kind;
    frame->lines_read = (uint8_t)(reader->position / HW_CACHE_LINE);
    atomic_store_explicit(&frame->stamp, stamp, memory_order_release);
    shuttle->is_here = false;
    shuttle->is_away = true;
}

/* Before a look. A load alone would bring a shared copy of the line, and this end's answer would
 * then wait for one more trip between the cores. Between near ones a load is still the quicker. */
HW_INLINE void hw_shuttle_call_back(const struct hw_shuttle *shuttle) {
    if (shuttle->is_distant && shuttle->is_away)
        hw_prefetch_to_write(shuttle->line);
}

/* A frame has gone by the ring. */
HW_INLINE void hw_shuttle_pass(struct hw_shuttle *shuttle) {
    if (HW_UNLIKELY(shuttle->rest) && --shuttle->rest == 0)
        shuttle->is_here = true;
}

/* The frame that comes before the one at the reader's position, or NULL. */
HW_INLINE const struct hw_frame *hw_shuttle_peek(struct hw_shuttle *shuttle,
                                                 const struct hw_ring_writer *writer,
                                                 const struct hw_ring_reader *reader) {
    const struct hw_frame *cargo = (const struct hw_frame *)shuttle->cargo;
    if (shuttle->has_cargo)
        return cargo;
    /* Acquire pairs with the peer's send, before which it had finished with the line. */
    if (!shuttle->is_away || atomic_load_explicit(&shuttle->line->stamp, memory_order_acquire) !=
                                 (unsigned)reader->position + shuttle->peer_mark)
        return NULL;
    memcpy(shuttle->cargo, shuttle->line, HW_CACHE_LINE);
    if (HW_LIKELY(cargo->lines_read == (uint8_t)(writer->position / HW_CACHE_LINE)))
        shuttle->is_here = true;
    else
        shuttle->rest = HW_SHUTTLE_REST;
    shuttle->is_away = false;
    shuttle->has_cargo = true;
    shuttle->arrivals++;
    return cargo;
}
