/* The receiver's end of a large message. */
#include "base/clock.h"
#include "base/host.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "core/rendezvous.h"
#include "core/wait.h"
#include "transport/shm/kernel_copy.h"

enum method { PIPED, SPLIT, METHODS };

enum {
    /* A sender that is in the library answers far sooner, unless it has to be woken. */
    PATIENCE = 30 * HW_MICROSECOND,
    QUIET_POLLS = 64,
    FETCH_SIZE = 256 * HW_KIB,
    CONTEST_PERIOD = 256,
    CONTEST_WARM_UP = 32,
};

static size_t size_of(const struct hw_receive *receive) {
    return hw_min(receive->status.size, receive->buffer.size);
}

/* This much would flush the cache, its own beginning included, before the program could read it. */
static bool floods_cache(size_t incoming) {
    return incoming >= 2 * HW_MIB && incoming >= hw_host_cache_size() / 4;
}

static struct hw_contest *contest_of(const struct hw_receive *receive) {
    return &receive->transfer.route->methods[hw_size_class(size_of(receive))];
}

static void choose_method(struct hw_receive *receive) {
    struct hw_transfer *transfer = &receive->transfer;
    transfer->turn = hw_contest_turn(contest_of(receive), METHODS, CONTEST_PERIOD, CONTEST_WARM_UP);
    if (transfer->turn.is_trial) {
        transfer->started = hw_now();
        transfer->route->trials++;
    }
}

/* A transfer's time starts once those before it have finished. But a split's fetch counts in full,
 * since it may have held those up. */
static void score(const struct hw_receive *receive) {
    const struct hw_transfer *transfer = &receive->transfer;
    struct hw_route *route = transfer->route;
    uint64_t now = hw_now();
    if (transfer->turn.is_trial) {
        uint64_t time = now - hw_max(transfer->started, route->last_finished);
        hw_contest_score(contest_of(receive), METHODS, transfer->turn.method,
                         hw_max(time, transfer->fetching_time), size_of(receive));
        route->trials--;
    }
    route->last_finished = now;
}

static void finish(struct hw_receive *receive) {
    struct hw_transfer *transfer = &receive->transfer;
    hw_table_remove(&hw_route_lane(transfer->route)->receives, transfer->cookie);
    if (transfer->address) {
        hw_list_remove(&transfer->node);
        hw_post_receipt(transfer->route, transfer->send_cookie, false);
    }
    transfer->route->incoming -= transfer->footprint;
    if (transfer->route->trials)
        score(receive);
    hw_completion_finish(&receive->done);
}

void hw_on_piece(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_piece_header *header = packet;
    struct hw_route *route = hw_route_of(from);
    if (size < HW_PACKET_LINE)
        return;
    route->quiet_polls = 0;
    struct hw_receive *receive =
        hw_table_find(&hw_route_lane(route)->receives, header->receive_cookie);
    /* A piece is late if a fetch has finished its receive. */
    if (!receive || receive->transfer.route != route ||
        receive->transfer.send_cookie != header->send_cookie)
        return;

    struct hw_transfer *transfer = &receive->transfer;
    const char *data = (const char *)packet + HW_PACKET_LINE;
    size = hw_min(header->written ? header->written : size - HW_PACKET_LINE,
                  transfer->back - transfer->front);
    if (!header->written && !receive->buffer.layout &&
        floods_cache(hw_max(route->incoming, size_of(receive))))
        hw_copy_streaming(receive->buffer.base + transfer->front, data, size);
    else if (!header->written)
        hw_receive_store(route, &receive->buffer, transfer->front, data, size);
    transfer->front += size;
    if (transfer->front == transfer->back)
        finish(receive);
    /* A piece for a piece. Otherwise an exchange falls into spells in which one end only gives and
     * the other only takes, so that the quicker of them idles, and no tray comes back. */
    if (from->reader.ring)
        hw_route_flush(route, HW_QUEUE_BULK);
}

