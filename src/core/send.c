/* The sender's end of tagged messages. */
#include "base/events.h"
#include "base/fatal.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "core/protocol.h"
#include "core/wait.h"
#include "transport/ofi/ofi.h"
#include "transport/ofi/rdma.h"

#include <string.h>

static struct hw_envelope envelope_for(const struct hw_team *team, enum hw_channel channel,
                                       int tag) {
    return (struct hw_envelope){team->id | channel, team->rank, tag};
}

/* Returns whether a poll is due. A sender that is slower than its receiver never waits for room,
 * and without these polls it would never hear that it has been paused. */
HW_INLINE bool count_message(struct hw_route *route, enum hw_channel channel, size_t size) {
    /* Between nodes a poll also sends what is held, which cuts a batch short. */
    enum { MESSAGES_PER_POLL = 256, MESSAGES_PER_NETWORK_POLL = 4096 };
    if (channel != HW_CHANNEL_PROGRAM)
        return false;
    route->bytes_sent += size;
    return ++route->messages_sent % MESSAGES_PER_POLL == 0 &&
           (!route->link.stream || route->messages_sent % MESSAGES_PER_NETWORK_POLL == 0);
}

HW_INLINE void give(struct hw_route *route, char *to, const struct hw_buffer *from, size_t offset,
                    size_t size) {
    if (route->link.local_rank >= 0)
        hw_copier_give(&route->copier, to, from, offset, size);
    else
        hw_pack(to, from, offset, size);
}

/* Sends part of a buffer after a header, if this end holds a tray. Since it has the tray's lines
 * in its cache, a plain copy is the fastest. */
static bool put_on_tray(struct hw_link *link, unsigned kind, const void *header, size_t header_size,
                        const struct hw_buffer *from, size_t offset, size_t size) {
    char *packet = hw_link_reserve_tray(link);
    if (!packet)
        return false;
    hw_move_short(packet, header, header_size);
    if (from->layout)
        hw_pack(packet + HW_PACKET_LINE, from, offset, size);
    else
        memcpy(packet + HW_PACKET_LINE, from->base + offset, size);
    hw_link_commit_tray(link, kind, HW_PACKET_LINE + size);
    return true;
}

/* Sends a whole message as one packet, if the link has room. */
HW_INLINE bool put_message(struct hw_route *route, struct hw_envelope envelope,
                           const struct hw_buffer *buffer) {
    size_t size = buffer->size;
    if (size > HW_SMALL_MAX &&
        put_on_tray(&route->link, HW_PACKET_MESSAGE, &envelope, sizeof envelope, buffer, 0, size))
        return true;
    size_t start = hw_message_start_for(size);
    char *packet = hw_link_reserve(&route->link, start + size);
    if (HW_UNLIKELY(!packet))
        return false;
    /* The first line is written last and in one go, since the polling reader keeps taking it. */
    if (size > HW_SMALL_MAX || buffer->layout) {
        give(route, packet + start, buffer, 0, size);
    } else {
        size_t head = hw_min(size, HW_PACKET_LINE - start);
        if (size > head)
            hw_copy(packet + HW_PACKET_LINE, buffer->base + head, size - head);
        hw_move_short(packet + start, buffer->base, head);
    }
    *(struct hw_envelope *)packet = envelope;
    hw_link_commit(&route->link, HW_PACKET_MESSAGE, start + size);
    return true;
}

HW_INLINE bool send_now(struct hw_team *team, enum hw_channel channel, int rank, int tag,
                        const void *data, size_t size) {
    struct hw_lane *lane = team->lane;
    int peer = hw_team_peer(team, rank);
    if (HW_UNLIKELY(peer == hw_job.rank))
        return false;
    hw_lane_enter(lane);
    struct hw_route *route = hw_route_to(lane, peer);
    struct hw_buffer buffer = hw_bytes(data, size);
    bool is_sent = HW_LIKELY(hw_route_is_clear(route, HW_QUEUE_MESSAGES)) &&
                   put_message(route, envelope_for(team, channel, tag), &buffer);
    bool is_poll_due = is_sent && count_message(route, channel, size);
    hw_lane_leave(lane);
    if (HW_UNLIKELY(is_poll_due))
        hw_lane_poll(lane, NULL);
    return is_sent;
}

