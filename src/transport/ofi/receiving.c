/* The receiving end of a stream. Whoever drains an endpoint sorts its batches into the lanes'
 * mailboxes, in order, and each lane runs the handlers for its own. Nothing in a batch is trusted.
 */
#include "base/fatal.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "transport/ofi/endpoint.h"
#include "transport/shm/shm.h"

#include <string.h>

enum {
    RECEIVE_BUFFERS = 8,
    COMPLETIONS_PER_DRAIN = 32,
    BATCHES_PER_POLL = 16,
};

static void repost(struct hw_endpoint *endpoint) {
    while (!hw_list_is_empty(&endpoint->unposted)) {
        struct hw_batch *batch = hw_batch_of(endpoint->unposted.previous);
        ssize_t error = fi_recv(batch->ep, &batch->header, HW_BATCH_MAX, batch->descriptor,
                                FI_ADDR_UNSPEC, &batch->posting);
        if (error == -FI_EAGAIN)
            return;
        if (error)
            hw_fatal("cannot receive from the network: %s", hw_libfabric.strerror((int)-error));
        hw_list_remove(&batch->node);
    }
}

void hw_endpoint_post_receives(struct hw_endpoint *endpoint) {
    hw_endpoint_lock(endpoint);
    for (int i = 0; i < RECEIVE_BUFFERS; i++)
        hw_list_append(&endpoint->unposted, &hw_endpoint_new_buffer(endpoint, FI_RECV)->node);
    repost(endpoint);
    hw_endpoint_unlock(endpoint);
}

void hw_stream_refuse(const struct hw_stream *stream, const char *fault) {
    hw_fatal("refused a malformed packet from rank %d: %s", (int)stream->name.rank, fault);
}

static HW_COLD void turn_away(void) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        hw_warn("turned away network traffic from outside this job");
}

/* A rank asks such things of a peer that has exited, whose port may since have come to this one. */
static bool is_mere_question(const struct hw_batch *batch) {
    size_t greeting_size = sizeof batch->header + hw_wire_size(sizeof(struct hw_contact));
    return (batch->size == sizeof batch->header || batch->size == greeting_size) &&
           (batch->header.flags & HW_BATCH_WANTS_ANSWER);
}

static struct hw_stream *stream_of(struct hw_endpoint *endpoint, const struct hw_batch *batch) {
    const struct hw_batch_header *header = &batch->header;
    if (HW_UNLIKELY(batch->size < sizeof *header || header->secret != hw_network.contact.secret)) {
        if (!is_mere_question(batch))
            turn_away();
        return NULL;
    }
    bool is_of_this_job = header->job == hw_job_id;
    if (HW_UNLIKELY(header->lane >= HW_LANES || header->remote_lane >= HW_LANES ||
                    hw_endpoint_of(header->remote_lane) != endpoint ||
                    (is_of_this_job && (header->rank >= (uint32_t)hw_job.size ||
                                        hw_boot_node_of((int)header->rank) == hw_job.node))))
        hw_fatal("refused a malformed packet from the network: it names no possible sender");
    int peer = hw_peer_named((struct hw_peer_name){header->job, header->rank});
    return hw_stream_find(header->remote_lane, peer, header->lane);
}

static bool is_too_long(const struct hw_wire_frame *frame) {
    return frame->size > HW_PACKET_MAX &&
           (frame->kind >= HW_PACKET_KINDS || !hw_packet_may_be_long[frame->kind]);
}

/* The frame at `delivered`, which moves past it. */
static const struct hw_wire_frame *take_frame(struct hw_batch *batch) {
    const struct hw_wire_frame *frame = (void *)((char *)&batch->header + batch->delivered);
    size_t left = batch->size - batch->delivered;
    if (HW_UNLIKELY(left < sizeof *frame || is_too_long(frame) || hw_wire_size(frame->size) > left))
        hw_stream_refuse(batch->stream, "it has an impossible size");
    batch->delivered += hw_wire_size(frame->size);
    return frame;
}

static HW_COLD void take_contact(struct hw_batch *batch) {
    const struct hw_wire_frame *frame = take_frame(batch);
    if (frame->kind != HW_PACKET_CONTACT || frame->size != sizeof(struct hw_contact))
        hw_stream_refuse(batch->stream, "it comes with no introduction");
    hw_stream_address(batch->stream, (const struct hw_contact *)frame->packet);
}

