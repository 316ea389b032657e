/* Memory is registered for one transfer and no longer. Providers that make that costly keep a cache
 * of registrations themselves. */
#include "transport/ofi/rdma.h"

#include "base/memory.h"
#include "base/settings.h"
#include "transport/ofi/endpoint.h"

enum {
    PIECES_IN_FLIGHT = 256, /* on an endpoint; the completion queue has room for them */
    STREAM_PIECES = 32,
    /* A socket sends nothing else until a piece is out, not even the peer's next request. */
    TCP_PIECE = 8 * HW_SEGMENT,
    TCP_STREAM_PIECES = 4,
};

struct operation {
    struct hw_list node;
    struct hw_stream *stream;
    struct hw_rdma_transfer transfer;
    size_t posted, moved;
    struct fid_mr *registration;
};

struct piece {
    struct hw_posting posting;
    struct operation *operation;
    size_t size;
};

static struct operation *operation_of(struct hw_list *node) {
    return HW_CONTAINER_OF(node, struct operation, node);
}

bool hw_rdma_suits(size_t size, size_t usual) {
    /* Memcheck would object to any padding in what the provider sends from a user's buffer. */
    return hw_settings.rdma && !hw_under_memcheck &&
           size >= (hw_settings.rdma_threshold ? hw_settings.rdma_threshold : usual);
}

bool hw_rdma_beats_eager(size_t size) {
    /* Over TCP a read takes three more sends, and the copies that it saves overlap with others. */
    return hw_rdma_suits(size, hw_network.is_tcp ? SIZE_MAX : size);
}

bool hw_rdma_pins(void) {
    return hw_network.endpoints->info->domain_attr->mr_mode & FI_MR_ALLOCATED;
}

struct hw_exposure *hw_rdma_expose(struct hw_link *link, void *base, size_t size,
                                   enum hw_rdma_access access) {
    struct hw_endpoint *endpoint = link->stream->endpoint;
    struct hw_exposure *exposure = NULL;
    struct fid_mr *registration;
    uint64_t rights = (access & HW_RDMA_READABLE ? FI_REMOTE_READ : 0) |
                      (access & HW_RDMA_WRITABLE ? FI_REMOTE_WRITE : 0);
    hw_endpoint_lock(endpoint);
    if (hw_endpoint_register(endpoint, base, size, rights, &registration) == 0) {
        bool is_virtual = endpoint->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
        exposure = hw_allocate(sizeof *exposure);
        *exposure = (struct hw_exposure){
            {fi_mr_key(registration), is_virtual ? (uintptr_t)base : 0}, endpoint, registration};
    }
    hw_endpoint_unlock(endpoint);
    return exposure;
}

void hw_rdma_withdraw(struct hw_exposure *exposure) {
    hw_endpoint_lock(exposure->endpoint);
    fi_close(&exposure->registration->fid);
    hw_endpoint_unlock(exposure->endpoint);
    free(exposure);
}

static int post(struct piece *piece) {
    const struct operation *operation = piece->operation;
    const struct hw_rdma_transfer *transfer = &operation->transfer;
    struct fid_ep *ep = operation->stream->remote->ep;
    void *descriptor = operation->registration ? fi_mr_desc(operation->registration) : NULL;
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){transfer->here + operation->posted, piece->size},
        .desc = &descriptor,
        .iov_count = 1,
        .addr = operation->stream->remote->address,
        .rma_iov = &(struct fi_rma_iov){transfer->there.address + operation->posted, piece->size,
                                        transfer->there.key},
        .rma_iov_count = 1,
        .context = &piece->posting};
    return (int)(transfer->is_write
                     ? fi_writemsg(ep, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                     : fi_readmsg(ep, &message, FI_COMPLETION));
}

int hw_rdma_push(struct hw_stream *stream) {
    struct hw_endpoint *endpoint = stream->endpoint;
    size_t longest = hw_network.is_tcp ? TCP_PIECE : SIZE_MAX;
    longest = hw_min(longest, endpoint->info->ep_attr->max_msg_size);
    /* Past the stream's own limit, the next piece to finish brings this call again. */
    while (!hw_list_is_empty(&stream->unsent_rdmas) &&
           stream->pieces < (hw_network.is_tcp ? TCP_STREAM_PIECES : STREAM_PIECES)) {
        if (endpoint->pieces == PIECES_IN_FLIGHT)
            return -FI_EAGAIN;
        struct operation *operation = operation_of(stream->unsent_rdmas.next);
        struct piece *piece = hw_allocate(sizeof *piece);
        *piece =
            (struct piece){.posting.kind = HW_POSTED_RDMA,
                           .operation = operation,
                           .size = hw_min(operation->transfer.size - operation->posted, longest)};
        int error = post(piece);
        if (error) {
            free(piece);
            return error;
        }
        stream->pieces++;
        endpoint->pieces++;
        operation->posted += piece->size;
        if (operation->posted == operation->transfer.size)
            hw_list_remove(&operation->node);
    }
    return 0;
}

bool hw_rdma_start(struct hw_link *link, const struct hw_rdma_transfer *transfer) {
    struct hw_stream *stream = link->stream;
    struct hw_endpoint *endpoint = stream->endpoint;
    struct fid_mr *registration = NULL;
    hw_endpoint_lock(endpoint);
    bool may_start =
        !(endpoint->info->domain_attr->mr_mode & FI_MR_LOCAL) ||
        hw_endpoint_register(endpoint, transfer->here, transfer->size,
                             transfer->is_write ? FI_WRITE : FI_READ, &registration) == 0;
    if (may_start) {
        struct operation *operation = hw_allocate(sizeof *operation);
        *operation = (struct operation){
            .stream = stream, .transfer = *transfer, .registration = registration};
        stream->rdmas++;
        hw_stream_widen(stream);
        hw_list_append(&stream->unsent_rdmas, &operation->node);
        hw_stream_signal(stream, 0);
        hw_stream_push(stream);
    }
    hw_endpoint_unlock(endpoint);
    return may_start;
}

void hw_rdma_completed(struct hw_posting *posting, int error) {
    struct piece *piece = HW_CONTAINER_OF(posting, struct piece, posting);
    struct operation *operation = piece->operation;
    struct hw_stream *stream = operation->stream;
    size_t size = piece->size;
    free(piece);
    stream->pieces--;
    stream->endpoint->pieces--;
    if (error) {
        /* It never finishes, and the next check of the stream ends the job. */
        stream->health.error = error;
        stream->health.has_lost_data = true;
        return;
    }
    if (!hw_list_is_empty(&stream->unsent_rdmas))
        hw_stream_signal(stream, 0);
    operation->moved += size;
    if (operation->moved < operation->transfer.size)
        return;
    if (operation->registration)
        fi_close(&operation->registration->fid);
    stream->rdmas--;
    hw_list_append(&stream->endpoint->mailboxes[stream->lane].rdmas, &operation->node);
    hw_stream_wake(stream);
}

void hw_rdma_deliver(struct hw_endpoint *endpoint, struct hw_mailbox *mailbox) {
    /* Others only append while the lock is released. */
    HW_LIST_EACH (node, &mailbox->rdmas) {
        struct operation *operation = operation_of(node);
        hw_list_remove(node);
        hw_endpoint_unlock(endpoint);
        operation->transfer.finished(operation->stream->link, operation->transfer.argument);
        free(operation);
        hw_endpoint_lock(endpoint);
    }
}
