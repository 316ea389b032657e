/* Transports carry packets between processes, reliably and in order.
 *
 *   port   where one lane of this process receives, from all transports
 *   link   from a port to one lane of one peer; replies go back on the link that a packet came by
 *
 * A packet is written in place: reserve, fill, commit. One thread at a time uses a port and its
 * links. A busy link on this node has a ring, which is written inline; all else is a call. */
#pragma once

#include "transport/peer.h"
#include "transport/shm/bell.h"
#include "transport/shm/inbox.h"
#include "transport/shm/shuttle.h"
#include "transport/shm/trays.h"

enum {
    HW_PROGRAM_LANES = 8,               /* for the program's threads */
    HW_SERVICE_LANE = HW_PROGRAM_LANES, /* for the helper thread, with a bell of its own */
    HW_LANES,
    HW_PACKET_KINDS = 255,              /* the next kind is the transports' own */
    HW_PACKET_TICKET = HW_PACKET_KINDS, /* the one that stands for a tray; see trays.h */
};

struct hw_link;
struct hw_port;

struct hw_transport {
    void *(*reserve)(struct hw_link *link, size_t size);
    void (*commit)(struct hw_link *link, unsigned kind, size_t size);
    /* Whether packets with this many bytes in all would be taken without waiting for the peer. */
    bool (*has_room)(struct hw_link *link, size_t size);
};

struct hw_link {
    struct hw_ring_writer writer;
    struct hw_ring_reader reader;
    struct hw_bell *bell; /* the peer's */
    struct hw_shuttle shuttle;
    const struct hw_transport *transport;
    struct hw_port *port;
    int peer, remote_lane;
    int local_rank; /* the peer's, or -1 */

    struct hw_trays trays;
    struct hw_inbox_writer inbox;
    unsigned inbox_packets;
    bool outgrows_inbox;

    bool is_corked;           /* set around a commit when another packet will follow at once */
    struct hw_stream *stream; /* to another node */
};

struct hw_port {
    struct hw_inbox *inbox;
    struct hw_link **rings; /* the links whose peers have a ring into this port */
    size_t ring_count;
    struct hw_bell *bell;
    int lane;
    /* Finds the link that a packet came by; the layer above keeps them. */
    struct hw_link *(*link_to)(struct hw_port *port, int peer, int remote_lane);
};

/* The packet is aligned to 8 bytes, and lasts until the handler returns. */
typedef void hw_packet_handler(struct hw_link *from, const void *packet, size_t size);
extern hw_packet_handler *hw_packet_handlers[HW_PACKET_KINDS];
/* The kinds whose handlers take more than HW_PACKET_MAX, which the network may bring. */
extern bool hw_packet_may_be_long[HW_PACKET_KINDS];

/* Collective over the job, once in a process. */
void hw_transport_start(void);

/* Returns once all that this process has sent would outlive it. It may send again afterwards. */
void hw_transport_stop(void);

/* The caller has set `lane` and `link_to`. */
void hw_port_open(struct hw_port *port);
void hw_link_open(struct hw_link *link, struct hw_port *port, int peer, int remote_lane);

/* Hands a bounded number of packets to their handlers, and returns whether there were any. It
 * stops early when `*pending` is 0, so that later messages stay where they are until wanted. */
bool hw_port_poll(struct hw_port *port, const atomic_long *pending);

/* Sleeps like hw_bell_sleep on the port's bell, which packets from other nodes then ring too. */
bool hw_port_sleep(struct hw_port *port, unsigned ticket, uint64_t nanoseconds);

/* For a caller that knows which link to watch: the next frame in its ring, which it must have. */
HW_INLINE const struct hw_frame *hw_link_peek(struct hw_link *link) {
    const struct hw_frame *frame = hw_ring_peek(&link->reader);
    const struct hw_frame *earlier = hw_shuttle_peek(&link->shuttle, &link->writer, &link->reader);
    if (earlier)
        return earlier;
    /* Only for an answer: in a stream it would take lines from under the writer. */
    if (!frame && link->writer.is_unanswered)
        hw_ring_expect(&link->reader);
    return frame;
}

HW_INLINE void hw_link_consume(struct hw_link *link, size_t size) {
    link->writer.is_unanswered = false;
    if (link->shuttle.has_cargo)
        link->shuttle.has_cargo = false;
    else if (hw_ring_consume(&link->reader, size))
        hw_bell_ring(link->bell);
}

/* Room for a packet of at most HW_PACKET_MAX bytes, or NULL until the peer has caught up. */
HW_INLINE void *hw_link_reserve(struct hw_link *link, size_t size) {
    if (hw_shuttle_takes(&link->shuttle, size))
        return link->shuttle.line->packet;
    void *packet = hw_ring_reserve(&link->writer, size);
    return HW_LIKELY(packet) ? packet : link->transport->reserve(link, size);
}

/* Sends the reserved packet. The size is the one reserved. */
HW_INLINE void hw_link_commit(struct hw_link *link, unsigned kind, size_t size) {
    if (hw_shuttle_takes(&link->shuttle, size)) {
        hw_shuttle_send(&link->shuttle, &link->writer, &link->reader, kind, size);
    } else if (HW_LIKELY(link->writer.ring)) {
        hw_ring_commit(&link->writer, kind, size);
        hw_shuttle_pass(&link->shuttle);
    } else {
        link->transport->commit(link, kind, size);
        return;
    }
    hw_bell_ring(link->bell);
}

/* Room on a tray, for a packet as long as a ring takes; or NULL. */
HW_INLINE void *hw_link_reserve_tray(struct hw_link *link) {
    if (link->trays.held_count == 0 || !hw_link_reserve(link, sizeof(struct hw_tray_ticket)))
        return NULL;
    return hw_trays_top(&link->trays)->packet;
}

HW_INLINE void hw_link_commit_tray(struct hw_link *link, unsigned kind, size_t size) {
    struct hw_tray_ticket *ticket = hw_link_reserve(link, sizeof *ticket);
    *ticket = hw_trays_give_up(&link->trays, kind, size);
    hw_link_commit(link, HW_PACKET_TICKET, sizeof *ticket);
}