static struct hw_batch *copy_of(struct hw_endpoint *endpoint, struct hw_batch *batch) {
    struct hw_batch *copy = hw_duplicate(batch, offsetof(struct hw_batch, header) + batch->size);
    copy->is_copy = true;
    hw_list_append(&endpoint->unposted, &batch->node);
    return copy;
}

static void release(struct hw_endpoint *endpoint, struct hw_batch *batch) {
    if (batch->is_copy)
        free(batch);
    else
        hw_list_append(&endpoint->unposted, &batch->node);
}

static void take_in_turn(struct hw_endpoint *endpoint, struct hw_batch *batch, int polling_lane) {
    struct hw_stream *stream = batch->stream;
    stream->received++;
    if (HW_UNLIKELY(!stream->is_met)) {
        take_contact(batch);
        stream->is_met = true;
    }
    if (batch->header.flags & HW_BATCH_STOPPED)
        stream->health.may_have_left = stream->health.has_stopped = true;
    if (batch->header.flags & HW_BATCH_WANTS_ANSWER)
        hw_stream_signal(stream, HW_BATCH_ANSWER);
    if (batch->delivered == batch->size) {
        release(endpoint, batch);
        return;
    }
    /* A lane that is slow to empty its mailbox must not keep the buffers from the others. */
    if (!batch->is_copy && (stream->lane != polling_lane || endpoint->lent == RECEIVE_BUFFERS - 1))
        batch = copy_of(endpoint, batch);
    endpoint->lent += !batch->is_copy;
    hw_list_append(&endpoint->mailboxes[stream->lane].batches, &batch->node);
}

static struct hw_batch *take_early(struct hw_stream *stream) {
    HW_LIST_EACH (node, &stream->early) {
        if (hw_batch_of(node)->header.number == stream->received) {
            hw_list_remove(node);
            return hw_batch_of(node);
        }
    }
    return NULL;
}

static void take_batch(struct hw_endpoint *endpoint, struct hw_batch *batch, int polling_lane) {
    struct hw_stream *stream = stream_of(endpoint, batch);
    if (!stream) {
        release(endpoint, batch);
        return;
    }
    const struct hw_batch_header *header = &batch->header;
    batch->stream = stream;
    batch->delivered = sizeof *header;
    stream->health.was_heard = stream->is_proven = true;
    if (hw_is_after(header->received, stream->acknowledged))
        stream->acknowledged = header->received;
    if (hw_is_after(header->limit, stream->limit))
        stream->limit = header->limit;

    if (!(header->flags & HW_BATCH_NUMBERED)) {
        if (batch->size > sizeof *header) /* a greeting */
            take_contact(batch);
        if ((header->flags & HW_BATCH_WANTS_ANSWER) && stream->remote)
            hw_stream_signal(stream, HW_BATCH_ANSWER);
        release(endpoint, batch);
    } else if (header->number != stream->received) {
        /* Providers match receives in order, but may finish a short one before a long one. */
        hw_list_append(&stream->early, &copy_of(endpoint, batch)->node);
    } else {
        for (; batch; batch = take_early(stream))
            take_in_turn(endpoint, batch, polling_lane);
    }
    if (stream->lane != polling_lane)
        hw_stream_wake(stream);
}

static void complete(struct hw_endpoint *endpoint, struct hw_posting *posting, size_t size,
                     int error, int polling_lane) {
    if (posting->kind == HW_POSTED_RDMA) {
        hw_rdma_completed(posting, error);
        return;
    }
    struct hw_batch *batch = HW_CONTAINER_OF(posting, struct hw_batch, posting);
    if (posting->kind == HW_POSTED_SEND) {
        if (error)
            batch->stream->health.error = error;
        hw_send_completed(batch);
        /* The lane may have packets that found no buffer. */
        if (batch->stream->lane != polling_lane)
            hw_stream_wake(batch->stream);
        return;
    }
    batch->size = size;
    if (!error) {
        take_batch(endpoint, batch, polling_lane);
        return;
    }
    /* If it was a peer's, that peer will find that it gets no acknowledgement. */
    if (error == FI_ETRUNC)
        turn_away();
    release(endpoint, batch);
}

