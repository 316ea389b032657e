/* Memory is registered for one transfer and no longer. Providers that make that costly keep a cache
 * of registrations themselves. */
#include "transport/ofi/rdma.h"

#include "base/memory.h"
#include "base/settings.h"
#include "transport/ofi/endpoint.h"

enum {
    TRANSFERS_IN_FLIGHT = 256, /* on an endpoint; the completion queue has room for them */
};

struct operation {
    struct hw_posting posting;
    struct hw_list node;
    struct hw_stream *stream;
    struct hw_rdma_transfer rest; /* what has yet to be moved */
    size_t posted;
    struct fid_mr *registration;
};

static struct operation *operation_of(struct hw_list *node) {
    return HW_CONTAINER_OF(node, struct operation, node);
}

bool hw_rdma_suits_message(size_t size) {
    return size >= hw_settings.rdma_threshold;
}

bool hw_rdma_suits_regions(void) {
    return hw_ofi_is_open && hw_settings.rdma_threshold < SIZE_MAX;
}

struct hw_exposure *hw_rdma_expose(int lane, void *base, size_t size, bool is_writable,
                                   struct hw_rdma_key *key) {
    struct hw_endpoint *endpoint = hw_endpoint_of(lane);
    struct fid_mr *registration;
    hw_lock_take(&endpoint->lock);
    if (hw_endpoint_register(endpoint, base, size,
                             FI_REMOTE_READ | (is_writable ? FI_REMOTE_WRITE : 0),
                             &registration) == 0) {
        bool counts_from_zero = !(endpoint->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR);
        *key =
            (struct hw_rdma_key){fi_mr_key(registration), counts_from_zero ? 0 : (uintptr_t)base};
    }
    hw_lock_release(&endpoint->lock);
    return (struct hw_exposure *)registration;
}

void hw_rdma_withdraw(int lane, struct hw_exposure *exposure) {
    struct hw_endpoint *endpoint = hw_endpoint_of(lane);
    hw_lock_take(&endpoint->lock);
    fi_close(&((struct fid_mr *)exposure)->fid);
    hw_lock_release(&endpoint->lock);
}

static int post(struct operation *operation) {
    struct hw_endpoint *endpoint = operation->stream->endpoint;
    const struct hw_rdma_transfer *rest = &operation->rest;
    if (endpoint->rdmas == TRANSFERS_IN_FLIGHT)
        return -FI_EAGAIN;
    operation->posted = hw_min(rest->size, endpoint->info->ep_attr->max_msg_size);
    void *descriptor = operation->registration ? fi_mr_desc(operation->registration) : NULL;
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){rest->here, operation->posted},
        .desc = &descriptor,
        .iov_count = 1,
        .addr = operation->stream->remote->address,
        .rma_iov = &(struct fi_rma_iov){rest->there.address, operation->posted, rest->there.key},
        .rma_iov_count = 1,
        .context = &operation->posting};
    return (int)(rest->is_write
                     ? fi_writemsg(endpoint->ep, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                     : fi_readmsg(endpoint->ep, &message, FI_COMPLETION));
}

int hw_rdma_push(struct hw_stream *stream) {
    HW_LIST_EACH (node, &stream->unsent_rdmas) {
        int error = post(operation_of(node));
        if (error)
            return error;
        hw_list_remove(node);
        stream->endpoint->rdmas++;
    }
    return 0;
}

static void submit(struct operation *operation) {
    hw_list_append(&operation->stream->unsent_rdmas, &operation->node);
    hw_stream_signal(operation->stream, 0);
}

bool hw_rdma_start(struct hw_link *link, const struct hw_rdma_transfer *transfer) {
    struct hw_stream *stream = link->stream;
    struct hw_endpoint *endpoint = stream->endpoint;
    struct fid_mr *registration = NULL;
    hw_lock_take(&endpoint->lock);
    bool may_start =
        !(endpoint->info->domain_attr->mr_mode & FI_MR_LOCAL) ||
        hw_endpoint_register(endpoint, transfer->here, transfer->size,
                             transfer->is_write ? FI_WRITE : FI_READ, &registration) == 0;
    if (may_start) {
        struct operation *operation = hw_allocate(sizeof *operation);
        *operation = (struct operation){.posting.kind = HW_POSTED_RDMA,
                                        .stream = stream,
                                        .rest = *transfer,
                                        .registration = registration};
        stream->rdmas++;
        submit(operation);
        hw_stream_push(stream);
    }
    hw_lock_release(&endpoint->lock);
    return may_start;
}

void hw_rdma_completed(struct hw_posting *posting, int error) {
    struct operation *operation = HW_CONTAINER_OF(posting, struct operation, posting);
    struct hw_stream *stream = operation->stream;
    stream->endpoint->rdmas--;
    if (error) {
        /* It never finishes, and the next check of the stream ends the job. */
        stream->health.error = error;
        stream->health.has_lost_data = true;
        return;
    }
    operation->rest.here += operation->posted;
    operation->rest.there.address += operation->posted;
    operation->rest.size -= operation->posted;
    if (operation->rest.size) {
        submit(operation);
        return;
    }
    if (operation->registration)
        fi_close(&operation->registration->fid);
    stream->rdmas--;
    hw_list_append(&stream->endpoint->trays[stream->lane].rdmas, &operation->node);
    hw_lane_wake(stream->lane);
}

bool hw_rdma_deliver(struct hw_endpoint *endpoint, struct hw_tray *tray) {
    while (!hw_list_is_empty(&tray->rdmas)) {
        struct operation *operation = operation_of(tray->rdmas.next);
        hw_list_remove(&operation->node);
        hw_lock_release(&endpoint->lock);
        operation->rest.finished(operation->stream->link, operation->rest.argument);
        free(operation);
        hw_lock_take(&endpoint->lock);
    }
    return true;
}
