/* A tray is room for one long frame, and passes to whoever has read it. That end's cache holds the
 * lines, so its next long frame is written there without waiting for the other core. A short
 * frame, the ticket, gives the tray's frame its place among the others.
 *
 * Only traffic brings a tray back. In a one-way stream they all stay with the reader, and the ring
 * does the work. */
#pragma once

#include "transport/shm/ring.h"

struct hw_trays {
    struct hw_frame *in_hand;                 /* while its packet is with a handler */
    struct hw_frame *held[2 * HW_RING_TRAYS]; /* the one that was read last is on top */
    unsigned held_count;
    struct hw_ring *outgoing, *incoming;
};

struct hw_tray_ticket {
    uint16_t size;       /* of the tray's packet */
    uint8_t index;       /* among a ring's trays... */
    bool is_senders_own; /* ...and whether the ticket's sender writes that ring */
};

/* Each end starts with the trays of the ring that it writes. */
static inline void hw_trays_open(struct hw_trays *trays, struct hw_ring *outgoing,
                                 struct hw_ring *incoming) {
    *trays = (struct hw_trays){.outgoing = outgoing, .incoming = incoming};
    for (; trays->held_count < HW_RING_TRAYS; trays->held_count++)
        trays->held[trays->held_count] = (void *)outgoing->trays[trays->held_count];
}

/* The one to fill next. This end must hold some. */
HW_INLINE struct hw_frame *hw_trays_top(const struct hw_trays *trays) {
    return trays->held[trays->held_count - 1];
}

/* Takes the top one aside, to be filled at leisure and then put back. */
HW_INLINE struct hw_frame *hw_trays_take(struct hw_trays *trays) {
    return trays->held[--trays->held_count];
}

/* Gives up the top one. What publishes its ticket publishes the frame too. */
HW_INLINE struct hw_tray_ticket hw_trays_give_up(struct hw_trays *trays, unsigned kind,
                                                 size_t size) {
    struct hw_frame *tray = trays->held[--trays->held_count];
    tray->size = (uint16_t)size;
    tray->kind = (uint8_t)kind;
    bool is_own = (uintptr_t)tray - (uintptr_t)trays->outgoing < sizeof(struct hw_ring);
    const struct hw_ring *ring = is_own ? trays->outgoing : trays->incoming;
    size_t index = (size_t)((char *)tray - ring->trays[0]) / sizeof ring->trays[0];
    return (struct hw_tray_ticket){(uint16_t)size, (uint8_t)index, is_own};
}

/* The tray that a ticket stands for. It is put back once it has been read. */
HW_INLINE struct hw_frame *hw_trays_redeem(const struct hw_trays *trays, const void *packet) {
    const struct hw_tray_ticket *ticket = packet;
    struct hw_ring *ring = ticket->is_senders_own ? trays->incoming : trays->outgoing;
    char *tray = ring->trays[ticket->index];
    /* Left to itself, the processor would ask for only a few lines at first. */
    enum { AT_ONCE = 3 * HW_KIB };
    size_t wanted = hw_min(sizeof(struct hw_frame) + ticket->size, AT_ONCE);
    for (size_t at = 0; at < wanted; at += HW_CACHE_LINE)
        __builtin_prefetch(tray + at);
    return (struct hw_frame *)tray;
}

HW_INLINE void hw_trays_put_back(struct hw_trays *trays, struct hw_frame *tray) {
    trays->held[trays->held_count++] = tray;
}

/* For a handler that wants its packet to last: the tray that it lies on, or NULL. The handler's
 * side then puts the tray back. */
HW_INLINE struct hw_frame *hw_trays_borrow(struct hw_trays *trays) {
    struct hw_frame *tray = trays->in_hand;
    trays->in_hand = NULL;
    return tray;
}
