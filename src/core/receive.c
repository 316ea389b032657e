/* The receiver's end of tagged messages. */
#include "base/clock.h"
#include "base/fatal.h"
#include "base/memory.h"
#include "core/budget.h"
#include "core/protocol.h"
#include "core/wait.h"
#include "data/layout.h"

void hw_post_receipt(struct hw_route *route, uint32_t cookie, bool was_cancelled) {
    struct hw_receipt_packet receipt = {cookie, was_cancelled};
    hw_route_post(route, HW_PACKET_RECEIPT, &receipt, sizeof receipt, NULL, 0);
}

HW_INLINE void unpost(struct hw_receive *receive) {
    struct hw_context *context = receive->context;
    hw_match_remove(&context->posted, &receive->entry);
    hw_count(context->counters, HW_COUNTER_POSTED_LENGTH, -1);
    receive->context = NULL;
}

static HW_COLD void show_to_asan(const struct hw_buffer *buffer, size_t size) {
    size = hw_min(size, buffer->size);
    for (size_t offset = 0; offset < size;) {
        struct iovec block;
        offset += hw_buffer_blocks(buffer, offset, size - offset, &block, &(size_t){1});
        hw_checker_will_write(block.iov_base, block.iov_len);
    }
}

HW_INLINE void show_to_checker(const struct hw_buffer *buffer, size_t size) {
    if (HW_UNLIKELY(hw_under_asan))
        show_to_asan(buffer, size);
}

/* Takes the receive that a message matches, if there is one, and gives it its status. */
HW_INLINE struct hw_receive *take_posted(struct hw_context *context,
                                         const struct hw_envelope *envelope, size_t size) {
    struct hw_entry *entry = hw_match_posted(context, envelope->source, envelope->tag);
    if (HW_UNLIKELY(!entry))
        return NULL;
    struct hw_receive *receive = HW_CONTAINER_OF(entry, struct hw_receive, entry);
    unpost(receive);
    receive->status = (struct hw_status){envelope->source, envelope->tag, size};
    return receive;
}

static size_t arrival_bytes(size_t size, bool is_rendezvous) {
    return sizeof(struct hw_arrival) + (is_rendezvous ? 0 : size);
}

static char *data_of(struct hw_arrival *arrival) {
    return arrival->tray ? arrival->tray->packet + HW_PACKET_LINE : arrival->copy;
}

/* A message that comes whole, and wants no answer, has no offer. */
static HW_NOINLINE struct hw_arrival *keep(struct hw_route *route, struct hw_context *context,
                                           const struct hw_envelope *envelope, size_t size,
                                           const struct hw_offer *offer, struct hw_frame *tray) {
    /* The index would take it for a wildcard. */
    if (envelope->source < 0 || envelope->tag < 0)
        hw_fatal("refused a malformed packet from rank %d: its source or tag is negative",
                 route->link.peer);
    size_t bytes = arrival_bytes(size, offer && offer->is_rendezvous);
    struct hw_arrival *arrival = hw_allocate(tray ? sizeof *arrival : bytes);
    arrival->entry.source = envelope->source;
    arrival->entry.tag = envelope->tag;
    arrival->route = route;
    arrival->tray = tray;
    if (offer)
        arrival->offer = *offer;
    else
        arrival->offer = (struct hw_offer){.size = size};
    hw_match_append(&context->unexpected, &arrival->entry);
    hw_count(context->counters, HW_COUNTER_UNEXPECTED_LENGTH, 1);
    hw_budget_spend(route, bytes, context->id % HW_CHANNELS != HW_CHANNEL_PROGRAM);
    if (context->id % HW_CHANNELS == HW_CHANNEL_PROGRAM)
        hw_event_raise(HW_EVENT_EARLY_MESSAGE, envelope->source, envelope->tag, (int64_t)size);
    return arrival;
}

static void unqueue(struct hw_context *context, struct hw_arrival *arrival) {
    hw_match_remove(&context->unexpected, &arrival->entry);
    hw_count(context->counters, HW_COUNTER_UNEXPECTED_LENGTH, -1);
}

static void discard(struct hw_arrival *arrival) {
    hw_budget_refund(hw_route_lane(arrival->route),
                     arrival_bytes(arrival->offer.size, arrival->offer.is_rendezvous));
    if (arrival->tray)
        hw_trays_put_back(&arrival->route->link.trays, arrival->tray);
    free(arrival);
}

