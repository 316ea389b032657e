/* The sending end of a stream.
 *
 * A send costs a system call or a doorbell, whatever it carries. So a packet that follows another
 * at once, with no poll between, is held for those that may follow it. The next poll sends them. If
 * the program leaves instead, the courier does, and the stream holds back later in future bursts.
 *
 * A long packet borrows its data instead of copying it, where the provider needs no registration.
 */
#include "base/clock.h"
#include "base/fatal.h"
#include "boot/boot.h"
#include "transport/ofi/endpoint.h"

#include <string.h>

enum {
    BURST_GAP = 3 * HW_MICROSECOND, /* packets further apart than this are lone ones */
    STRANDED =
        100 * HW_MICROSECOND, /* a short burst that was held this long should not have been */
    SHORT_BURST = 2,
    LONGEST_UNHELD_BURST = 16,
    HABIT = 4, /* long bursts in a row */
    LESSON_LASTS = 100 * HW_MILLISECOND,
    WORTH_SENDING = 48 * HW_KIB, /* from here on, the receiver gains more by starting early */
    ENDPOINT_BUFFERS = 64,
    STREAM_BUFFERS = 8, /* so that a few stopped peers cannot take them all */
    /* A provider refuses sends while it connects, and may start again at each attempt. */
    EAGER_RETRIES = 2 * HW_MILLISECOND,
    RETRY_PAUSE = HW_MILLISECOND,
    SHORTEST_GREETING_PAUSE = 20 * HW_MILLISECOND,
};

static struct hw_batch *last_unsent(struct hw_stream *stream) {
    return hw_list_is_empty(&stream->unsent) ? NULL : hw_batch_of(stream->unsent.previous);
}

static void *add_frame(struct hw_batch *batch, unsigned kind, size_t size) {
    struct hw_wire_frame *frame = (void *)((char *)&batch->header + batch->size);
    frame->size = (uint32_t)size;
    frame->kind = kind;
    memset(frame->packet + size, 0, -size % sizeof(uint64_t));
    batch->size += hw_wire_size(size);
    return frame->packet;
}

static struct hw_batch *take_buffer(struct hw_stream *stream) {
    struct hw_endpoint *endpoint = stream->endpoint;
    struct hw_batch *batch;
    if (!hw_list_is_empty(&endpoint->spare)) {
        batch = hw_batch_of(endpoint->spare.previous);
        hw_list_remove(&batch->node);
    } else {
        batch = hw_endpoint_new_buffer(endpoint, FI_SEND);
        endpoint->buffers++;
    }
    batch->stream = stream;
    batch->size = sizeof batch->header;
    stream->buffers++;
    return batch;
}

static void add_contact(struct hw_batch *batch) {
    size_t size = sizeof hw_network.contact;
    memcpy(add_frame(batch, HW_PACKET_CONTACT, size), &hw_network.contact, size);
}

static struct hw_batch *begin_batch(struct hw_stream *stream) {
    struct hw_endpoint *endpoint = stream->endpoint;
    if (stream->buffers >= STREAM_BUFFERS ||
        (hw_list_is_empty(&endpoint->spare) && endpoint->buffers >= ENDPOINT_BUFFERS))
        return NULL;
    struct hw_batch *batch = take_buffer(stream);
    hw_list_append(&stream->unsent, &batch->node);
    if (HW_UNLIKELY(!stream->is_introduced)) {
        stream->is_introduced = true;
        add_contact(batch);
    }
    return batch;
}

static void recycle(struct hw_batch *batch) {
    batch->stream->buffers--;
    batch->stream->loans -= batch->loan.iov_len > 0;
    batch->loan.iov_len = 0;
    hw_list_append(&batch->stream->endpoint->spare, &batch->node);
}

void hw_send_completed(struct hw_batch *batch) {
    batch->stream->endpoint->sends--;
    recycle(batch);
}

static ssize_t send_batch(const struct hw_remote *to, struct hw_batch *batch) {
    char *start = (char *)&batch->header;
    if (!batch->loan.iov_len)
        return fi_send(to->ep, start, batch->size, batch->descriptor, to->address, &batch->posting);
    size_t padding = -batch->loan.iov_len % sizeof(uint64_t);
    struct iovec parts[HW_LOAN_PARTS] = {{start, batch->size - padding - batch->loan.iov_len},
                                         batch->loan,
                                         {start + batch->size - padding, padding}};
    return fi_sendv(to->ep, parts, (void *[HW_LOAN_PARTS]){0}, HW_LOAN_PARTS - !padding,
                    to->address, &batch->posting);
}

