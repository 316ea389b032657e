/* A libfabric that stands in front of the real one, and gives its TCP provider the habits of verbs,
 * EFA and Slingshot. It demands all five kinds of memory registration and aborts when a rule is
 * broken; it limits the size of a transfer; and it refuses some operations for a moment.
 *
 *   STRICT_PIN_LIMIT=BYTES    larger registrations fail
 *   STRICT_BROKEN=PROVIDER    its domains fail to open
 *   STRICT_LOSE_FIRST=yes     the first send arrives empty, unless it answers the peer
 *   STRICT_RANK=RANK          confines those three to one rank
 *
 * Virtual addresses and provider keys are enforced by the real provider, once it is told to. */
#include "counts.h"
#include "support/check.h"
#include "transport/ofi/wire.h"

#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    REAL_MODES = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY,
    ALL_MODES = REAL_MODES | FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_ENDPOINT,
    LARGEST_TRANSFER = 512 * 1024,
    REFUSAL_PERIOD = 37,
};

struct registration {
    struct fid_mr handle;
    struct fid_mr *real;
    char *base;
    size_t size;
    uint64_t access;
    struct fid *endpoint;
    bool is_enabled;
};

/* The real provider's tables of operations, and copies with some replaced. */
static struct {
    struct fi_ops_fabric fabric;
    struct fi_ops_domain domain;
    struct fi_ops_mr mr;
    struct fi_ops_msg msg;
    struct fi_ops_rma rma;
} real, strict;

static atomic_int open_for_peers, sends;

static const char *setting(const char *name) {
    const char *rank = getenv("STRICT_RANK"), *own = getenv("PMI_RANK");
    return !rank || (own && strcmp(rank, own) == 0) ? getenv(name) : NULL;
}

static bool refuses_now(void) {
    static atomic_uint calls;
    return ++calls % REFUSAL_PERIOD == 0;
}

static void check_buffer(struct fid_ep *ep, const void *base, size_t size, void *descriptor,
                         uint64_t access) {
    const struct registration *registration = descriptor;
    CHECK(registration && registration->is_enabled && registration->endpoint == &ep->fid);
    CHECK((registration->access & access) == access);
    CHECK((const char *)base >= registration->base &&
          (const char *)base + size <= registration->base + registration->size);
    CHECK(size <= LARGEST_TRANSFER);
}

static atomic_int accepted;

/* Returns how much is left of the batch. */
static size_t lose_if_due(const void *base, size_t size) {
    struct hw_batch_header *header = (void *)base;
    if (accepted || !setting("STRICT_LOSE_FIRST") || header->flags & HW_BATCH_ANSWER)
        return size;
    header->flags = 0;
    return sizeof(struct hw_batch_header);
}

static ssize_t count_if_accepted(ssize_t error) {
    accepted += !error;
    return error;
}

static ssize_t strict_send(struct fid_ep *ep, const void *base, size_t size, void *descriptor,
                           fi_addr_t to, void *context) {
    check_buffer(ep, base, size, descriptor, FI_SEND);
    sends++;
    memset(context, 0xa5, sizeof(struct fi_context2));
    if (refuses_now())
        return -FI_EAGAIN;
    return count_if_accepted(
        real.msg.send(ep, base, lose_if_due(base, size), descriptor, to, context));
}

static ssize_t strict_inject(struct fid_ep *ep, const void *base, size_t size, fi_addr_t to) {
    sends++;
    return refuses_now() ? -FI_EAGAIN : real.msg.inject(ep, base, size, to);
}

static ssize_t strict_receive(struct fid_ep *ep, void *base, size_t size, void *descriptor,
                              fi_addr_t from, void *context) {
    check_buffer(ep, base, size, descriptor, FI_RECV);
    memset(context, 0xa5, sizeof(struct fi_context2));
    return real.msg.recv(ep, base, size, descriptor, from, context);
}

static ssize_t strict_read(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags) {
    check_buffer(ep, message->msg_iov->iov_base, message->msg_iov->iov_len, *message->desc,
                 FI_READ);
    return refuses_now() ? -FI_EAGAIN : real.rma.readmsg(ep, message, flags);
}

static ssize_t strict_write(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags) {
    check_buffer(ep, message->msg_iov->iov_base, message->msg_iov->iov_len, *message->desc,
                 FI_WRITE);
    CHECK(flags & FI_DELIVERY_COMPLETE);
    return refuses_now() ? -FI_EAGAIN : real.rma.writemsg(ep, message, flags);
}

static bool is_for_peers(const struct registration *registration) {
    return registration->access & (FI_REMOTE_READ | FI_REMOTE_WRITE);
}

static int close_registration(struct fid *fid) {
    struct registration *registration = (struct registration *)fid;
    open_for_peers -= is_for_peers(registration);
    int error = fi_close(&registration->real->fid);
    free(registration);
    return error;
}

