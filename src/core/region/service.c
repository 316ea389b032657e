/* The general path, at the target. Whoever serves the service lane runs these handlers, and trusts
 * nothing in a packet: each block is checked against the region before it is touched. */
#include "base/fatal.h"
#include "base/table.h"
#include "core/attend.h"
#include "core/region/packets.h"
#include "transport/shm/kernel_copy.h"

enum { LONG_REQUESTS_PER_RENEWAL = 4 };

static struct hw_lock regions_lock;
static struct hw_table regions;
/* That of the latest request. Changing it takes the service lane too, so it cannot close under the
 * request, and the next request for it needs no other lock. */
static struct hw_region *latest;

/* Puts are answered once per poll and origin. The service lane guards this. */
static enum hw_progress answer_owed(struct hw_task *task);
static struct {
    struct hw_route *route;
    uint64_t number;
    struct hw_task task;
} owed = {.task = {.advance = answer_owed, .holds_lane = true}};

void hw_service_open(struct hw_region *region) {
    static uint64_t serial;
    hw_lock_take(&regions_lock);
    region->card.key = hw_mix(hw_job_id, serial++) << 32 | hw_table_add(&regions, region);
    hw_lock_release(&regions_lock);
}

static void forget(const struct hw_region *region) {
    struct hw_lane *lane = hw_lane(HW_SERVICE_LANE);
    hw_lock_take(&lane->lock);
    hw_lock_take(&regions_lock);
    if (latest == region)
        latest = NULL;
    hw_lock_release(&regions_lock);
    hw_lock_release(&lane->lock);
}

void hw_service_close(struct hw_region *region) {
    hw_lock_take(&regions_lock);
    hw_table_remove(&regions, (uint32_t)region->card.key);
    bool is_latest = latest == region;
    hw_lock_release(&regions_lock);
    if (is_latest)
        forget(region);
    if (region->exposure)
        hw_rdma_withdraw(region->exposure);
}

HW_INLINE void reply(struct hw_route *route, uint64_t number, const void *data, size_t size) {
    struct hw_reply *answer = hw_route_reserve(route, HW_QUEUE_CONTROL, sizeof *answer + size);
    if (!answer) {
        hw_route_post(route, HW_PACKET_REPLY, &(struct hw_reply){number}, sizeof *answer, data,
                      size);
        return;
    }
    if (size)
        hw_access_copy(answer->data, data, size);
    answer->number = number;
    hw_link_commit(&route->link, HW_PACKET_REPLY, sizeof *answer + size);
}

static enum hw_progress answer_owed(struct hw_task *task) {
    (void)task;
    if (owed.route)
        reply(owed.route, owed.number, NULL, 0);
    owed.route = NULL;
    /* The program may be waiting for what was written. */
    hw_wake_unannounced();
    return HW_FINISHED;
}

static HW_NOINLINE void turn_to_region(struct hw_link *from, uint64_t key) {
    hw_lock_take(&regions_lock);
    latest = hw_table_find(&regions, (uint32_t)key);
    if (!latest || latest->card.key != key)
        hw_region_bad_packet(from, "its window, heap or segment does not exist");
    hw_lock_release(&regions_lock);
}

/* Returns the request's region. */
HW_INLINE struct hw_region *begin_request(struct hw_link *from, const void *packet, bool is_whole) {
    const struct hw_request_header *header = packet;
    if (from->port->lane != HW_SERVICE_LANE || !is_whole)
        hw_region_bad_packet(from, "it is no request");
    if (owed.route && owed.route != hw_route_of(from))
        answer_owed(NULL);
    if (HW_UNLIKELY(!latest || latest->card.key != header->key))
        turn_to_region(from, header->key);
    return latest;
}

static void end_request(struct hw_link *from, const struct hw_request_header *header,
                        bool was_answered) {
    owed.route = was_answered ? NULL : hw_route_of(from);
    owed.number = header->number;
    if (was_answered)
        hw_wake_unannounced();
    else
        hw_task_schedule(hw_route_lane(hw_route_of(from)), &owed.task);
}

static bool holds_block(const struct hw_region *region, uint64_t offset, size_t size) {
    return offset <= region->card.size && size <= region->card.size - offset;
}

