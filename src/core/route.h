/* Active messages. A route is a link together with what is waiting to go down it. Sending never
 * blocks and never polls: what finds no room joins one of the route's queues, each of which keeps
 * its order. Everything here is called with the lane held, as packet handlers are. */
#pragma once

#include "core/lane.h"
#include "data/copier.h"

/* Packet kinds, which index hw_packet_handlers. Their owners set the handlers when they start. */
enum hw_packet_kind {
    HW_PACKET_MESSAGE,
    HW_PACKET_OPENING,
    HW_PACKET_CONTINUATION,
    HW_PACKET_ACCEPT,
    HW_PACKET_PIECE,
    HW_PACKET_RECEIPT,
    HW_PACKET_RETRACT,
    HW_PACKET_PAUSE,
    HW_PACKET_ECHO,
    HW_PACKET_SNAPSHOT,
    /* Blocks of 16 kinds for the code above. */
    HW_PACKET_REGIONS = 32,
    HW_PACKET_COLLECTIVES = 48,
    HW_PACKET_MPI = 64,
    HW_PACKET_SHMEM = 80,
    HW_PACKET_GASNET = 96,
};

/* In order of priority. */
enum hw_queue {
    HW_QUEUE_CONTROL,  /* active messages; the peer always takes them */
    HW_QUEUE_MESSAGES, /* tagged messages; the peer may pause them */
    HW_QUEUE_BULK,     /* pieces of large transfers */
    HW_QUEUES
};

struct hw_route;

/* Something that has packets to send. */
struct hw_outgoing {
    struct hw_list node;
    /* Sends what the link has room for. It is off its queue during the call, so that on returning
     * HW_FINISHED it may already have been freed. */
    enum hw_progress (*emit)(struct hw_outgoing *outgoing, struct hw_route *route);
};

/* The message whose continuations are arriving: into a receive, or else into an arrival. */
struct hw_inflow {
    struct hw_receive *receive;
    struct hw_arrival *arrival;
    size_t size, arrived;
};

enum { HW_SIZE_CLASSES = 5 };

struct hw_route {
    unsigned blocked; /* a bit for each queue that is not empty, and the HW_ROUTE ones */
    uint64_t messages_sent, bytes_sent;
    struct hw_link link;
    struct hw_list queues[HW_QUEUES];
    struct hw_task flush;
    struct hw_copier copier;

    struct hw_inflow inflow;
    struct hw_list transfers; /* receives that could fetch their data if the peer stays away */
    struct hw_task watch;
    size_t incoming;           /* bytes of memory that the large messages under way will fill */
    const char *latest_buffer; /* of those */
    unsigned quiet_polls;
    uint64_t quiet_since, last_finished;
    struct hw_contest methods[HW_SIZE_CLASSES]; /* how large messages from the peer move */
    uint16_t invited[HW_SIZE_CLASSES];          /* long messages that the peer would take eagerly */
    unsigned trials;                            /* of those methods, under way */

    bool peer_is_paused;
    struct hw_list paused_node;
    size_t queued_bytes; /* in the copies that hw_route_post has made */
};

enum {
    HW_ROUTE_PAUSED = 1 << HW_QUEUES,
    HW_ROUTE_CONGESTED = 2 << HW_QUEUES, /* the peer has no room for replies; a face's to obey */
};

struct hw_route *hw_route_between(struct hw_lane *lane, int peer, int remote_lane);

/* To the same lane of the peer. A route is made on first use, and lasts as long as the process. */
HW_INLINE struct hw_route *hw_route_to(struct hw_lane *lane, int peer) {
    if (HW_LIKELY((size_t)peer < lane->routes.capacity && lane->routes.by_peer[peer]))
        return lane->routes.by_peer[peer];
    return hw_route_between(lane, peer, lane->port.lane);
}

HW_INLINE struct hw_route *hw_route_of(struct hw_link *link) {
    return HW_CONTAINER_OF(link, struct hw_route, link);
}

HW_INLINE struct hw_lane *hw_route_lane(const struct hw_route *route) {
    return HW_CONTAINER_OF(route->link.port, struct hw_lane, port);
}

/* Whether a packet of this queue may go now without overtaking another. */
HW_INLINE bool hw_route_is_clear(const struct hw_route *route, enum hw_queue queue) {
    return !(route->blocked & (1U << queue | (queue == HW_QUEUE_MESSAGES ? HW_ROUTE_PAUSED : 0)));
}

/* Room for a packet, to be sent with hw_link_commit; or NULL if it would have to queue. */
HW_INLINE void *hw_route_reserve(struct hw_route *route, enum hw_queue queue, size_t size) {
    return HW_LIKELY(hw_route_is_clear(route, queue)) ? hw_link_reserve(&route->link, size) : NULL;
}

/* Emits now if the queue is clear, and leaves the rest to polls. */
void hw_route_submit(struct hw_route *route, enum hw_queue queue, struct hw_outgoing *outgoing);

/* Gives a queue that is not paused a turn now, without waiting for a poll to get there. */
enum hw_progress hw_route_flush(struct hw_route *route, enum hw_queue queue);

/* Sends a control packet made of a header and a payload, or else queues a copy of it. A sender
 * that could flood a peer waits for hw_route_reserve instead. */
void hw_route_post(struct hw_route *route, unsigned kind, const void *header, size_t header_size,
                   const void *payload, size_t payload_size);

HW_INLINE void hw_route_post_word(struct hw_route *route, unsigned kind, int64_t word) {
    hw_route_post(route, kind, &word, sizeof word, NULL, 0);
}

void hw_route_pause(struct hw_route *route, bool paused);

/* Whether any route of the lane still has packets that it may send. */
bool hw_routes_are_busy(struct hw_lane *lane);

/* The program's tagged messages to a peer, from all its lanes. No lane is held. */
struct hw_sent {
    uint64_t routes, messages, bytes;
};

enum { HW_ALL_PEERS = -1 };

struct hw_sent hw_routes_sent(int peer);