HW_INLINE void fill_header(struct hw_batch *batch, unsigned flags) {
    const struct hw_stream *stream = batch->stream;
    batch->header = (struct hw_batch_header){.secret = stream->remote->contact.secret,
                                             .job = hw_job_id,
                                             .rank = (uint32_t)hw_job.rank,
                                             .lane = (uint8_t)stream->lane,
                                             .remote_lane = (uint8_t)stream->remote_lane,
                                             .flags = (uint16_t)flags,
                                             .number = stream->sent,
                                             .received = stream->received,
                                             .limit = stream->consumed + stream->window};
    if (HW_UNLIKELY(hw_under_memcheck))
        hw_checker_define(&batch->header, batch->size);
}

static int post(struct hw_stream *stream, struct hw_batch *batch) {
    struct hw_endpoint *endpoint = stream->endpoint;
    /* Flags speak for all that was sent before them. */
    unsigned flags = &batch->node == stream->unsent.previous ? stream->flags_owed : 0;
    bool has_packets = batch->size > sizeof batch->header;
    fill_header(batch, flags | (has_packets ? HW_BATCH_NUMBERED : 0));
    /* An injected batch has no completion, which a stop needs for the ones with flags. */
    bool injects = batch->size <= endpoint->inject_size && !flags && !batch->loan.iov_len;
    const struct hw_remote *to = stream->remote;
    ssize_t error = injects ? fi_inject(to->ep, &batch->header, batch->size, to->address)
                            : send_batch(to, batch);
    if (error)
        return (int)error;
    stream->sent += batch->header.flags & HW_BATCH_NUMBERED;
    stream->granted = batch->header.limit;
    stream->flags_owed &= ~flags;
    hw_list_remove(&batch->node);
    if (injects)
        recycle(batch);
    else
        endpoint->sends++;
    return 0;
}

/* When two ends connect to each other at once, libfabric 1.17's TCP provider may close the
 * connection that one of them has begun to use, and drop what is on it. So until a stream has heard
 * from its peer, it sends only greetings, which ask for an answer and may be lost. */
static HW_COLD int greet(struct hw_stream *stream) {
    uint64_t now = hw_now();
    uint64_t pause = hw_max(SHORTEST_GREETING_PAUSE, (now - stream->refused_since) / 2);
    if (stream->greeted_at && now - stream->greeted_at < pause)
        return -FI_EAGAIN;
    /* Past the limits, since the batches that wait for the answer may have used them up. */
    struct hw_batch *greeting = take_buffer(stream);
    add_contact(greeting);
    fill_header(greeting, HW_BATCH_WANTS_ANSWER);
    int error = (int)send_batch(stream->remote, greeting);
    if (error) {
        recycle(greeting);
        return error;
    }
    stream->endpoint->sends++;
    stream->greeted_at = now;
    return -FI_EAGAIN;
}

static int post_all(struct hw_stream *stream) {
    if (HW_UNLIKELY(!stream->is_proven) && hw_network.is_tcp)
        return greet(stream);
    if (stream->flags_owed && hw_list_is_empty(&stream->unsent) && !begin_batch(stream))
        return -FI_EAGAIN;
    int error = 0;
    while (!error && !hw_list_is_empty(&stream->unsent))
        error = post(stream, hw_batch_of(stream->unsent.next));
    return error || hw_list_is_empty(&stream->unsent_rdmas) ? error : hw_rdma_push(stream);
}

static void set_waiting(struct hw_stream *stream, bool is_waiting) {
    if (stream->is_waiting == is_waiting)
        return;
    stream->is_waiting = is_waiting;
    if (is_waiting)
        hw_list_append(&stream->endpoint->waiting, &stream->waiting_node);
    else
        hw_list_remove(&stream->waiting_node);
}

static HW_COLD void discard_unsent(struct hw_stream *stream) {
    for (struct hw_batch *batch; (batch = last_unsent(stream)); recycle(batch))
        hw_list_remove(&batch->node);
    stream->flags_owed = 0;
    stream->limit = stream->spent + HW_NARROW_WINDOW;
    set_waiting(stream, false);
}