static HW_NOINLINE bool send_lines_now(struct hw_team *team, enum hw_channel channel, int rank,
                                       int tag, const void *data, size_t size) {
    return size <= HW_ALWAYS_EAGER && send_now(team, channel, rank, tag, data, size);
}

/* A message that fits one cache line has a copy of the code to itself, with less to decide. */
bool hw_send_now(struct hw_team *team, enum hw_channel channel, int rank, int tag, const void *data,
                 size_t size) {
    if (size > HW_PACKET_LINE - sizeof(struct hw_envelope))
        return send_lines_now(team, channel, rank, tag, data, size);
    return send_now(team, channel, rank, tag, data, size);
}

void hw_send_finish(struct hw_send *send) {
    if (send->cookie) {
        hw_table_remove(&hw_route_lane(send->route)->sends, send->cookie);
        if (send->exposure)
            hw_rdma_withdraw(send->exposure);
    }
    hw_completion_finish(&send->done);
}

struct hw_send *hw_send_named(struct hw_route *route, uint32_t cookie) {
    struct hw_send *send = hw_table_find(&hw_route_lane(route)->sends, cookie);
    return send && send->route == route ? send : NULL;
}

/* A rank that has posted receives is probably being sent to, so its peer is not idle either. */
static bool is_exchanging(const struct hw_send *send) {
    return hw_count_of(&hw_route_lane(send->route)->counters, HW_COUNTER_POSTED_LENGTH) > 0;
}

static bool suits_trays(const struct hw_send *send) {
    return send->route->link.trays.held_count > 0 && send->end - send->sent > HW_SMALL_MAX;
}

/* The receiver copies one piece while the sender writes the next. Long pieces cost less each, but
 * only one of the two works during the first and the last. */
static size_t next_piece_size(const struct hw_send *send) {
    size_t left = send->end - send->sent;
    size_t size = HW_PAYLOAD_MAX;
    if (send->route->link.stream)
        size = HW_NETWORK_PIECE;
    else if (send->route->link.writer.ring && send->buffer.layout)
        size = send->buffer.size >= 3 * size ? size : size / 2;
    else if (send->route->link.writer.ring &&
             (hw_min(send->sent, left / 2) >= HW_RING_PAYLOAD_MAX || is_exchanging(send) ||
              suits_trays(send)))
        size = HW_RING_PAYLOAD_MAX;
    return hw_min(left, size);
}

/* Only for an eager message, whose emit_large waits for the loan's return. */
static bool may_lend(const struct hw_send *send) {
    return send->route->link.stream && send->state <= HW_SEND_CONTINUING && !send->buffer.layout &&
           send->end > HW_ALWAYS_EAGER;
}

bool hw_send_piece(struct hw_send *send, unsigned kind, const void *header, size_t header_size) {
    struct hw_link *link = &send->route->link;
    if (may_lend(send)) {
        size_t lent = hw_ofi_lend(link, kind, header, header_size, send->buffer.base + send->sent,
                                  send->end - send->sent);
        send->sent += lent;
        if (lent)
            return true;
    }
    size_t size = next_piece_size(send);
    if (suits_trays(send) &&
        put_on_tray(link, kind, header, header_size, &send->buffer, send->sent, size)) {
        send->sent += size;
        return true;
    }
    char *packet = hw_link_reserve(link, HW_PACKET_LINE + size);
    if (!packet)
        return false;
    give(send->route, packet + HW_PACKET_LINE, &send->buffer, send->sent, size);
    if (header_size)
        memcpy(packet, header, header_size);
    send->sent += size;
    link->is_corked = send->sent < send->end;
    hw_link_commit(link, kind, HW_PACKET_LINE + size);
    link->is_corked = false;
    return true;
}

static enum hw_progress emit_small(struct hw_outgoing *outgoing, struct hw_route *route) {
    struct hw_send *send = HW_CONTAINER_OF(outgoing, struct hw_send, outgoing);
    if (!put_message(route, send->envelope, &send->buffer))
        return HW_IDLE;
    hw_send_finish(send);
    return HW_FINISHED;
}

/* Whether a message may go eagerly, and the link would take all its pieces now. */
static bool fits_eagerly(struct hw_link *link, const struct hw_buffer *buffer) {
    size_t size = buffer->size, headers = size / 32 + HW_KIB;
    size_t on_trays = link->trays.held_count * (buffer->layout ? 0 : (size_t)HW_RING_PAYLOAD_MAX);
    return size <= hw_min(hw_settings.eager_limit, HW_EAGER_MAX) &&
           link->transport->has_room(link, size - hw_min(size, on_trays) + headers);
}

