/* The general path, at the rank that asks.
 *
 * A channel holds a lane's operations to one peer, oldest first, until they are answered. They are
 * cut into requests straight from the caller's memory as the link finds room, so the memory used
 * here and at the target depends on neither their number nor their size. */
#include "base/memory.h"
#include "core/attend.h"
#include "core/region/packets.h"

enum {
    MAX_OPERATIONS = 2048, /* under way on a lane */
    /* What a target may have to queue for one channel, with a line counted for each reply. */
    MAX_REPLY_BYTES = 16 * HW_PAYLOAD_MAX,
    ALIGNED_PAYLOAD = 256, /* from this size on, data starts on a cache line */
    /* Below this, requests that follow each other without a wait are worth their copies. */
    RDMA_SIZE = 128 * HW_KIB,
};

struct pending {
    struct pending *next;
    struct hw_operation operation;
    struct hw_completion *local, *remote;
    uint64_t key;
    uint64_t last_number; /* of its requests, once all are sent */
    size_t sent, received;
    bool was_declined;
};

struct channel {
    int peer;
    struct hw_route *route;
    struct pending *oldest, *unsent, *newest;
    uint64_t requests; /* sent so far */
    size_t reply_bytes;
    struct hw_outgoing outgoing;
    bool is_submitted;
    struct hw_exposure *exposure; /* of the first unsent operation, if it goes by RDMA */
    bool awaits_rdma;
    bool has_asked_target; /* to move the data */
    struct hw_lease lease; /* the latest */
    struct hw_hush hush;
};

/* Each is guarded by its lane. */
static struct origin {
    HW_OWN_LINE struct hw_map channels; /* by peer */
    struct channel *latest;
    struct pending *spare;
    atomic_long operations;
    struct hw_completion overtakable; /* those to this node, where there are quicker paths */
} origins[HW_PROGRAM_LANES];

static struct origin *origin_of(const struct hw_lane *lane) {
    return &origins[lane->port.lane];
}

HW_INLINE bool fetches(const struct hw_operation *operation) {
    return operation->kind != HW_PACKET_PUT && operation->here.size > 0;
}

HW_INLINE void count_out(struct hw_completion **completion) {
    if (*completion)
        hw_completion_add(*completion, -1);
    *completion = NULL;
}

HW_INLINE void write_payload(struct hw_route *route, char *data, const struct hw_buffer *source,
                             size_t start, size_t size) {
    if (size <= 2 * sizeof(uint64_t) && !source->layout)
        hw_access_copy(data, source->base + start, size);
    else if (route->link.local_rank >= 0)
        hw_copier_give(&route->copier, data, source, start, size);
    else
        hw_pack(data, source, start, size);
}

/* What one request covers of an operation's stream. */
struct portion {
    size_t start, size;
    const struct hw_run *runs;
    size_t run_count;
    bool is_alone; /* the channel has no other operation */
};

/* These two return whether the link had room. */
HW_INLINE bool send_transfer(struct hw_route *route, const struct hw_operation *operation,
                             struct hw_request_header header, struct portion portion) {
    struct hw_link *link = &route->link;
    const struct hw_accumulation *accumulation = &operation->accumulation;
    const struct hw_buffer *source =
        operation->kind == HW_PACKET_PUT ? &operation->here : &accumulation->operand;
    size_t payload = hw_min(portion.size, source->size - hw_min(source->size, portion.start));
    size_t head = sizeof(struct hw_transfer_request) + portion.run_count * sizeof *portion.runs;
    size_t padding = payload < ALIGNED_PAYLOAD ? 0 : (HW_PACKET_LINE - head) % HW_CACHE_LINE;
    size_t size = head + padding + payload + (accumulation->compare ? payload : 0);
    bool is_last = portion.start + portion.size == operation->there.size;
    struct hw_transfer_request *request = hw_link_reserve(link, size);
    if (!request)
        return false;
    /* The first line is written last and in one go, since the polling reader keeps taking it. */
    char *data = (char *)request + head + padding;
    if (payload)
        write_payload(route, data, source, portion.start, payload);
    if (accumulation->compare)
        memcpy(data + payload, accumulation->compare, payload);
    for (size_t i = portion.run_count; i-- > 0;)
        request->runs[i] = portion.runs[i];
    *request = (struct hw_transfer_request){.header = header,
                                            .run_count = portion.run_count,
                                            .op = accumulation->op,
                                            .type = accumulation->type,
                                            .fetches = fetches(operation),
                                            .compares = accumulation->compare,
                                            .padding = padding,
                                            .is_alone = is_last && portion.is_alone &&
                                                        link->local_rank >= 0};
    link->is_corked = !fetches(operation) && !is_last;
    hw_link_commit(link, operation->kind, size);
    link->is_corked = false;
    return true;
}