static int bind_registration(struct fid *fid, struct fid *endpoint, uint64_t flags) {
    struct registration *registration = (struct registration *)fid;
    CHECK(!registration->is_enabled && endpoint->fclass == FI_CLASS_EP && !flags);
    registration->endpoint = endpoint;
    return 0;
}

/* The key is known only from here on. */
static int enable_registration(struct fid *fid, int command, void *argument) {
    struct registration *registration = (struct registration *)fid;
    CHECK(command == FI_ENABLE && !argument && registration->endpoint);
    registration->is_enabled = true;
    registration->handle.key = fi_mr_key(registration->real);
    return 0;
}

static int strict_register(struct fid *domain, const void *base, size_t size, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **handle,
                           void *context) {
    static struct fi_ops operations = {.size = sizeof operations,
                                       .close = close_registration,
                                       .bind = bind_registration,
                                       .control = enable_registration};
    size_t into_page = (uintptr_t)base % (size_t)getpagesize();
    CHECK(size > 0 && msync((char *)base - into_page, size + into_page, MS_ASYNC) == 0);
    const char *limit = setting("STRICT_PIN_LIMIT");
    if (limit && size > strtoul(limit, NULL, 10))
        return -FI_ENOMEM;

    struct registration *registration = malloc(sizeof *registration);
    *registration = (struct registration){.handle = {.fid = {FI_CLASS_MR, context, &operations},
                                                     .mem_desc = registration,
                                                     .key = FI_KEY_NOTAVAIL},
                                          .base = (char *)base,
                                          .size = size,
                                          .access = access};
    CHECK_EQUAL(
        real.mr.reg(domain, base, size, access, offset, key, flags, &registration->real, context),
        0);
    open_for_peers += is_for_peers(registration);
    *handle = &registration->handle;
    return 0;
}

struct strict_counts strict_counts(void) {
    return (struct strict_counts){open_for_peers, sends};
}

static struct fi_info *with_modes(struct fi_info *info, int modes) {
    info->domain_attr->mr_mode = modes;
    return info;
}

static int strict_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
                           void *context) {
    if (info->ep_attr->type != FI_EP_RDM)
        return real.domain.endpoint(domain, info, ep, context);
    int error = real.domain.endpoint(domain, info, ep, context);
    if (error)
        return error;
    real.msg = *(*ep)->msg;
    real.rma = *(*ep)->rma;
    /* A call that has no checks here cannot be made at all. */
    strict.msg =
        (struct fi_ops_msg){.send = strict_send, .recv = strict_receive, .inject = strict_inject};
    strict.rma = (struct fi_ops_rma){.readmsg = strict_read, .writemsg = strict_write};
    (*ep)->msg = &strict.msg;
    (*ep)->rma = &strict.rma;
    return 0;
}

static int strict_domain(struct fid_fabric *fabric, struct fi_info *info,
                         struct fid_domain **domain, void *context) {
    const char *broken = setting("STRICT_BROKEN");
    if (broken && strcmp(broken, info->fabric_attr->prov_name) == 0)
        return -FI_ENODEV;
    int error = real.fabric.domain(fabric, with_modes(info, REAL_MODES), domain, context);
    with_modes(info, ALL_MODES);
    if (error)
        return error;
    real.domain = strict.domain = *(*domain)->ops;
    real.mr = *(*domain)->mr;
    strict.domain.endpoint = strict_endpoint;
    strict.mr.reg = strict_register;
    (*domain)->ops = &strict.domain;
    (*domain)->mr = &strict.mr;
    return 0;
}

/* A layered provider opens the one below it through these same calls, so it is left as it is. */
static bool is_layered(const char *provider) {
    return strchr(provider, ';');
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context) {
    static _Thread_local int depth;
    __typeof__(fi_fabric) *open = dlvsym(RTLD_NEXT, "fi_fabric", "FABRIC_1.1");
    depth++;
    int error = open(attr, fabric, context);
    if (--depth || error || is_layered(attr->prov_name))
        return error;
    real.fabric = strict.fabric = *(*fabric)->ops;
    strict.fabric.domain = strict_domain;
    (*fabric)->ops = &strict.fabric;
    return 0;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info) {
    __typeof__(fi_getinfo) *query = dlvsym(RTLD_NEXT, "fi_getinfo", "FABRIC_1.3");
    int error = query(version, node, service, flags, hints, info);
    if (error || !hints || !hints->ep_attr || hints->ep_attr->type != FI_EP_RDM)
        return error;
    CHECK((hints->domain_attr->mr_mode & ALL_MODES) == ALL_MODES);
    for (struct fi_info *offer = *info; offer; offer = offer->next)
        if (!is_layered(offer->fabric_attr->prov_name))
            with_modes(offer, ALL_MODES)->ep_attr->max_msg_size = LARGEST_TRANSFER;
    return 0;
}