static HW_COLD void note_refusal(struct hw_stream *stream, int error) {
    uint64_t now = hw_now();
    if (!stream->refused_since)
        stream->refused_since = now;
    if (now - stream->refused_since > EAGER_RETRIES)
        stream->retry_at = now + RETRY_PAUSE;
    if (error == -FI_EMFILE)
        hw_fatal("cannot connect to rank %d: too many open files (ulimit -n)",
                 (int)stream->name.rank);
    if (error != -FI_EAGAIN)
        stream->health.error = -error;
    hw_courier_remind(stream->endpoint);
}

void hw_stream_push(struct hw_stream *stream) {
    stream->is_held = false;
    if (HW_UNLIKELY(stream->health.is_closed)) {
        discard_unsent(stream);
        return;
    }
    if (HW_UNLIKELY(stream->retry_at) && hw_now() < stream->retry_at) {
        hw_courier_remind(stream->endpoint);
        return;
    }
    int error = post_all(stream);
    set_waiting(stream, error);
    if (HW_UNLIKELY(error))
        note_refusal(stream, error);
    else
        stream->refused_since = stream->retry_at = 0;
}

static void learn_from_holding(struct hw_stream *stream) {
    uint64_t now = hw_now();
    if (stream->burst <= LONGEST_UNHELD_BURST && now - stream->sent_at > STRANDED) {
        stream->burst_before_holding = stream->burst;
        stream->stranded_at = stream->sent_at;
    }
}

void hw_endpoint_push(struct hw_endpoint *endpoint) {
    HW_LIST_EACH (node, &endpoint->waiting) {
        struct hw_stream *stream = HW_CONTAINER_OF(node, struct hw_stream, waiting_node);
        if (stream->is_held)
            learn_from_holding(stream);
        hw_stream_push(stream);
    }
    if (hw_list_is_empty(&endpoint->waiting))
        atomic_store_explicit(&endpoint->wants_push, false, memory_order_relaxed);
}

void hw_stream_signal(struct hw_stream *stream, unsigned flags) {
    stream->flags_owed |= flags;
    set_waiting(stream, true);
}

static bool has_credit(const struct hw_stream *stream, size_t size) {
    return !hw_is_after(stream->spent + (uint32_t)size, stream->limit);
}

static bool follows_at_once(struct hw_stream *stream) {
    uint64_t round = atomic_load_explicit(&stream->endpoint->round, memory_order_relaxed);
    return stream->sent_in_round == round && hw_now() - stream->sent_at < BURST_GAP;
}

/* Holding sets a timer, which a mere pair of packets does not repay. After a run of long bursts,
 * even the first packet is taken to begin another. */
static void begin_burst(struct hw_stream *stream) {
    stream->long_bursts = stream->burst > LONGEST_UNHELD_BURST ? stream->long_bursts + 1 : 0;
    if (stream->sent_at - stream->stranded_at > LESSON_LASTS) {
        stream->burst_before_holding = stream->burst > SHORT_BURST ? 1 : SHORT_BURST;
        if (stream->long_bursts >= HABIT)
            stream->burst_before_holding = 0;
    }
    stream->burst = 0;
    if (stream->burst_before_holding == 0)
        stream->sent_at = hw_now();
}

static void push_from_lane(struct hw_stream *stream) {
    hw_stream_push(stream);
    stream->sent_at = hw_now();
    stream->sent_in_round = atomic_load_explicit(&stream->endpoint->round, memory_order_relaxed);
}

static HW_NOINLINE struct hw_batch *make_room(struct hw_stream *stream, size_t size) {
    struct hw_endpoint *endpoint = stream->endpoint;
    if (!hw_list_is_empty(&stream->unsent))
        hw_stream_push(stream);
    else if (!follows_at_once(stream))
        begin_burst(stream);

    /* A lane that only sends must find its credit and its finished buffers here. Those are in the
     * cache, unlike a new one. */
    bool lacks_buffer = stream->buffers >= STREAM_BUFFERS ||
                        (hw_list_is_empty(&endpoint->spare) && endpoint->sends > 1);
    if (lacks_buffer || !has_credit(stream, size)) {
        hw_endpoint_drain(endpoint, -1);
        hw_endpoint_push(endpoint);
    }
    return has_credit(stream, size) ? begin_batch(stream) : NULL;
}