/* Mostly the gaps are admitted too, which one question settles. */
static bool admits_run(struct hw_region *region, struct hw_run run, uint64_t last) {
    uint64_t low = hw_min(run.offset, last), high = hw_max(run.offset, last) + run.size;
    if (region->admits(region, low, high - low))
        return true;
    for (size_t i = 0; i < run.count; i++)
        if (!region->admits(region, run.offset + i * (uint64_t)run.stride, run.size))
            return false;
    return true;
}

HW_INLINE bool holds_run(struct hw_region *region, struct hw_run run) {
    uint64_t last;
    return run.size && run.count &&
           !__builtin_add_overflow(run.offset, (int64_t)(run.count - 1) * run.stride, &last) &&
           holds_block(region, run.offset, run.size) && holds_block(region, last, run.size) &&
           (!region->admits || admits_run(region, run, last));
}

HW_INLINE char *checked_address(struct hw_link *from, struct hw_region *region, struct hw_run run) {
    if (!holds_run(region, run))
        hw_region_bad_packet(from, "it reaches outside its window, heap or segment");
    return (char *)((uintptr_t)region->base + run.offset);
}

static bool has_its_runs(const struct hw_transfer_request *request, size_t size) {
    return size >= sizeof *request &&
           request->run_count <= (size - sizeof *request) / sizeof *request->runs &&
           request->padding <= size - sizeof *request - request->run_count * sizeof *request->runs;
}

HW_INLINE bool is_one_block(const struct hw_transfer_request *request) {
    return request->run_count == 1 && request->runs->count == 1;
}

static const char *data_of(const struct hw_transfer_request *request) {
    return (const char *)&request->runs[request->run_count] + request->padding;
}

HW_INLINE void end_write(struct hw_link *from, const struct hw_transfer_request *request) {
    if (request->is_alone)
        reply(hw_route_of(from), request->header.number, NULL, 0);
    end_request(from, &request->header, request->is_alone);
}

/* The bytes that the runs cover. */
HW_INLINE size_t checked_total(struct hw_link *from, const struct hw_transfer_request *request) {
    size_t total = 0;
    for (size_t i = 0; i < request->run_count; i++) {
        size_t size = (size_t)request->runs[i].size * request->runs[i].count;
        if (size > HW_PAYLOAD_MAX - total)
            hw_region_bad_packet(from, "it covers more than a packet holds");
        total += size;
    }
    if (total > HW_PAYLOAD_MAX / 2 && request->header.number % LONG_REQUESTS_PER_RENEWAL == 0)
        hw_attend_renew();
    return total;
}

HW_INLINE void copy_run(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                        struct hw_run run) {
    if (run.count == 1)
        hw_access_copy(to, from, run.size);
    else
        hw_copy_strided(to, to_stride, from, from_stride, run.size, run.count);
}

HW_INLINE void scatter(struct hw_link *from, struct hw_region *region,
                       const struct hw_transfer_request *request, const char *data) {
    for (size_t i = 0; i < request->run_count; i++) {
        struct hw_run run = request->runs[i];
        char *to = checked_address(from, region, run);
        if (run.count == 1 && run.size > HW_CACHE_LINE)
            hw_copier_take(&hw_route_of(from)->copier, to, data, run.size);
        else
            copy_run(to, run.stride, data, run.size, run);
        data += (size_t)run.size * run.count;
    }
}

void hw_service_put(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_transfer_request *request = packet;
    struct hw_region *region = begin_request(from, packet, has_its_runs(request, size));
    const char *data = data_of(request);
    if (checked_total(from, request) != (size_t)((const char *)packet + size - data))
        hw_region_bad_packet(from, "its data and its blocks differ in size");
    /* A rank that sees this put must also see those before it. */
    atomic_thread_fence(memory_order_release);
    scatter(from, region, request, data);
    end_write(from, request);
}

HW_INLINE void gather(struct hw_link *from, struct hw_region *region,
                      const struct hw_transfer_request *request, char *data) {
    for (size_t i = 0; i < request->run_count; i++) {
        struct hw_run run = request->runs[i];
        copy_run(data, run.size, checked_address(from, region, run), run.stride, run);
        data += (size_t)run.size * run.count;
    }
}