HW_INLINE bool send_atomic(struct hw_link *link, const struct hw_operation *operation,
                           struct hw_request_header header) {
    struct hw_atomic_request *request = hw_link_reserve(link, sizeof *request);
    if (!request)
        return false;
    *request = (struct hw_atomic_request){.header = header,
                                          .offset = (uintptr_t)operation->there.base,
                                          .operand = operation->atomic.operand,
                                          .compare = operation->atomic.compare,
                                          .op = operation->atomic.op,
                                          .type = operation->atomic.type,
                                          .fetches = fetches(operation)};
    hw_link_commit(link, operation->kind, sizeof *request);
    return true;
}

HW_INLINE bool is_atomic(const struct hw_operation *operation) {
    return operation->kind == HW_PACKET_ATOMIC || operation->kind == HW_PACKET_ADD ||
           operation->kind == HW_PACKET_FIND;
}

/* Returns how many bytes the request covers, or 0 if it found no room. */
static size_t send_next(struct channel *channel, const struct pending *pending,
                        struct hw_request_header header) {
    const struct hw_operation *operation = &pending->operation;
    if (is_atomic(operation))
        return send_atomic(&channel->route->link, operation, header) ? operation->there.size : 0;
    struct hw_run runs[HW_MAX_RUNS];
    struct portion portion = {.start = pending->sent,
                              .runs = runs,
                              .is_alone = pending == channel->oldest && !pending->next};
    portion.size = hw_list_runs(operation, portion.start, runs, &portion.run_count);
    return send_transfer(channel->route, operation, header, portion) ? portion.size : 0;
}

/* An operation of one request, with none to wait behind, travels while its record is made. */
HW_INLINE bool send_at_once(struct channel *channel, const struct hw_operation *operation,
                            uint64_t key) {
    const struct hw_buffer *there = &operation->there;
    if (channel->unsent || there->layout || there->size > HW_PAYLOAD_MAX ||
        channel->reply_bytes >= MAX_REPLY_BYTES ||
        !hw_route_is_clear(channel->route, HW_QUEUE_BULK))
        return false;
    struct hw_request_header header = {key, channel->requests + 1};
    if (is_atomic(operation))
        return send_atomic(&channel->route->link, operation, header);
    struct hw_run run = {(uintptr_t)there->base, .size = there->size, .count = 1};
    return send_transfer(channel->route, operation, header,
                         (struct portion){0, there->size, &run, 1, !channel->oldest});
}

HW_INLINE void note_request(struct channel *channel, struct pending *pending, size_t covered) {
    const struct hw_operation *operation = &pending->operation;
    channel->requests++;
    channel->reply_bytes += fetches(operation) ? covered + HW_CACHE_LINE : 0;
    pending->sent += covered;
    if (pending->sent < operation->there.size)
        return;
    pending->last_number = channel->requests;
    channel->unsent = pending->next;
    if (!fetches(operation))
        count_out(&pending->local);
}

static bool suits_rdma(const struct pending *pending) {
    const struct hw_operation *operation = &pending->operation;
    return hw_rdma_suits(operation->here.size, RDMA_SIZE) &&
           (operation->kind == HW_PACKET_PUT || operation->kind == HW_PACKET_GET) &&
           !operation->here.layout && !operation->there.layout && !pending->sent &&
           !pending->was_declined;
}

static void finish_rdma(struct hw_link *link, void *argument);

