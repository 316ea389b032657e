/* libfabric's objects. Each endpoint has a domain of its own, so that their threads share nothing.
 */
#include "transport/ofi/endpoint.h"

#include "base/fatal.h"
#include "base/memory.h"
#include "base/random.h"

#include <string.h>

/* More than can be outstanding, since an overrun is fatal with some providers. */
enum { QUEUE_SIZE = 1024 };

struct hw_network hw_network;

static int open_queue(struct hw_endpoint *endpoint) {
    struct fi_cq_attr attributes = {
        .size = QUEUE_SIZE, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    /* This provider's fi_trywait leaves the descriptor readable for good; a wait set resets it. */
    if (strcmp(endpoint->info->fabric_attr->prov_name, "net") == 0 &&
        fi_wait_open(endpoint->fabric, &(struct fi_wait_attr){.wait_obj = FI_WAIT_FD},
                     &endpoint->wait_set) == 0) {
        attributes.wait_obj = FI_WAIT_SET;
        attributes.wait_set = endpoint->wait_set;
    }
    int error = fi_cq_open(endpoint->domain, &attributes, &endpoint->queue, NULL);
    if (error) {
        attributes.wait_obj = FI_WAIT_NONE;
        error = fi_cq_open(endpoint->domain, &attributes, &endpoint->queue, NULL);
    }
    if (!error && fi_control(&endpoint->queue->fid, FI_GETWAIT, &endpoint->descriptor))
        endpoint->descriptor = -1;
    return error;
}

bool hw_endpoint_may_sleep(struct hw_endpoint *endpoint) {
    if (endpoint->descriptor < 0)
        return false;
    if (endpoint->wait_set)
        return fi_wait(endpoint->wait_set, 0) == -FI_ETIMEDOUT;
    return fi_trywait(endpoint->fabric, &(struct fid *){&endpoint->queue->fid}, 1) == 0;
}

static int open_endpoint(struct hw_endpoint *endpoint, struct fi_info *info) {
    int error = fi_endpoint(endpoint->domain, info, &endpoint->ep, NULL);
    if (!error)
        error = fi_ep_bind(endpoint->ep, &endpoint->addresses->fid, 0);
    if (!error)
        error = fi_ep_bind(endpoint->ep, &endpoint->queue->fid, FI_TRANSMIT | FI_RECV);
    return error ? error : fi_enable(endpoint->ep);
}

static int name_endpoint(struct hw_endpoint *endpoint) {
    size_t size = sizeof *hw_network.contact.addresses;
    return fi_getname(&endpoint->ep->fid,
                      hw_network.contact.addresses[endpoint - hw_network.endpoints], &size);
}

static void clear(struct hw_endpoint *endpoint) {
    memset(endpoint, 0, sizeof *endpoint);
    hw_list_init(&endpoint->waiting);
    hw_list_init(&endpoint->spare);
    hw_list_init(&endpoint->unposted);
    hw_list_init(&endpoint->stream_list);
    for (int lane = 0; lane < HW_LANES; lane++) {
        hw_list_init(&endpoint->mailboxes[lane].batches);
        hw_list_init(&endpoint->mailboxes[lane].rdmas);
    }
}

int hw_endpoint_open(struct hw_endpoint *endpoint, struct fi_info *info, const char **failed_step) {
    clear(endpoint);
    endpoint->info = info;
    endpoint->inject_size = info->tx_attr->inject_size;
    /* Memcheck would object to any padding in a user's buffer. */
    endpoint->takes_loans = info->tx_attr->iov_limit >= HW_LOAN_PARTS &&
                            !(info->domain_attr->mr_mode & FI_MR_LOCAL) && !hw_under_memcheck;

    *failed_step = "open the fabric";
    int error = hw_libfabric.fabric(info->fabric_attr, &endpoint->fabric, NULL);
    if (error)
        return error;
    *failed_step = "open a domain";
    error = fi_domain(endpoint->fabric, info, &endpoint->domain, NULL);
    if (error)
        return error;
    *failed_step = "open an address vector";
    error = fi_av_open(endpoint->domain, &(struct fi_av_attr){.type = FI_AV_TABLE},
                       &endpoint->addresses, NULL);
    if (error)
        return error;
    *failed_step = "open a completion queue";
    error = open_queue(endpoint);
    if (error)
        return error;
    *failed_step = "open an endpoint";
    error = open_endpoint(endpoint, info);
    if (error)
        return error;
    *failed_step = "name its endpoint";
    return name_endpoint(endpoint);
}

void hw_endpoint_move(struct hw_endpoint *endpoint, struct fi_info *info) {
    int error = open_endpoint(endpoint, info);
    if (!error)
        error = name_endpoint(endpoint);
    if (error)
        hw_fatal("cannot open an endpoint on %s: %s", info->domain_attr->name,
                 hw_libfabric.strerror(-error));
    endpoint->info = info;
}

void hw_endpoint_close(struct hw_endpoint *endpoint) {
    /* Each of them begins with its fid. */
    void *objects[] = {endpoint->ep,        endpoint->queue,  endpoint->wait_set,
                       endpoint->addresses, endpoint->domain, endpoint->fabric};
    for (size_t i = 0; i < HW_COUNT_OF(objects); i++)
        if (objects[i])
            fi_close(objects[i]);
    clear(endpoint);
}

/* A key that the provider leaves to its user is a secret, since it alone guards the memory. */
static uint64_t draw_key(const struct fi_domain_attr *domain) {
    if (domain->mr_mode & FI_MR_PROV_KEY)
        return 0;
    size_t bytes = hw_min(hw_max(domain->mr_key_size, 1), sizeof(uint64_t));
    return hw_random() >> (64 - 8 * bytes);
}

int hw_endpoint_register(struct hw_endpoint *endpoint, void *base, size_t size, uint64_t access,
                         struct fid_mr **registration) {
    const struct fi_domain_attr *domain = endpoint->info->domain_attr;
    int error;
    do
        error = fi_mr_reg(endpoint->domain, base, size, access, 0, draw_key(domain), 0,
                          registration, NULL);
    while (error == -FI_ENOKEY && !(domain->mr_mode & FI_MR_PROV_KEY));
    if (!error && (domain->mr_mode & FI_MR_ENDPOINT)) {
        error = fi_mr_bind(*registration, &endpoint->ep->fid, 0);
        if (!error)
            error = fi_mr_enable(*registration);
        if (error)
            fi_close(&(*registration)->fid);
    }
    if (error)
        *registration = NULL;
    return error;
}

struct hw_batch *hw_endpoint_new_buffer(struct hw_endpoint *endpoint, uint64_t access) {
    struct hw_batch *batch = hw_allocate(offsetof(struct hw_batch, header) + HW_BATCH_MAX);
    *batch = (struct hw_batch){
        .posting.kind = access == FI_SEND ? HW_POSTED_SEND : HW_POSTED_RECEIVE, .ep = endpoint->ep};
    if (endpoint->info->domain_attr->mr_mode & FI_MR_LOCAL) {
        int error = hw_endpoint_register(endpoint, &batch->header, HW_BATCH_MAX, access,
                                         &batch->registration);
        if (error)
            hw_fatal("cannot register a buffer with the network: %s (see ulimit -l)",
                     hw_libfabric.strerror(-error));
        batch->descriptor = fi_mr_desc(batch->registration);
    }
    return batch;
}
