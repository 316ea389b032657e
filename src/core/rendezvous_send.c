/* The sender's end of a large message. */
#include "core/rendezvous.h"
#include "transport/shm/kernel_copy.h"

#include <string.h>

/* Between turns the sender polls, since its peer may be sending to it as well. */
static bool ends_turn(const struct hw_link *link, int pieces) {
    enum { MOST_PIECES = 8 };
    return pieces == MOST_PIECES || (pieces && link->reader.ring && hw_ring_peek(&link->reader));
}

static bool report_written(struct hw_send *send, struct hw_piece_header header) {
    struct hw_link *link = &send->route->link;
    struct hw_piece_header *packet = hw_link_reserve(link, HW_PACKET_LINE);
    if (!packet)
        return false;
    header.written = send->sent;
    *packet = header;
    hw_link_commit(link, HW_PACKET_PIECE, HW_PACKET_LINE);
    send->has_written = false;
    return true;
}

static enum hw_progress push(struct hw_outgoing *outgoing, struct hw_route *route) {
    struct hw_send *send = HW_CONTAINER_OF(outgoing, struct hw_send, outgoing);
    struct hw_piece_header header = {send->cookie, send->receive_cookie, 0};
    if (send->has_written && !report_written(send, header))
        return HW_IDLE;
    for (int pieces = 0; send->sent < send->end; pieces++)
        if (ends_turn(&route->link, pieces) ||
            !hw_send_piece(send, HW_PACKET_PIECE, &header, sizeof header))
            return pieces ? HW_ADVANCED : HW_IDLE;
    send->state = HW_SEND_AWAITING;
    if (!send->wants_receipt)
        hw_send_finish(send);
    return HW_FINISHED;
}

/* If the kernel refuses, the half goes in pieces. */
static void write_half(struct hw_send *send, const struct hw_accept_packet *accept) {
    struct hw_route *route = send->route;
    char *mapped = accept->place.block_size ? hw_mappable_reach(&accept->place) : NULL;
    if (mapped)
        memcpy(mapped, send->buffer.base, send->end);
    else if (hw_kernel_write(route->link.local_rank, accept->address, send->buffer.base, send->end))
        hw_count(&hw_route_lane(route)->counters, HW_COUNTER_KERNEL_COPY_BYTES, (int64_t)send->end);
    else
        return;
    send->sent = send->end;
    send->has_written = true;
}

void hw_on_accept(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_accept_packet *accept = packet;
    struct hw_route *route = hw_route_of(from);
    struct hw_send *send =
        size == sizeof *accept ? hw_send_named(route, accept->send_cookie) : NULL;
    if (!send || send->state < HW_SEND_AWAITING)
        return;
    route->invited[hw_size_class(send->buffer.size)] = accept->invited;
    send->end = hw_min(accept->end, send->buffer.size);
    if (send->state == HW_SEND_PUSHING)
        return;
    if (accept->claim) {
        if (from->local_rank < 0 || !hw_inbox_take_claim(from->inbox.inbox, accept->claim))
            return;
        write_half(send, accept);
    }
    send->state = HW_SEND_PUSHING;
    send->receive_cookie = accept->receive_cookie;
    send->wants_receipt = accept->may_fetch;
    send->outgoing.emit = push;
    hw_route_submit(route, HW_QUEUE_BULK, &send->outgoing);
}
