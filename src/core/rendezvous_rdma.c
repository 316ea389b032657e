/* Large messages between nodes. The sender exposes its buffer with the offer, and the receiver
 * reads it straight into its own. If either end cannot, the message moves in pieces.
 */
#include "core/protocol.h"
#include "transport/ofi/rdma.h"

void hw_rendezvous_expose(struct hw_send *send, struct hw_offer *offer) {
    if (send->buffer.layout || !hw_rdma_suits(send->buffer.size, HW_ALWAYS_EAGER))
        return;
    /* An opening that found no room comes here again. */
    if (!send->exposure)
        send->exposure = hw_rdma_expose(&send->route->link, send->buffer.base, send->buffer.size,
                                        HW_RDMA_READABLE);
    if (send->exposure) {
        offer->is_exposed = true;
        offer->address = send->exposure->key.address;
        offer->key = send->exposure->key.key;
    }
}

static void finish(struct hw_link *link, void *argument) {
    struct hw_receive *receive = argument;
    hw_post_receipt(hw_route_of(link), receive->transfer.send_cookie, false);
    hw_completion_finish(&receive->done);
}

bool hw_rendezvous_read(struct hw_receive *receive, struct hw_route *route,
                        const struct hw_offer *offer) {
    receive->transfer.send_cookie = offer->cookie;
    struct hw_rdma_transfer transfer = {.here = receive->buffer.base,
                                        .there = {offer->key, offer->address},
                                        .size = hw_min(offer->size, receive->buffer.size),
                                        .finished = finish,
                                        .argument = receive};
    if (receive->buffer.layout || !hw_rdma_start(&route->link, &transfer))
        return false;
    hw_count(&hw_route_lane(route)->counters, HW_COUNTER_RDMA_BYTES, (int64_t)transfer.size);
    return true;
}