static bool start_rdma(struct channel *channel, const struct pending *pending) {
    const struct hw_operation *operation = &pending->operation;
    struct hw_rdma_transfer transfer = {.is_write = !fetches(operation),
                                        .here = operation->here.base,
                                        .there = channel->lease.region,
                                        .size = operation->here.size,
                                        .finished = finish_rdma,
                                        .argument = channel};
    transfer.there.address += (uintptr_t)operation->there.base;
    if (pending != channel->oldest || pending->key != channel->lease.key ||
        !hw_rdma_start(&channel->route->link, &transfer))
        return false;
    hw_count(&hw_route_lane(channel->route)->counters, HW_COUNTER_RDMA_BYTES,
             (int64_t)transfer.size);
    channel->awaits_rdma = true;
    return true;
}

static void expose(struct channel *channel, const struct hw_operation *operation) {
    channel->exposure =
        hw_rdma_expose(&channel->route->link, operation->here.base, operation->here.size,
                       fetches(operation) ? HW_RDMA_WRITABLE : HW_RDMA_READABLE);
}

static bool send_rdma(struct channel *channel, const struct hw_operation *operation,
                      struct hw_request_header header) {
    struct hw_rdma_request *request = hw_link_reserve(&channel->route->link, sizeof *request);
    if (!request)
        return false;
    struct hw_rdma_key buffer = {.address = (uintptr_t)operation->here.base};
    if (channel->exposure)
        buffer = channel->exposure->key;
    *request = (struct hw_rdma_request){header, (uintptr_t)operation->there.base,
                                        operation->here.size, fetches(operation), buffer};
    hw_link_commit(&channel->route->link, HW_PACKET_RDMA, sizeof *request);
    channel->requests++;
    channel->awaits_rdma = channel->has_asked_target = true;
    return true;
}

/* Returns the operation that was moved, or declined. */
static struct pending *end_rdma(struct channel *channel) {
    if (channel->exposure)
        hw_rdma_withdraw(channel->exposure);
    channel->exposure = NULL;
    channel->awaits_rdma = channel->has_asked_target = false;
    return channel->unsent;
}

/* Finishes when all is sent, or when replies must come first; the next one resumes it. */
static enum hw_progress emit(struct hw_outgoing *outgoing, struct hw_route *route) {
    struct channel *channel = HW_CONTAINER_OF(outgoing, struct channel, outgoing);
    enum hw_progress progress = HW_IDLE;
    while (channel->unsent && !channel->awaits_rdma && channel->reply_bytes < MAX_REPLY_BYTES) {
        struct pending *pending = channel->unsent;
        const struct hw_operation *operation = &pending->operation;
        struct hw_request_header header = {pending->key, channel->requests + 1};
        if (route->link.stream && !channel->exposure && suits_rdma(pending)) {
            if (start_rdma(channel, pending))
                break;
            expose(channel, operation);
        }
        if (channel->exposure || (operation->by_target && !pending->was_declined)) {
            if (!send_rdma(channel, operation, header))
                return progress;
            break;
        }
        size_t covered = send_next(channel, pending, header);
        if (!covered)
            return progress;
        progress = HW_ADVANCED;
        note_request(channel, pending, covered);
    }
    channel->is_submitted = false;
    return HW_FINISHED;
}

static void resume(struct channel *channel) {
    if (channel->unsent && !channel->is_submitted) {
        channel->is_submitted = true;
        hw_route_submit(channel->route, HW_QUEUE_BULK, &channel->outgoing);
    }
}

HW_INLINE struct channel *find_channel(struct origin *origin, int peer) {
    if (HW_LIKELY(origin->latest && origin->latest->peer == peer))
        return origin->latest;
    return hw_map_find(&origin->channels, (uint64_t)peer);
}

HW_INLINE struct channel *channel_to(struct hw_lane *lane, int peer) {
    struct origin *origin = origin_of(lane);
    struct channel *channel = find_channel(origin, peer);
    if (HW_UNLIKELY(!channel)) {
        channel = hw_allocate_lines(sizeof *channel);
        channel->peer = peer;
        channel->route = hw_route_between(lane, peer, HW_SERVICE_LANE);
        channel->outgoing.emit = emit;
        hw_map_set(&origin->channels, (uint64_t)peer, channel);
    }
    return origin->latest = channel;
}

HW_INLINE bool has_layouts(const struct hw_operation *operation) {
    return operation->here.layout || operation->there.layout ||
           operation->accumulation.operand.layout;
}

