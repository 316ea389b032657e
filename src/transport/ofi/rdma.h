/* Moves contiguous bytes to and from the memory of a rank on another node, with no copy and no help
 * from its program. There is no order between a transfer and anything else. */
#pragma once

#include "base/list.h"
#include "transport/transport.h"

/* What a peer needs to reach an exposed range. Plain bytes. */
struct hw_rdma_key {
    uint64_t key;
    uint64_t address; /* of the first byte, as the provider counts */
};

/* Whether the setting and the provider favour RDMA over packets, for a message or for a region. */
bool hw_rdma_suits_message(size_t size);
bool hw_rdma_suits_regions(void);

/* Lets links to this lane read the range, and perhaps write it. NULL if the provider refuses. */
struct hw_exposure *hw_rdma_expose(int lane, void *base, size_t size, bool is_writable,
                                   struct hw_rdma_key *key);
void hw_rdma_withdraw(int lane, struct hw_exposure *exposure);

struct hw_rdma_transfer {
    bool is_write;
    char *here;
    struct hw_rdma_key there;
    size_t size;
    /* Called like a packet handler, once the data is in place at the other end. */
    void (*finished)(struct hw_link *link, void *argument);
    void *argument;
};

/* For the thread that uses the link. False if the provider will not take the memory here. */
HW_MUST_USE bool hw_rdma_start(struct hw_link *link, const struct hw_rdma_transfer *transfer);