HW_INLINE void on_message(struct hw_link *from, const void *packet, size_t size, bool has_asan) {
    const struct hw_envelope *envelope = packet;
    if (HW_UNLIKELY(size < sizeof *envelope))
        return;
    const char *data = (const char *)packet + hw_message_start(size);
    size -= hw_message_start(size);
    struct hw_route *route = hw_route_of(from);
    struct hw_context *context = hw_context(hw_route_lane(route), envelope->context);
    struct hw_receive *receive = take_posted(context, envelope, size);
    if (HW_LIKELY(receive)) {
        if (has_asan)
            show_to_asan(&receive->buffer, size);
        hw_receive_store(route, &receive->buffer, 0, data, size);
        hw_completion_finish(&receive->done);
    } else {
        struct hw_arrival *arrival =
            keep(route, context, envelope, size, NULL, hw_trays_borrow(&from->trays));
        if (!arrival->tray)
            hw_copier_take(&route->copier, arrival->copy, data, size);
    }
}

void hw_on_message(struct hw_link *from, const void *packet, size_t size) {
    on_message(from, packet, size, false);
}

void hw_on_message_under_asan(struct hw_link *from, const void *packet, size_t size) {
    on_message(from, packet, size, true);
}

void hw_deliver_own(struct hw_send *send) {
    struct hw_lane *lane = hw_route_lane(send->route);
    struct hw_context *context = hw_context(lane, send->envelope.context);
    size_t size = send->buffer.size;
    struct hw_receive *receive = take_posted(context, &send->envelope, size);
    if (receive) {
        show_to_checker(&receive->buffer, size);
        hw_rendezvous_take_own(receive, send);
        return;
    }
    if (send->mode == HW_SEND_STANDARD && size <= HW_ALWAYS_EAGER) {
        hw_pack(keep(send->route, context, &send->envelope, size, NULL, NULL)->copy, &send->buffer,
                0, size);
        hw_send_finish(send);
    } else {
        send->cookie = hw_table_add(&lane->sends, send);
        send->state = HW_SEND_AWAITING;
        send->wants_receipt = true;
        struct hw_offer offer = {.size = size, .cookie = send->cookie, .is_rendezvous = true};
        keep(send->route, context, &send->envelope, size, &offer, NULL);
    }
    hw_wake_threads();
}

void hw_on_continuation(struct hw_link *from, const void *packet, size_t size) {
    if (size < HW_PACKET_LINE)
        return;
    const char *data = (const char *)packet + HW_PACKET_LINE;
    struct hw_inflow *inflow = &hw_route_of(from)->inflow;
    size = hw_min(size - HW_PACKET_LINE, inflow->size - inflow->arrived);
    if (inflow->receive)
        hw_receive_store(hw_route_of(from), &inflow->receive->buffer, inflow->arrived, data, size);
    else if (inflow->arrival && !inflow->arrival->tray)
        hw_copy(inflow->arrival->copy + inflow->arrived, data, size);
    inflow->arrived += size;
    if (inflow->arrived < inflow->size)
        return;
    if (inflow->receive)
        hw_completion_finish(&inflow->receive->done);
    *inflow = (struct hw_inflow){0};
}

void hw_on_opening(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_opening_packet *opening = packet;
    if (size < HW_PACKET_LINE ||
        (!opening->offer.is_rendezvous && opening->offer.size > HW_EAGER_MAX))
        return;
    const struct hw_offer *offer = &opening->offer;
    struct hw_route *route = hw_route_of(from);
    struct hw_context *context = hw_context(hw_route_lane(route), opening->envelope.context);
    struct hw_receive *receive = take_posted(context, &opening->envelope, offer->size);
    struct hw_arrival *arrival = NULL;
    if (receive) {
        show_to_checker(&receive->buffer, offer->size);
    } else {
        bool is_whole = size - HW_PACKET_LINE == offer->size;
        arrival = keep(route, context, &opening->envelope, offer->size, offer,
                       is_whole ? hw_trays_borrow(&from->trays) : NULL);
    }
    if (offer->is_rendezvous) {
        if (receive)
            hw_rendezvous_accept(receive, route, offer, true);
        return;
    }
    if (offer->size > HW_FREELY_EAGER)
        hw_contest_pass(&route->methods[hw_size_class(offer->size)]);
    if (receive && offer->cookie)
        hw_post_receipt(route, offer->cookie, false);
    route->inflow = (struct hw_inflow){receive, arrival, .size = offer->size};
    hw_on_continuation(from, packet, size);
}