HW_INLINE void enqueue(struct origin *origin, struct channel *channel,
                       const struct hw_operation *operation, uint64_t key,
                       struct hw_access access) {
    struct pending *pending = origin->spare;
    if (pending)
        origin->spare = pending->next;
    else
        pending = hw_allocate(sizeof *pending);
    pending->next = NULL;
    pending->operation = *operation;
    pending->local = access.local;
    pending->remote = access.remote;
    pending->key = key;
    pending->sent = pending->received = 0;
    pending->was_declined = false;
    if (has_layouts(operation)) {
        hw_layout_hold(operation->here.layout);
        hw_layout_hold(operation->there.layout);
        hw_layout_hold(operation->accumulation.operand.layout);
    }
    hw_completion_add(pending->local, 1);
    if (pending->remote)
        hw_completion_add(pending->remote, 1);
    hw_count_add(&origin->operations, 1);
    if (channel->route->link.local_rank >= 0)
        hw_completion_add(&origin->overtakable, 1);

    *(channel->oldest ? &channel->newest->next : &channel->oldest) = pending;
    channel->newest = pending;
    if (!channel->unsent)
        channel->unsent = pending;
}

HW_INLINE void retire_oldest(struct origin *origin, struct channel *channel) {
    struct pending *pending = channel->oldest;
    channel->oldest = pending->next;
    if (has_layouts(&pending->operation)) {
        hw_layout_release(pending->operation.here.layout);
        hw_layout_release(pending->operation.there.layout);
        hw_layout_release(pending->operation.accumulation.operand.layout);
    }
    count_out(&pending->local);
    count_out(&pending->remote);
    hw_count_add(&origin->operations, -1);
    channel->hush.is_answered = !channel->oldest;
    if (channel->route->link.local_rank >= 0)
        hw_completion_add(&origin->overtakable, -1);
    pending->next = origin->spare;
    origin->spare = pending;
}

HW_INLINE bool is_full(const struct origin *origin) {
    /* Relaxed: threads that pass together exceed the bound by one each. */
    return atomic_load_explicit(&origin->operations, memory_order_relaxed) >= MAX_OPERATIONS;
}

static HW_NOINLINE void await_room(struct hw_lane *lane) {
    for (struct hw_waiter waiter = hw_waiter(lane); is_full(origin_of(lane));)
        hw_wait_step(&waiter);
}

HW_INLINE bool start(const struct hw_target *target, const struct hw_operation *operation,
                     struct hw_access access) {
    struct hw_lane *lane = access.lane;
    struct origin *origin = origin_of(lane);
    if (HW_UNLIKELY(is_full(origin)))
        await_room(lane);

    struct hw_completion own = {0};
    hw_lane_enter(lane);
    struct channel *channel = channel_to(lane, target->peer);
    struct hw_link *link = &channel->route->link;
    if (target->is_always_awaited && link->local_rank >= 0)
        hw_hush_begin(&channel->hush, link);
    bool is_sent = send_at_once(channel, operation, target->card.key);
    access.local = access.local ? access.local : &own;
    enqueue(origin, channel, operation, target->card.key, access);
    if (is_sent)
        note_request(channel, channel->newest, operation->there.size);
    else
        resume(channel);
    bool is_attended = hw_hush_review(&channel->hush, target->is_always_awaited);
    hw_lane_leave(lane);
    hw_wait(lane, &own);
    return is_attended;
}

bool hw_origin_start(const struct hw_target *target, const struct hw_operation *operation,
                     struct hw_access access) {
    return start(target, operation, access);
}

bool hw_origin_put_word(const struct hw_target *target, size_t offset, const void *word,
                        struct hw_access access) {
    struct hw_operation put;
    hw_describe(&put, HW_PACKET_PUT, hw_bytes(word, sizeof(uint64_t)), offset, sizeof(uint64_t),
                NULL);
    return start(target, &put, access);
}

void hw_origin_add(const struct hw_target *target, size_t offset, size_t size, uint64_t addend,
                   void *fetched, struct hw_access access) {
    struct hw_operation add;
    hw_describe(&add, HW_PACKET_ADD, hw_bytes(fetched, fetched ? size : 0), offset, size, NULL);
    add.atomic.type = size == sizeof(uint32_t) ? HW_UINT32 : HW_UINT64;
    add.atomic.operand = addend;
    start(target, &add, access);
}