static bool goes_eagerly(const struct hw_send *send, struct hw_route *route) {
    size_t size = send->buffer.size;
    if (size <= HW_ALWAYS_EAGER || send->mode == HW_SEND_EAGER)
        return true;
    /* One that did not fit would leave its receiver waiting for this rank's next call. */
    if (!fits_eagerly(&route->link, &send->buffer))
        return false;
    if (size <= HW_FREELY_EAGER)
        return true;
    if (!route->link.writer.ring)
        return !route->link.stream || send->buffer.layout || !hw_rdma_beats_eager(size);
    uint16_t *invited = &route->invited[hw_size_class(size)];
    if (*invited == 0)
        return false;
    --*invited;
    return true;
}

static void count_rendezvous(const struct hw_send *send) {
    if (send->envelope.context % HW_CHANNELS != HW_CHANNEL_PROGRAM)
        return;
    hw_count(&hw_route_lane(send->route)->counters, HW_COUNTER_RENDEZVOUS_SENDS, 1);
    hw_event_raise(HW_EVENT_RENDEZVOUS, send->route->link.peer, send->envelope.tag,
                   (int64_t)send->buffer.size);
}

static bool emit_opening(struct hw_send *send, struct hw_route *route) {
    struct hw_lane *lane = hw_route_lane(route);
    struct hw_opening_packet opening = {send->envelope, {.size = send->buffer.size}};
    opening.offer.is_mapped =
        send->buffer.size > HW_FREELY_EAGER && send->mode != HW_SEND_EAGER &&
        hw_buffer_find_place(&route->link, &send->buffer, &opening.offer.place);
    bool is_eager = !opening.offer.is_mapped && goes_eagerly(send, route);
    if (!send->cookie && (!is_eager || send->mode == HW_SEND_SYNCHRONOUS))
        send->cookie = hw_table_add(&lane->sends, send);
    send->wants_receipt = send->mode == HW_SEND_SYNCHRONOUS;

    if (!is_eager || send->wants_receipt)
        opening.offer.cookie = send->cookie;
    if (!is_eager) {
        opening.offer.is_rendezvous = true;
        if (!opening.offer.is_mapped && !send->buffer.layout)
            opening.offer.address = (uintptr_t)send->buffer.base;
        if (route->link.stream)
            hw_rendezvous_expose(send, &opening.offer);
        send->wants_receipt = true;
    }
    send->end = is_eager ? send->buffer.size : 0;
    if (!hw_send_piece(send, HW_PACKET_OPENING, &opening, sizeof opening))
        return false;
    if (!is_eager)
        count_rendezvous(send);
    return true;
}

static void post_retract(struct hw_send *send) {
    struct hw_retract_packet retract = {send->envelope.context, send->cookie};
    hw_route_post(send->route, HW_PACKET_RETRACT, &retract, sizeof retract, NULL, 0);
}

static enum hw_progress emit_large(struct hw_outgoing *outgoing, struct hw_route *route) {
    struct hw_send *send = HW_CONTAINER_OF(outgoing, struct hw_send, outgoing);
    enum hw_progress progress = HW_IDLE;
    if (send->state == HW_SEND_QUEUED) {
        if (!emit_opening(send, route))
            return HW_IDLE;
        send->state = HW_SEND_CONTINUING;
        progress = HW_ADVANCED;
    }
    for (; send->sent < send->end; progress = HW_ADVANCED)
        if (!hw_send_piece(send, HW_PACKET_CONTINUATION, NULL, 0))
            return progress;
    if (may_lend(send) && hw_ofi_has_loans(&route->link))
        return progress;
    send->state = HW_SEND_AWAITING;
    if (!send->wants_receipt)
        hw_send_finish(send);
    else if (send->wants_retraction)
        post_retract(send);
    return HW_FINISHED;
}

