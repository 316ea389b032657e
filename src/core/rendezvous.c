/* Large messages, once matched. The sender pushes pieces from the front while the receiver copies
 * them out, so both cores work. If pieces stop coming because the sender is away computing, the
 * receiver fetches from the back by kernel copy, until the two meet. */
#include "base/clock.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "core/protocol.h"
#include "core/wait.h"
#include "transport/shm/kernel_copy.h"

enum {
    /* A sender that is in the library answers far sooner, unless it has to be woken. */
    PATIENCE = 30 * HW_MICROSECOND,
    FETCH_SIZE = 256 * HW_KIB,
    /* Between these the sender polls, since its peer may be sending to it as well. */
    PIECES_PER_TURN = 8,
};

struct accept_packet {
    uint64_t size;
    uint32_t send_cookie, receive_cookie;
    uint8_t may_fetch; /* then the sender's buffer is in use until the receipt */
};

struct piece_header {
    uint32_t send_cookie, receive_cookie;
};

static enum hw_progress push(struct hw_outgoing *outgoing, struct hw_route *route) {
    (void)route;
    struct hw_send *send = HW_CONTAINER_OF(outgoing, struct hw_send, outgoing);
    struct piece_header header = {send->cookie, send->receive_cookie};
    for (int pieces = 0; send->sent < send->end; pieces++)
        if (pieces == PIECES_PER_TURN ||
            !hw_send_piece(send, HW_PACKET_PIECE, &header, sizeof header))
            return pieces ? HW_ADVANCED : HW_IDLE;
    send->state = HW_SEND_AWAITING;
    if (!send->wants_receipt)
        hw_send_finish(send);
    return HW_FINISHED;
}

void hw_on_accept(struct hw_link *from, const void *packet, size_t size) {
    const struct accept_packet *accept = packet;
    struct hw_route *route = hw_route_of(from);
    struct hw_send *send =
        size == sizeof *accept ? hw_send_named(route, accept->send_cookie) : NULL;
    if (!send || send->state != HW_SEND_AWAITING || send->sent > 0)
        return;
    send->state = HW_SEND_PUSHING;
    send->end = hw_min(accept->size, send->buffer.size);
    send->receive_cookie = accept->receive_cookie;
    send->wants_receipt = accept->may_fetch;
    send->outgoing.emit = push;
    hw_route_submit(route, HW_QUEUE_BULK, &send->outgoing);
}

static void finish(struct hw_receive *receive) {
    struct hw_transfer *transfer = &receive->transfer;
    hw_table_remove(&hw_route_lane(transfer->route)->receives, transfer->cookie);
    if (transfer->address) {
        hw_list_remove(&transfer->node);
        hw_post_receipt(transfer->route, transfer->send_cookie, false);
    }
    hw_completion_finish(&receive->done);
}

void hw_on_piece(struct hw_link *from, const void *packet, size_t size) {
    const struct piece_header *header = packet;
    struct hw_route *route = hw_route_of(from);
    if (size < HW_PACKET_LINE)
        return;
    route->quiet_since = 0;
    struct hw_receive *receive =
        hw_table_find(&hw_route_lane(route)->receives, header->receive_cookie);
    /* A piece is late if a fetch has finished its receive. */
    if (!receive || receive->transfer.route != route ||
        receive->transfer.send_cookie != header->send_cookie)
        return;

    struct hw_transfer *transfer = &receive->transfer;
    size = hw_min(size - HW_PACKET_LINE, transfer->back - transfer->front);
    hw_receive_store(&receive->buffer, transfer->front, (const char *)packet + HW_PACKET_LINE,
                     size);
    transfer->front += size;
    if (transfer->front == transfer->back)
        finish(receive);
}

static bool read_from_sender(const struct hw_receive *receive, size_t offset, size_t size) {
    const struct hw_transfer *transfer = &receive->transfer;
    int sender = transfer->route->link.local_rank;
    if (!receive->buffer.layout)
        return hw_kernel_read(sender, receive->buffer.base + offset, transfer->address + offset,
                              size);
    void *packed = hw_allocate(size);
    bool was_read = hw_kernel_read(sender, packed, transfer->address + offset, size);
    if (was_read)
        hw_unpack(&receive->buffer, offset, packed, size);
    free(packed);
    return was_read;
}

static void fetch(struct hw_receive *receive) {
    struct hw_transfer *transfer = &receive->transfer;
    size_t size = hw_min(transfer->back - transfer->front, FETCH_SIZE);
    if (!read_from_sender(receive, transfer->back - size, size)) {
        /* The pieces will do it all. */
        hw_list_remove(&transfer->node);
        hw_list_init(&transfer->node);
        return;
    }
    hw_count(&hw_route_lane(transfer->route)->counters, HW_COUNTER_KERNEL_COPY_BYTES,
             (int64_t)size);
    transfer->back -= size;
    if (transfer->front == transfer->back)
        finish(receive);
}

static enum hw_progress watch_sender(struct hw_task *task) {
    struct hw_route *route = HW_CONTAINER_OF(task, struct hw_route, watch);
    if (hw_list_is_empty(&route->transfers))
        return HW_FINISHED;
    /* Reading the clock is left to the second quiet poll in a row. */
    if (route->quiet_since <= 1) {
        route->quiet_since = route->quiet_since ? hw_now() : 1;
        return HW_IDLE;
    }
    if (hw_now() - route->quiet_since < PATIENCE)
        return HW_IDLE;
    fetch(HW_CONTAINER_OF(route->transfers.next, struct hw_receive, transfer.node));
    return HW_ADVANCED;
}

static void take_own(struct hw_receive *receive, struct hw_send *send, size_t size) {
    hw_buffer_copy(&receive->buffer, &send->buffer, size);
    hw_send_finish(send);
    hw_completion_finish(&receive->done);
    hw_wake_threads();
}

void hw_rendezvous_accept(struct hw_receive *receive, struct hw_route *route,
                          const struct hw_offer *offer) {
    size_t size = hw_min(offer->size, receive->buffer.size);
    if (size == 0) {
        hw_post_receipt(route, offer->cookie, false);
        hw_completion_finish(&receive->done);
        return;
    }
    if (route->link.peer == hw_job.rank) {
        take_own(receive, hw_send_named(route, offer->cookie), size);
        return;
    }
    if (route->link.stream && offer->is_exposed && hw_rendezvous_read(receive, route, offer))
        return;

    struct hw_lane *lane = hw_route_lane(route);
    bool may_fetch = offer->address && hw_kernel_copy_allowed(route->link.local_rank);
    struct hw_transfer *transfer = &receive->transfer;
    *transfer = (struct hw_transfer){.route = route,
                                     .cookie = hw_table_add(&lane->receives, receive),
                                     .send_cookie = offer->cookie,
                                     .address = may_fetch ? offer->address : 0,
                                     .back = size};
    struct accept_packet accept = {size, offer->cookie, transfer->cookie, may_fetch};
    hw_route_post(route, HW_PACKET_ACCEPT, &accept, sizeof accept, NULL, 0);
    if (!may_fetch)
        return;
    if (hw_list_is_empty(&route->transfers))
        route->quiet_since = 0;
    hw_list_append(&route->transfers, &transfer->node);
    route->watch.advance = watch_sender;
    route->watch.holds_lane = true;
    hw_task_schedule(lane, &route->watch);
}