void hw_service_get(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_transfer_request *request = packet;
    struct hw_region *region = begin_request(from, packet, has_its_runs(request, size));
    struct hw_route *route = hw_route_of(from);
    size_t total = checked_total(from, request);
    struct hw_reply *answer = hw_route_reserve(route, HW_QUEUE_CONTROL, sizeof *answer + total);
    if (answer) {
        if (is_one_block(request) && total > HW_CACHE_LINE && from->local_rank >= 0) {
            struct hw_buffer block = hw_bytes(checked_address(from, region, *request->runs), total);
            hw_copier_give(&route->copier, answer->data, &block, 0, total);
        } else {
            gather(from, region, request, answer->data);
        }
        answer->number = request->header.number;
        hw_link_commit(from, HW_PACKET_REPLY, sizeof *answer + total);
    } else {
        char data[HW_PAYLOAD_MAX];
        gather(from, region, request, data);
        reply(route, request->header.number, data, total);
    }
    end_request(from, &request->header, true);
}

HW_INLINE struct hw_lock *checked_lock(struct hw_link *from, const struct hw_region *region) {
    struct hw_lock *lock = region->lock;
    if (!lock)
        hw_region_bad_packet(from, "only a window takes accumulates");
    return lock;
}

/* Says what is to be done, and leaves out where the fetched bytes go. */
HW_INLINE struct hw_accumulation checked_accumulation(struct hw_link *from, const void *packet,
                                                      size_t size, size_t total) {
    const struct hw_transfer_request *request = packet;
    const char *data = data_of(request);
    size_t operand_size = (size_t)((const char *)packet + size - data) >> request->compares;
    if (request->op >= HW_OP_COUNT || request->type >= HW_TYPE_COUNT ||
        !hw_reduce_find(request->op, request->type))
        hw_region_bad_packet(from, "its operation does not exist");
    if (operand_size > total || (request->compares && operand_size < total))
        hw_region_bad_packet(from, "its data and its blocks differ in size");
    return (struct hw_accumulation){.op = request->op,
                                    .type = request->type,
                                    .operand = hw_bytes(data, operand_size),
                                    .compare = request->compares ? data + total : NULL};
}

/* The kernels want one long vector. The lock covers the whole detour. */
static HW_NOINLINE void accumulate_scattered(struct hw_link *from, struct hw_region *region,
                                             const struct hw_transfer_request *request,
                                             const struct hw_accumulation *accumulation,
                                             size_t total) {
    _Alignas(HW_CACHE_LINE) char stage[HW_PAYLOAD_MAX];
    hw_lock_take(region->lock);
    gather(from, region, request, stage);
    hw_accumulate_locked(&(struct hw_lock){0}, &(struct hw_buffer){stage, total, NULL},
                         accumulation);
    if (accumulation->operand.size)
        scatter(from, region, request, stage);
    hw_lock_release(region->lock);
}

void hw_service_accumulate(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_transfer_request *request = packet;
    struct hw_region *region = begin_request(from, packet, has_its_runs(request, size));
    struct hw_lock *lock = checked_lock(from, region);
    size_t total = checked_total(from, request);
    struct hw_accumulation accumulation = checked_accumulation(from, packet, size, total);
    _Alignas(HW_CACHE_LINE) char fetched[HW_PAYLOAD_MAX];
    accumulation.fetched = hw_bytes(fetched, request->fetches ? total : 0);
    if (is_one_block(request)) {
        struct hw_buffer to = hw_bytes(checked_address(from, region, *request->runs), total);
        hw_accumulate_locked(lock, &to, &accumulation);
    } else {
        accumulate_scattered(from, region, request, &accumulation, total);
    }
    if (!request->fetches) {
        end_write(from, request);
        return;
    }
    reply(hw_route_of(from), request->header.number, fetched, total);
    end_request(from, &request->header, true);
}

HW_INLINE void end_atomic(struct hw_link *from, const struct hw_atomic_request *request,
                          uint64_t old, size_t size) {
    if (request->fetches) {
        uint64_t fetched;
        hw_bits_store(&fetched, size, old);
        reply(hw_route_of(from), request->header.number, &fetched, size);
    }
    end_request(from, &request->header, request->fetches);
}

void hw_service_add(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_atomic_request *request = packet;
    struct hw_region *region = begin_request(from, packet, size == sizeof *request);
    size_t word_size = request->type == HW_UINT32 ? sizeof(uint32_t) : sizeof(uint64_t);
    char *word = checked_address(
        from, region, (struct hw_run){.offset = request->offset, .size = word_size, .count = 1});
    uint64_t old = hw_add_locked(checked_lock(from, region), word, word_size, request->operand);
    end_atomic(from, request, old, word_size);
}

