/* The transport within a node. A link starts on the peer's inbox, and moves to a ring of its own
 * once it proves busy, if the peer still has a ring to give. */
#pragma once

#include "transport/transport.h"

/* Every rank offers before a boot fence and joins after it. */
void hw_shm_offer(void);
void hw_shm_join(void);

struct hw_bell *hw_shm_bell(int local_rank, int lane);
void hw_shm_open_port(struct hw_port *port);
void hw_shm_open_link(struct hw_link *link);

void hw_shm_deliver_tray(struct hw_link *from, const void *ticket);
void hw_shm_drain_inbox(struct hw_port *port, const atomic_long *pending);

/* The most packets that one poll takes from one source, so that the others get their turn. */
enum { HW_POLL_BATCH = 64 };

HW_INLINE bool hw_is_still_wanted(const atomic_long *pending) {
    return !pending || atomic_load_explicit(pending, memory_order_relaxed) != 0;
}

HW_INLINE bool hw_shm_drain_ring(struct hw_link *link, const atomic_long *pending) {
    const struct hw_frame *frame = hw_link_peek(link);
    if (!frame)
        return false;
    int batch = HW_POLL_BATCH;
    do {
        size_t size = frame->size;
        if (size > HW_PACKET_LINE)
            hw_ring_prefetch_next(&link->reader, size);
        if (HW_UNLIKELY(frame->kind == HW_PACKET_TICKET))
            hw_shm_deliver_tray(link, frame->packet);
        else
            hw_packet_handlers[frame->kind](link, frame->packet, size);
        hw_link_consume(link, size);
    } while (--batch && hw_is_still_wanted(pending) && (frame = hw_link_peek(link)));
    return true;
}

HW_INLINE bool hw_shm_poll(struct hw_port *port, const atomic_long *pending) {
    bool found = false;
    if (HW_UNLIKELY(hw_inbox_peek(port->inbox))) {
        hw_shm_drain_inbox(port, pending);
        found = true;
    }
    for (size_t i = 0; i < port->ring_count; i++)
        found |= hw_shm_drain_ring(port->rings[i], pending);
    return found;
}
