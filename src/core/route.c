#include "core/route.h"

#include "base/memory.h"

#include <string.h>

/* A control packet that found no room. */
struct parcel {
    struct hw_outgoing outgoing;
    unsigned kind;
    size_t size;
    char packet[];
};

static bool may_send(const struct hw_route *route, enum hw_queue queue) {
    return !hw_list_is_empty(&route->queues[queue]) &&
           !(queue == HW_QUEUE_MESSAGES && (route->blocked & HW_ROUTE_PAUSED));
}

enum hw_progress hw_route_flush(struct hw_route *route, enum hw_queue queue) {
    struct hw_list *head = &route->queues[queue];
    enum hw_progress progress = HW_IDLE;
    while (!hw_list_is_empty(head)) {
        struct hw_outgoing *first = HW_CONTAINER_OF(head->next, struct hw_outgoing, node);
        hw_list_remove(&first->node);
        enum hw_progress emitted = first->emit(first, route);
        if (emitted != HW_FINISHED) {
            hw_list_append(head->next, &first->node);
            return emitted == HW_IDLE ? progress : emitted;
        }
        progress = HW_ADVANCED;
    }
    return progress;
}

static enum hw_progress flush(struct hw_task *task) {
    struct hw_route *route = HW_CONTAINER_OF(task, struct hw_route, flush);
    bool advanced = false, has_more = false;
    for (enum hw_queue queue = 0; queue < HW_QUEUES; queue++)
        if (may_send(route, queue))
            advanced |= hw_route_flush(route, queue) != HW_IDLE;
    for (enum hw_queue queue = 0; queue < HW_QUEUES; queue++) {
        if (hw_list_is_empty(&route->queues[queue]))
            route->blocked &= ~(1U << queue);
        has_more |= may_send(route, queue);
    }
    if (!has_more)
        return HW_FINISHED;
    return advanced ? HW_ADVANCED : HW_IDLE;
}

static struct hw_route *open_route(struct hw_lane *lane, int peer, int remote_lane) {
    struct hw_route *route = hw_allocate_lines(sizeof *route);
    hw_link_open(&route->link, &lane->port, peer, remote_lane);
    for (enum hw_queue queue = 0; queue < HW_QUEUES; queue++)
        hw_list_init(&route->queues[queue]);
    hw_list_init(&route->transfers);
    route->flush = (struct hw_task){.advance = flush, .holds_lane = true};
    return route;
}

struct hw_route *hw_route_between(struct hw_lane *lane, int peer, int remote_lane) {
    if (remote_lane == lane->port.lane) {
        struct hw_route_table *table = &lane->routes;
        table->by_peer =
            hw_grow(table->by_peer, &table->capacity, (size_t)peer + 1, sizeof *table->by_peer);
        if (!table->by_peer[peer])
            table->by_peer[peer] = open_route(lane, peer, remote_lane);
        return table->by_peer[peer];
    }
    uint64_t key = (uint64_t)peer * HW_LANES + (uint64_t)remote_lane;
    struct hw_route *route = hw_map_find(&lane->cross_routes, key);
    if (!route) {
        route = open_route(lane, peer, remote_lane);
        hw_map_set(&lane->cross_routes, key, route);
    }
    return route;
}

static void enqueue(struct hw_route *route, enum hw_queue queue, struct hw_outgoing *outgoing) {
    struct hw_lane *lane = hw_route_lane(route);
    hw_list_append(&route->queues[queue], &outgoing->node);
    route->blocked |= 1U << queue;
    hw_task_schedule(lane, &route->flush);
    hw_count(&lane->counters, HW_COUNTER_BACKLOGGED, queue != HW_QUEUE_BULK);
}

void hw_route_submit(struct hw_route *route, enum hw_queue queue, struct hw_outgoing *outgoing) {
    if (!hw_route_is_clear(route, queue) || outgoing->emit(outgoing, route) != HW_FINISHED)
        enqueue(route, queue, outgoing);
}

static enum hw_progress emit_parcel(struct hw_outgoing *outgoing, struct hw_route *route) {
    struct parcel *parcel = HW_CONTAINER_OF(outgoing, struct parcel, outgoing);
    void *packet = hw_link_reserve(&route->link, parcel->size);
    if (!packet)
        return HW_IDLE;
    memcpy(packet, parcel->packet, parcel->size);
    hw_link_commit(&route->link, parcel->kind, parcel->size);
    route->queued_bytes -= sizeof *parcel + parcel->size;
    free(parcel);
    return HW_FINISHED;
}

void hw_route_post(struct hw_route *route, unsigned kind, const void *header, size_t header_size,
                   const void *payload, size_t payload_size) {
    size_t size = header_size + payload_size;
    char *packet = hw_route_reserve(route, HW_QUEUE_CONTROL, size);
    struct parcel *parcel = NULL;
    if (!packet) {
        parcel = hw_allocate(sizeof *parcel + size);
        parcel->outgoing.emit = emit_parcel;
        parcel->kind = kind;
        parcel->size = size;
        route->queued_bytes += sizeof *parcel + size;
        packet = parcel->packet;
    }
    if (payload_size)
        memcpy(packet + header_size, payload, payload_size);
    if (header_size)
        memcpy(packet, header, header_size);
    if (parcel)
        enqueue(route, HW_QUEUE_CONTROL, &parcel->outgoing);
    else
        hw_link_commit(&route->link, kind, size);
}

void hw_route_pause(struct hw_route *route, bool paused) {
    if (paused) {
        route->blocked |= HW_ROUTE_PAUSED;
    } else {
        route->blocked &= ~(unsigned)HW_ROUTE_PAUSED;
        hw_task_schedule(hw_route_lane(route), &route->flush);
    }
}

bool hw_routes_are_busy(struct hw_lane *lane) {
    HW_LIST_EACH (node, &lane->tasks) {
        if (HW_CONTAINER_OF(node, struct hw_task, node)->advance == flush)
            return true;
    }
    return false;
}

struct hw_sent hw_routes_sent(int peer) {
    struct hw_sent sent = {0};
    bool is_all = peer == HW_ALL_PEERS;
    for (int index = 0; index < HW_PROGRAM_LANES; index++) {
        struct hw_lane *lane = hw_lane_if_open(index);
        if (!lane)
            continue;
        hw_lane_enter(lane);
        size_t end = hw_min(lane->routes.capacity, is_all ? SIZE_MAX : (size_t)peer + 1);
        for (size_t at = is_all ? 0 : (size_t)peer; at < end; at++) {
            const struct hw_route *route = lane->routes.by_peer[at];
            if (!route)
                continue;
            sent.routes++;
            sent.messages += route->messages_sent;
            sent.bytes += route->bytes_sent;
        }
        hw_lane_leave(lane);
    }
    return sent;
}