void hw_service_find(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_atomic_request *request = packet;
    struct hw_region *region = begin_request(from, packet, size == sizeof *request);
    if (!region->find)
        hw_region_bad_packet(from, "only a dynamic window has pieces");
    struct hw_card card = region->find(region, request->offset);
    reply(hw_route_of(from), request->header.number, &card, sizeof card);
    end_request(from, &request->header, true);
}

static void answer_rdma(struct hw_link *link, void *number) {
    reply(hw_route_of(link), (uintptr_t)number, NULL, 0);
    hw_wake_unannounced();
}

static void offer_lease(struct hw_link *link, struct hw_region *region) {
    enum { MOST_PINNED = 64 * HW_MIB };
    if (!region->has_tried_exposure && !region->admits && region->base &&
        (!hw_rdma_pins() || region->card.size <= MOST_PINNED))
        region->exposure = hw_rdma_expose(link, region->base, region->card.size, HW_RDMA_BOTH);
    region->has_tried_exposure = true;
    if (!region->exposure)
        return;
    struct hw_lease lease = {region->card.key, region->exposure->key};
    hw_route_post(hw_route_of(link), HW_PACKET_LEASE, &lease, sizeof lease, NULL, 0);
}

/* Within a node the kernel stands in for RDMA. */
static bool copy_by_kernel(struct hw_link *from, const struct hw_rdma_transfer *transfer) {
    int rank = from->local_rank;
    uint64_t there = transfer->there.address;
    if (!hw_kernel_copy_allowed(rank))
        return false;
    hw_attend_through_copy(transfer->size);
    if (transfer->is_write ? !hw_kernel_write(rank, there, transfer->here, transfer->size)
                           : !hw_kernel_read(rank, transfer->here, there, transfer->size))
        return false;
    transfer->finished(from, transfer->argument);
    return true;
}

void hw_service_rdma(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_rdma_request *request = packet;
    struct hw_region *region =
        begin_request(from, packet, size == sizeof *request && request->size);
    if (!holds_block(region, request->offset, request->size) ||
        (region->admits && !region->admits(region, request->offset, request->size)))
        hw_region_bad_packet(from, "it reaches outside its window, heap or segment");
    struct hw_rdma_transfer transfer = {.is_write = request->is_get,
                                        .here = (char *)((uintptr_t)region->base + request->offset),
                                        .there = request->buffer,
                                        .size = request->size,
                                        .finished = answer_rdma,
                                        .argument = (void *)(uintptr_t)request->header.number};
    struct hw_route *route = hw_route_of(from);
    bool is_near = from->local_rank >= 0;
    if (!is_near)
        offer_lease(from, region);
    if (is_near ? copy_by_kernel(from, &transfer) : hw_rdma_start(from, &transfer))
        hw_count(&hw_route_lane(route)->counters,
                 is_near ? HW_COUNTER_KERNEL_COPY_BYTES : HW_COUNTER_RDMA_BYTES,
                 (int64_t)transfer.size);
    else
        hw_route_post(route, HW_PACKET_DECLINE, NULL, 0, NULL, 0);
    /* No end_request: what is owed for earlier requests must not cover this one. */
}

static bool is_valid_atomic(unsigned op, unsigned type) {
    return op <= HW_ATOMIC_MULTIPLY && (type == HW_INT32 || type == HW_UINT32 || type == HW_FLOAT ||
                                        type == HW_INT64 || type == HW_UINT64 || type == HW_DOUBLE);
}

void hw_service_atomic(struct hw_link *from, const void *packet, size_t size) {
    const struct hw_atomic_request *request = packet;
    struct hw_region *region = begin_request(
        from, packet, size == sizeof *request && is_valid_atomic(request->op, request->type));
    size_t word_size = hw_type_size(request->type);
    char *word = checked_address(
        from, region, (struct hw_run){.offset = request->offset, .size = word_size, .count = 1});
    if ((uintptr_t)word % word_size)
        hw_region_bad_packet(from, "its atomic is not aligned");
    uint64_t old =
        hw_atomic_apply(word, request->op, request->type, request->operand, request->compare);
    end_atomic(from, request, old, word_size);
}