HW_INLINE struct hw_batch *batch_for(struct hw_stream *stream, size_t packet_size) {
    size_t size = hw_wire_size(packet_size);
    if (hw_list_is_empty(&stream->unsent))
        return make_room(stream, size);
    struct hw_batch *batch = last_unsent(stream);
    bool fits = !batch->loan.iov_len && batch->size + size <= HW_BATCH_MAX;
    return fits && has_credit(stream, size) ? batch : make_room(stream, size);
}

/* The endpoint stays locked until the commit. */
static void *reserve(struct hw_link *link, size_t size) {
    struct hw_stream *stream = link->stream;
    hw_endpoint_lock(stream->endpoint);
    struct hw_batch *batch = batch_for(stream, size);
    if (HW_LIKELY(batch))
        return (char *)&batch->header + batch->size + sizeof(struct hw_wire_frame);
    hw_endpoint_unlock(stream->endpoint);
    return NULL;
}

static void commit(struct hw_link *link, unsigned kind, size_t size) {
    struct hw_stream *stream = link->stream;
    struct hw_endpoint *endpoint = stream->endpoint;
    struct hw_batch *batch = last_unsent(stream);
    add_frame(batch, kind, size);
    stream->spent += (uint32_t)hw_wire_size(size);

    /* The end of a poll sends what its handlers have added. */
    if (link->is_corked || endpoint->mailboxes[stream->lane].is_delivering) {
        set_waiting(stream, true);
    } else if (stream->burst++ < stream->burst_before_holding || batch->size >= WORTH_SENDING) {
        push_from_lane(stream);
    } else if (!stream->is_held) {
        stream->is_held = true;
        set_waiting(stream, true);
        hw_courier_remind(stream->endpoint);
    }
    hw_endpoint_unlock(endpoint);
}

size_t hw_ofi_lend(struct hw_link *link, unsigned kind, const void *header, size_t header_size,
                   void *data, size_t size) {
    struct hw_stream *stream = link->stream;
    size_t overhead = sizeof(struct hw_batch_header) + hw_wire_size(HW_PACKET_LINE);
    if (overhead + size > HW_BATCH_MAX)
        size = HW_SEGMENT - overhead;
    hw_endpoint_lock(stream->endpoint);
    /* A loan holds up the messages behind it, so it must not have to wait for a connection. */
    bool may_lend = stream->endpoint->takes_loans && stream->sent && !stream->refused_since;
    struct hw_batch *batch = may_lend ? batch_for(stream, HW_PACKET_LINE + size) : NULL;
    if (batch) {
        void *line = add_frame(batch, kind, HW_PACKET_LINE + size);
        if (header_size)
            memcpy(line, header, header_size);
        batch->loan = (struct iovec){data, size};
        stream->loans++;
        stream->spent += (uint32_t)hw_wire_size(HW_PACKET_LINE + size);
        hw_stream_signal(stream, 0);
        push_from_lane(stream);
    }
    hw_endpoint_unlock(stream->endpoint);
    return batch ? size : 0;
}

bool hw_ofi_has_loans(struct hw_link *link) {
    struct hw_stream *stream = link->stream;
    hw_endpoint_lock(stream->endpoint);
    /* Another thread of the lane may be asleep, waiting for what this finds. */
    if (stream->loans && hw_endpoint_drain(stream->endpoint, stream->lane))
        hw_stream_wake(stream);
    bool has_some = stream->loans;
    hw_endpoint_unlock(stream->endpoint);
    return has_some;
}

/* A message of one batch can wait for a buffer, but a longer one must not be left half sent. */
static bool has_buffers(const struct hw_stream *stream, size_t size) {
    size_t needed = size / HW_SEGMENT;
    return needed <= 1 || (stream->buffers + needed < STREAM_BUFFERS &&
                           stream->endpoint->sends + needed < ENDPOINT_BUFFERS);
}

static bool has_room(struct hw_link *link, size_t size) {
    struct hw_stream *stream = link->stream;
    hw_endpoint_lock(stream->endpoint);
    bool fits = has_credit(stream, size) && has_buffers(stream, size);
    hw_endpoint_unlock(stream->endpoint);
    return fits;
}

const struct hw_transport hw_ofi_transport = {reserve, commit, has_room};