/* The search is linear, since sends are seldom cancelled. */
void hw_on_retract(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_retract_packet *retract = packet;
    if (size != sizeof *retract)
        return;
    struct hw_route *route = hw_route_of(from);
    struct hw_context *context = hw_map_find(&hw_route_lane(route)->contexts, retract->context);
    if (!context)
        return;
    HW_LIST_EACH (node, &context->unexpected.order) {
        struct hw_arrival *arrival = HW_CONTAINER_OF(node, struct hw_arrival, entry.order);
        if (arrival->route == route && arrival->offer.cookie == retract->cookie &&
            arrival != route->inflow.arrival) {
            unqueue(context, arrival);
            discard(arrival);
            hw_post_receipt(route, retract->cookie, true);
            hw_context_tidy(hw_route_lane(route), context);
            return;
        }
    }
}

static struct hw_status status_of(const struct hw_arrival *arrival) {
    return (struct hw_status){arrival->entry.source, arrival->entry.tag, arrival->offer.size};
}

static HW_NOINLINE void take_arrival(struct hw_receive *receive, struct hw_arrival *arrival) {
    struct hw_route *route = arrival->route;
    const struct hw_offer *offer = &arrival->offer;
    receive->context = NULL;
    receive->status = status_of(arrival);
    show_to_checker(&receive->buffer, offer->size);
    if (offer->is_rendezvous) {
        hw_rendezvous_accept(receive, route, offer, false);
    } else if (route->inflow.arrival == arrival) {
        hw_receive_store(route, &receive->buffer, 0, arrival->copy, route->inflow.arrived);
        route->inflow.arrival = NULL;
        route->inflow.receive = receive;
    } else {
        hw_receive_store(route, &receive->buffer, 0, data_of(arrival), offer->size);
        hw_completion_finish(&receive->done);
    }
    if (!offer->is_rendezvous && offer->cookie)
        hw_post_receipt(route, offer->cookie, false);
    discard(arrival);
}

HW_INLINE void prepare(struct hw_receive *receive, const struct hw_buffer *buffer) {
    hw_completion_init(&receive->done, 1);
    receive->was_cancelled = false;
    hw_buffer_assign(&receive->buffer, buffer);
}

HW_INLINE void start(struct hw_receive *receive, struct hw_team *team, enum hw_channel channel,
                     int source, int tag, const struct hw_buffer *buffer) {
    struct hw_context *context = team->contexts[channel];
    prepare(receive, buffer);
    hw_lane_enter(team->lane);
    struct hw_entry *entry = hw_match_unexpected(context, source, tag);
    if (entry) {
        struct hw_arrival *arrival = HW_CONTAINER_OF(entry, struct hw_arrival, entry);
        unqueue(context, arrival);
        take_arrival(receive, arrival);
    } else {
        receive->context = context;
        receive->entry.source = source;
        receive->entry.tag = tag;
        hw_match_append(&context->posted, &receive->entry);
        hw_count(context->counters, HW_COUNTER_POSTED_LENGTH, 1);
    }
    hw_lane_leave(team->lane);
}

void hw_receive_start(struct hw_receive *receive, struct hw_team *team, enum hw_channel channel,
                      int source, int tag, const struct hw_buffer *buffer) {
    start(receive, team, channel, source, tag, buffer);
}

static HW_NOINLINE struct hw_status post_and_wait(struct hw_team *team, enum hw_channel channel,
                                                  int source, int tag,
                                                  const struct hw_buffer *buffer) {
    struct hw_receive receive;
    start(&receive, team, channel, source, tag, buffer);
    hw_wait(team->lane, &receive.done);
    return receive.status;
}

/* A watch serves no other peer, and a source that stays ahead would let every receive be one. */
HW_INLINE bool is_poll_due(void) {
    enum { WATCHES_PER_POLL = 256 };
    static unsigned watches; /* threads that may race never get here */
    return ++watches % WATCHES_PER_POLL == 0;
}

/* The source's route, if a receive from it may watch its ring instead of being posted: no
 * message that has arrived can come first, and nothing else needs this thread's polls. */
HW_INLINE struct hw_route *route_to_watch(struct hw_team *team, struct hw_context *context,
                                          int source) {
    struct hw_lane *lane = team->lane;
    if (source == HW_ANY || hw_threads_may_race() || hw_crowded || lane->is_delivering ||
        !hw_list_is_empty(&lane->tasks) || !hw_list_is_empty(&context->unexpected.order) ||
        HW_UNLIKELY(is_poll_due()))
        return NULL;
    struct hw_route *route = hw_route_to(lane, hw_team_peer(team, source));
    return route->link.reader.ring ? route : NULL;
}