static void post_accept(const struct hw_receive *receive, size_t end, unsigned invited) {
    const struct hw_transfer *transfer = &receive->transfer;
    struct hw_accept_packet accept = {.end = end,
                                      .address =
                                          transfer->claim ? (uintptr_t)receive->buffer.base : 0,
                                      .claim = transfer->claim,
                                      .send_cookie = transfer->send_cookie,
                                      .receive_cookie = transfer->cookie,
                                      .invited = (uint16_t)invited,
                                      .may_fetch = transfer->address != 0};
    if (transfer->claim)
        hw_buffer_find_place(&transfer->route->link, &receive->buffer, &accept.place);
    hw_route_post(transfer->route, HW_PACKET_ACCEPT, &accept, sizeof accept, NULL, 0);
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

/* Takes the last `size` of the missing bytes. False if the kernel refuses. */
static bool fetch(struct hw_receive *receive, size_t size) {
    struct hw_transfer *transfer = &receive->transfer;
    size_t offset = transfer->back - size;
    if (transfer->is_mapped)
        hw_receive_store(transfer->route, &receive->buffer, offset,
                         (char *)transfer->address + offset, size);
    else if (read_from_sender(receive, offset, size))
        hw_count(&hw_route_lane(transfer->route)->counters, HW_COUNTER_KERNEL_COPY_BYTES,
                 (int64_t)size);
    else
        return false;
    transfer->back = offset;
    return true;
}

static void stop_watching(struct hw_transfer *transfer) {
    hw_list_remove(&transfer->node);
    hw_list_init(&transfer->node);
}

/* Ends on a page of the receiver's buffer, so that the two sides pin different ones. */
static size_t front_half(const struct hw_receive *receive) {
    uintptr_t base = (uintptr_t)receive->buffer.base;
    return hw_round_up(base + size_of(receive) / 2 - 2 * HW_KIB, 4 * HW_KIB) - base;
}

static void fetch_split(struct hw_receive *receive) {
    struct hw_transfer *transfer = &receive->transfer;
    size_t half = front_half(receive);
    uint64_t start = transfer->turn.is_trial ? hw_now() : 0;
    bool has_fetched = fetch(receive, transfer->back - half);
    transfer->fetching_time = start ? hw_now() - start : 0;
    /* Once the sender has the front half, nothing may end the receive before it reports. */
    if (hw_inbox_take_claim(transfer->route->link.port->inbox, transfer->claim) && has_fetched)
        has_fetched = fetch(receive, half);
    transfer->claim = 0;
    stop_watching(transfer);
    if (!has_fetched)
        post_accept(receive, transfer->back, 0);
}

static bool sender_is_away(struct hw_route *route) {
    /* Reading the clock would delay the next piece, so the first quiet polls go without. */
    if (route->quiet_polls < QUIET_POLLS) {
        if (++route->quiet_polls == QUIET_POLLS)
            route->quiet_since = hw_now();
        return false;
    }
    return hw_now() - route->quiet_since >= PATIENCE;
}

static enum hw_progress watch_transfers(struct hw_task *task) {
    struct hw_route *route = HW_CONTAINER_OF(task, struct hw_route, watch);
    if (hw_list_is_empty(&route->transfers))
        return HW_FINISHED;
    struct hw_receive *receive =
        HW_CONTAINER_OF(route->transfers.next, struct hw_receive, transfer.node);
    struct hw_transfer *transfer = &receive->transfer;
    if (transfer->claim)
        fetch_split(receive);
    else if (!sender_is_away(route))
        return HW_IDLE;
    else if (!fetch(receive, hw_min(transfer->back - transfer->front, FETCH_SIZE)))
        stop_watching(transfer);
    if (transfer->front == transfer->back)
        finish(receive);
    return HW_ADVANCED;
}

static void watch(struct hw_transfer *transfer) {
    struct hw_route *route = transfer->route;
    if (hw_list_is_empty(&route->transfers))
        route->quiet_polls = 0;
    hw_list_append(&route->transfers, &transfer->node);
    route->watch.advance = watch_transfers;
    route->watch.holds_lane = true;
    hw_task_schedule(hw_route_lane(route), &route->watch);
}

void hw_rendezvous_take_own(struct hw_receive *receive, struct hw_send *send) {
    hw_buffer_copy(&receive->buffer, &send->buffer, size_of(receive));
    hw_send_finish(send);
    hw_completion_finish(&receive->done);
    hw_wake_threads();
}

/* Takes the data from the sender's mapped memory at once, unless the sender can help. */
static bool take_mapped(struct hw_receive *receive, struct hw_route *route, const char *data,
                        uint32_t send_cookie) {
    struct hw_place place;
    if (size_of(receive) > HW_FREELY_EAGER &&
        hw_buffer_find_place(&route->link, &receive->buffer, &place))
        return false;
    hw_receive_store(route, &receive->buffer, 0, data, size_of(receive));
    hw_post_receipt(route, send_cookie, false);
    hw_completion_finish(&receive->done);
    return true;
}

/* The transfer knows its route, the sender's cookie, and where it may fetch from. */
static void start_transfer(struct hw_receive *receive, bool was_posted) {
    struct hw_transfer *transfer = &receive->transfer;
    struct hw_lane *lane = hw_route_lane(transfer->route);
    size_t size = size_of(receive);
    transfer->cookie = hw_table_add(&lane->receives, receive);
    transfer->back = size;
    /* Messages into one buffer take no more of the cache than one does. */
    transfer->footprint = receive->buffer.base == transfer->route->latest_buffer ? 0 : size;
    transfer->route->latest_buffer = receive->buffer.base;
    transfer->route->incoming += transfer->footprint;

    unsigned piped_turns = CONTEST_PERIOD;
    if (transfer->is_mapped) {
        transfer->turn.method = SPLIT;
        piped_turns = 0;
    } else if (transfer->address && !receive->buffer.layout && size > HW_FREELY_EAGER) {
        choose_method(receive);
        piped_turns = hw_contest_turns_for(contest_of(receive), PIPED);
    }
    if (transfer->turn.method == SPLIT)
        transfer->claim = hw_inbox_offer_claim(lane->port.inbox);
    post_accept(receive, transfer->claim ? front_half(receive) : size,
                was_posted ? piped_turns : 0);
    if (transfer->address)
        watch(transfer);
}

void hw_rendezvous_accept(struct hw_receive *receive, struct hw_route *route,
                          const struct hw_offer *offer, bool was_posted) {
    if (route->link.peer == hw_job.rank) {
        hw_rendezvous_take_own(receive, hw_send_named(route, offer->cookie));
        return;
    }
    if (size_of(receive) == 0) {
        hw_post_receipt(route, offer->cookie, false);
        hw_completion_finish(&receive->done);
        return;
    }
    if (route->link.stream && offer->is_exposed && hw_rendezvous_read(receive, route, offer))
        return;

    int sender = route->link.local_rank;
    const char *mapped = offer->is_mapped && sender >= 0 ? hw_mappable_reach(&offer->place) : NULL;
    if (mapped && take_mapped(receive, route, mapped, offer->cookie))
        return;
    bool may_read = !offer->is_mapped && offer->address && hw_kernel_copy_allowed(sender);
    receive->transfer =
        (struct hw_transfer){.route = route,
                             .send_cookie = offer->cookie,
                             .address = may_read ? offer->address : (uintptr_t)mapped,
                             .is_mapped = mapped};
    start_transfer(receive, was_posted);
}