static HW_COLD void take_error(struct hw_endpoint *endpoint, ssize_t count, int polling_lane) {
    struct fi_cq_err_entry entry = {0};
    if (count != -FI_EAVAIL || fi_cq_readerr(endpoint->queue, &entry, 0) != 1)
        hw_fatal("the network has failed: %s", hw_libfabric.strerror((int)-count));
    if (entry.op_context)
        complete(endpoint, entry.op_context, 0, entry.err ? abs(entry.err) : FI_EIO, polling_lane);
}

bool hw_endpoint_drain(struct hw_endpoint *endpoint, int lane) {
    repost(endpoint);
    struct fi_cq_msg_entry entries[COMPLETIONS_PER_DRAIN];
    ssize_t count = fi_cq_read(endpoint->queue, entries, COMPLETIONS_PER_DRAIN);
    if (count == -FI_EAGAIN || count == -FI_EINTR)
        return false;
    if (HW_UNLIKELY(count < 0))
        take_error(endpoint, count, lane);
    for (ssize_t i = 0; i < count; i++)
        complete(endpoint, entries[i].op_context, entries[i].len, 0, lane);
    return true;
}

void hw_stream_widen(struct hw_stream *stream) {
    struct hw_endpoint *endpoint = stream->endpoint;
    if (stream->window == HW_NARROW_WINDOW &&
        endpoint->wide_windows < (unsigned)hw_settings.rings) {
        endpoint->wide_windows++;
        stream->window = HW_WIDE_WINDOW;
    }
}

static void return_credit(struct hw_stream *stream, size_t bytes) {
    stream->consumed += (uint32_t)bytes;
    if (stream->consumed > HW_NARROW_WINDOW / 4)
        hw_stream_widen(stream);
    if (stream->consumed + stream->window - stream->granted >= stream->window / 2)
        hw_stream_signal(stream, HW_BATCH_ANSWER);
}

static void run_handlers(struct hw_port *port, struct hw_batch *batch, const atomic_long *pending) {
    struct hw_stream *stream = batch->stream;
    struct hw_link *link =
        stream->link ? stream->link : port->link_to(port, stream->peer, stream->remote_lane);
    do {
        const struct hw_wire_frame *frame = take_frame(batch);
        if (HW_UNLIKELY(frame->kind >= HW_PACKET_KINDS || !hw_packet_handlers[frame->kind]))
            hw_stream_refuse(stream, "it is of no known kind");
        hw_packet_handlers[frame->kind](link, frame->packet, frame->size);
    } while (batch->delivered < batch->size && hw_is_still_wanted(pending));
}

static void deliver(struct hw_endpoint *endpoint, struct hw_port *port,
                    const atomic_long *pending) {
    struct hw_mailbox *mailbox = &endpoint->mailboxes[port->lane];
    int turns = BATCHES_PER_POLL;
    do {
        struct hw_batch *batch = hw_batch_of(mailbox->batches.next);
        size_t begun = batch->delivered;
        hw_endpoint_unlock(endpoint);
        run_handlers(port, batch, pending);
        hw_endpoint_lock(endpoint);
        return_credit(batch->stream, batch->delivered - begun);
        if (batch->delivered == batch->size) {
            hw_list_remove(&batch->node);
            endpoint->lent -= !batch->is_copy;
            release(endpoint, batch);
        }
    } while (--turns && !hw_list_is_empty(&mailbox->batches) && hw_is_still_wanted(pending));
}

bool hw_ofi_poll(struct hw_port *port, const atomic_long *pending) {
    struct hw_endpoint *endpoint = hw_endpoint_of(port->lane);
    struct hw_mailbox *mailbox = &endpoint->mailboxes[port->lane];
    hw_endpoint_lock(endpoint);
    /* Relaxed: it is written under the lock, and the courier only asks whether it has changed. */
    atomic_store_explicit(&endpoint->round,
                          atomic_load_explicit(&endpoint->round, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    hw_endpoint_push(endpoint);
    bool found = !hw_list_is_empty(&mailbox->batches) || hw_endpoint_drain(endpoint, port->lane);
    mailbox->is_delivering = true;
    if (!hw_list_is_empty(&mailbox->rdmas)) {
        hw_rdma_deliver(endpoint, mailbox);
        found = true;
    }
    if (!hw_list_is_empty(&mailbox->batches))
        deliver(endpoint, port, pending);
    mailbox->is_delivering = false;
    if (found)
        hw_endpoint_push(endpoint);
    hw_endpoint_unlock(endpoint);
    return found;
}