HW_INLINE const struct hw_frame *look_out(struct hw_link *link) {
    /* A round trip or two between distant cores. */
    enum { LOOKS = 64 };
    for (int looks = 0; looks < LOOKS; looks++) {
        hw_shuttle_call_back(&link->shuttle);
        const struct hw_frame *frame = hw_link_peek(link);
        if (frame)
            return frame;
        hw_cpu_relax();
    }
    return NULL;
}

static HW_NOINLINE const struct hw_frame *look_out_and_time(struct hw_link *link) {
    enum { SHORTEST_DISTANT_ANSWER = 240 }; /* nanoseconds */
    uint64_t start = hw_now();
    const struct hw_frame *frame = look_out(link);
    link->shuttle.is_distant = hw_now() - start >= SHORTEST_DISTANT_ANSWER;
    return frame;
}

HW_INLINE const struct hw_frame *watch(struct hw_link *link) {
    enum { ANSWERS_PER_TIMING = 256 };
    bool is_timed = link->shuttle.is_away && ++link->shuttle.watches % ANSWERS_PER_TIMING == 0;
    return HW_UNLIKELY(is_timed) ? look_out_and_time(link) : look_out(link);
}

/* Whether the frame is a whole message that this receive would get if it were posted. */
HW_INLINE bool is_meant(const struct hw_frame *frame, struct hw_context *context, int source,
                        int tag) {
    const struct hw_envelope *envelope = (const void *)frame->packet;
    return frame->kind == HW_PACKET_MESSAGE && envelope->context == context->id &&
           hw_match_accepts(source, tag, envelope->source, envelope->tag) &&
           !hw_match_posted(context, envelope->source, envelope->tag);
}

struct hw_status hw_receive_wait(struct hw_team *team, enum hw_channel channel, int source, int tag,
                                 const struct hw_buffer *buffer) {
    struct hw_context *context = team->contexts[channel];
    struct hw_route *route = route_to_watch(team, context, source);
    const struct hw_frame *seen = route ? watch(&route->link) : NULL;
    if (!seen)
        return post_and_wait(team, channel, source, tag, buffer);
    size_t seen_size = seen->size;
    struct hw_frame *tray =
        seen->kind == HW_PACKET_TICKET ? hw_trays_redeem(&route->link.trays, seen->packet) : NULL;
    const struct hw_frame *frame = tray ? tray : seen;
    if (!is_meant(frame, context, source, tag))
        return post_and_wait(team, channel, source, tag, buffer);

    const struct hw_envelope *envelope = (const void *)frame->packet;
    size_t start = hw_message_start(frame->size);
    struct hw_status status = {envelope->source, envelope->tag, frame->size - start};
    hw_receive_store(route, buffer, 0, frame->packet + start, status.size);
    if (tray)
        hw_trays_put_back(&route->link.trays, tray);
    hw_link_consume(&route->link, seen_size);
    return status;
}

bool hw_probe(struct hw_team *team, enum hw_channel channel, int source, int tag,
              struct hw_status *status, struct hw_arrival **claimed) {
    struct hw_context *context = team->contexts[channel];
    hw_lane_enter(team->lane);
    struct hw_entry *entry = hw_match_unexpected(context, source, tag);
    if (entry) {
        struct hw_arrival *arrival = HW_CONTAINER_OF(entry, struct hw_arrival, entry);
        *status = status_of(arrival);
        if (claimed) {
            unqueue(context, arrival);
            *claimed = arrival;
        }
    }
    hw_lane_leave(team->lane);
    return entry;
}

void hw_receive_claimed(struct hw_receive *receive, struct hw_arrival *claimed,
                        const struct hw_buffer *buffer) {
    struct hw_lane *lane = hw_route_lane(claimed->route);
    prepare(receive, buffer);
    hw_lane_enter(lane);
    take_arrival(receive, claimed);
    hw_lane_leave(lane);
}

void hw_receive_cancel(struct hw_receive *receive, struct hw_team *team) {
    hw_lane_enter(team->lane);
    if (receive->context) {
        unpost(receive);
        receive->status = (struct hw_status){HW_ANY, HW_ANY, 0};
        receive->was_cancelled = true;
        hw_completion_finish(&receive->done);
    }
    hw_lane_leave(team->lane);
    hw_wake_threads();
}