void hw_send_start(struct hw_send *send, struct hw_team *team, enum hw_channel channel, int rank,
                   int tag, const struct hw_buffer *buffer, enum hw_send_mode mode) {
    bool is_small = buffer->size <= HW_SMALL_MAX && mode == HW_SEND_STANDARD;
    *send = (struct hw_send){.done = {1},
                             .mode = (uint8_t)mode,
                             .envelope = envelope_for(team, channel, tag),
                             .outgoing.emit = is_small ? emit_small : emit_large};
    hw_buffer_assign(&send->buffer, buffer);
    struct hw_lane *lane = team->lane;
    int peer = hw_team_peer(team, rank);
    hw_lane_enter(lane);
    send->route = hw_route_to(lane, peer);
    bool is_poll_due = count_message(send->route, channel, buffer->size);
    if (peer != hw_job.rank) {
        hw_route_submit(send->route, HW_QUEUE_MESSAGES, &send->outgoing);
    } else {
        if (buffer->size > HW_ALWAYS_EAGER)
            count_rendezvous(send);
        hw_deliver_own(send);
    }
    hw_lane_leave(lane);
    if (is_poll_due)
        hw_lane_poll(lane, NULL);
}

bool hw_send_eagerly(struct hw_team *team, enum hw_channel channel, int rank, int tag,
                     const struct hw_buffer *buffer) {
    struct hw_lane *lane = team->lane;
    hw_lane_enter(lane);
    struct hw_route *route = hw_route_to(lane, hw_team_peer(team, rank));
    /* The network would borrow the buffer. */
    bool is_sent = route->link.local_rank >= 0 && hw_route_is_clear(route, HW_QUEUE_MESSAGES) &&
                   fits_eagerly(&route->link, buffer);
    bool is_poll_due = is_sent && count_message(route, channel, buffer->size);
    if (is_sent) {
        struct hw_send send = {.mode = HW_SEND_EAGER,
                               .buffer = *buffer,
                               .envelope = envelope_for(team, channel, tag),
                               .route = route};
        enum hw_progress progress = emit_large(&send.outgoing, route);
        HW_ASSERT(progress == HW_FINISHED);
    }
    hw_lane_leave(lane);
    if (is_poll_due)
        hw_lane_poll(lane, NULL);
    return is_sent;
}

bool hw_exchange_own(struct hw_team *team, int rank, const struct hw_buffer *from,
                     const struct hw_buffer *to) {
    if (hw_team_peer(team, rank) != hw_job.rank || from->size > hw_min(to->size, HW_ALWAYS_EAGER) ||
        HW_UNLIKELY(hw_under_asan))
        return false;
    struct hw_context *context = team->contexts[HW_CHANNEL_PROGRAM];
    hw_lane_enter(team->lane);
    bool is_alone =
        hw_list_is_empty(&context->posted.order) && hw_list_is_empty(&context->unexpected.order);
    bool is_poll_due = is_alone && count_message(hw_route_to(team->lane, hw_job.rank),
                                                 HW_CHANNEL_PROGRAM, from->size);
    hw_lane_leave(team->lane);
    if (is_alone && from != to)
        hw_buffer_copy(to, from, from->size);
    if (is_poll_due)
        hw_lane_poll(team->lane, NULL);
    return is_alone;
}

void hw_on_receipt(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_receipt_packet *receipt = packet;
    struct hw_send *send =
        size == sizeof *receipt ? hw_send_named(hw_route_of(from), receipt->cookie) : NULL;
    if (!send || send->state == HW_SEND_QUEUED)
        return;
    send->was_cancelled = receipt->was_cancelled;
    send->wants_receipt = false;
    if (send->state == HW_SEND_CONTINUING)
        return;
    /* The receiver has fetched the rest by itself. */
    if (send->state == HW_SEND_PUSHING)
        hw_list_remove(&send->outgoing.node);
    hw_send_finish(send);
}

void hw_send_cancel(struct hw_send *send, struct hw_team *team) {
    hw_lane_enter(team->lane);
    if (hw_completion_is_done(&send->done)) {
        /* Too late. */
    } else if (send->state == HW_SEND_QUEUED) {
        hw_list_remove(&send->outgoing.node);
        send->was_cancelled = true;
        hw_send_finish(send);
    } else if (send->state == HW_SEND_CONTINUING) {
        /* The receiver gives back only whole messages. */
        send->wants_retraction = true;
    } else if (send->state == HW_SEND_AWAITING) {
        post_retract(send);
    }
    hw_lane_leave(team->lane);
    hw_wake_threads();
}