HW_INLINE void take_data(struct channel *channel, const char *data, size_t size) {
    struct pending *pending = channel->oldest;
    if (!pending || !fetches(&pending->operation) || size > pending->sent - pending->received)
        hw_region_bad_packet(&channel->route->link, "it brings data that nobody asked for");
    const struct hw_buffer *here = &pending->operation.here;
    if (here->layout)
        hw_unpack(here, pending->received, data, size);
    else if (size > HW_CACHE_LINE)
        hw_copier_take(&channel->route->copier, here->base + pending->received, data, size);
    else
        hw_access_copy(here->base + pending->received, data, size);
    pending->received += size;
    channel->reply_bytes -= hw_min(channel->reply_bytes, size + HW_CACHE_LINE);
}

HW_INLINE void retire_answered(struct origin *origin, struct channel *channel, uint64_t number) {
    for (const struct pending *oldest; (oldest = channel->oldest) != channel->unsent;) {
        const struct hw_operation *operation = &oldest->operation;
        if (fetches(operation) ? oldest->received < oldest->sent : oldest->last_number > number)
            return;
        retire_oldest(origin, channel);
    }
}

static void finish_rdma(struct hw_link *link, void *argument) {
    struct channel *channel = argument;
    struct pending *pending = end_rdma(channel);
    pending->sent = pending->received = pending->operation.here.size;
    pending->last_number = channel->requests;
    channel->unsent = pending->next;
    retire_answered(&origins[link->port->lane], channel, channel->requests);
    resume(channel);
}

void hw_origin_take_reply(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_reply *reply = packet;
    if (from->port->lane == HW_SERVICE_LANE || size < sizeof *reply)
        hw_region_bad_packet(from, "it is no reply");
    struct origin *origin = &origins[from->port->lane];
    struct channel *channel = find_channel(origin, from->peer);
    if (!channel || reply->number > channel->requests)
        hw_region_bad_packet(from, "it answers no request");

    if (channel->has_asked_target && reply->number == channel->requests)
        finish_rdma(from, channel);
    retire_answered(origin, channel, reply->number);
    if (size > sizeof *reply) {
        take_data(channel, reply->data, size - sizeof *reply);
        retire_answered(origin, channel, reply->number);
        resume(channel);
    }
    if (hw_threaded)
        hw_wake_threads();
}

HW_INLINE bool has_operations(struct hw_lane *lane, int peer) {
    hw_lane_enter(lane);
    const struct channel *channel = find_channel(origin_of(lane), peer);
    bool has_some = channel && channel->oldest;
    hw_lane_leave(lane);
    return has_some;
}

static struct channel *channel_awaiting(struct hw_link *from, bool is_whole) {
    int lane = from->port->lane;
    struct channel *channel =
        lane == HW_SERVICE_LANE ? NULL : find_channel(&origins[lane], from->peer);
    if (!is_whole || !channel || !channel->has_asked_target)
        hw_region_bad_packet(from, "it answers no request");
    return channel;
}

void hw_origin_take_decline(struct hw_link *from, const void *packet, size_t size) {
    (void)packet;
    struct channel *channel = channel_awaiting(from, size == 0);
    end_rdma(channel)->was_declined = true;
    resume(channel);
}

void hw_origin_take_lease(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_lease *lease = packet;
    struct channel *channel = channel_awaiting(from, size == sizeof *lease);
    channel->lease = *lease;
}

bool hw_origin_is_idle(struct hw_lane *lane, int peer) {
    return hw_completion_is_done(&origin_of(lane)->overtakable) || !has_operations(lane, peer);
}

void hw_access_order(struct hw_lane *lane) {
    hw_wait(lane, &origin_of(lane)->overtakable);
}

void hw_access_await_peer(struct hw_lane *lane, const struct hw_completion *completion, int peer) {
    for (struct hw_waiter waiter = {.lane = lane, .until = completion};
         !hw_completion_is_done(completion) && has_operations(lane, peer);)
        hw_wait_step(&waiter);
}
