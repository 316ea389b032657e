/* What the files of this folder share. An endpoint's lock guards everything that belongs to it,
 * libfabric's objects included. Packet handlers run outside it. */
#pragma once

#include "base/list.h"
#include "base/lock.h"
#include "base/map.h"
#include "boot/boot.h"
#include "transport/ofi/library.h"
#include "transport/ofi/ofi.h"
#include "transport/ofi/wire.h"
#include "transport/shm/shm.h"

enum { HW_PROGRAM_ENDPOINT, HW_SERVICE_ENDPOINT, HW_ENDPOINTS };
enum { HW_LOAN_PARTS = 3 }; /* of a batch with a loan: what comes before, the loan, and padding */

/* What libfabric hands back when something that was posted completes. */
struct hw_posting {
    struct fi_context2 context;
    enum { HW_POSTED_SEND, HW_POSTED_RECEIVE, HW_POSTED_RDMA } kind;
};

struct hw_batch {
    struct hw_posting posting;
    struct hw_list node;
    struct hw_stream *stream;
    struct fid_ep *ep; /* that a buffer for receiving is posted to */
    struct fid_mr *registration;
    void *descriptor;
    size_t size;       /* with the header */
    size_t delivered;  /* of one that has arrived */
    struct iovec loan; /* the end of its last packet, if that is still in the program's memory */
    bool is_copy;      /* in memory of its own, and no buffer of the endpoint */
    _Alignas(16) struct hw_batch_header header;
};

/* One endpoint of another process. */
struct hw_remote {
    struct fid_ep *ep; /* the one here that talks to it */
    fi_addr_t address;
    struct hw_contact contact;
};

/* Counts of batches and of bytes wrap around. */
struct hw_stream {
    struct hw_endpoint *endpoint;
    struct hw_remote *remote; /* NULL until it is looked up, or has introduced itself */
    struct hw_link *link;     /* NULL until the lane uses the stream */
    struct hw_peer_name name;
    int peer, lane, remote_lane;
    struct hw_list node;

    struct hw_list unsent;       /* batches; packets are added to the last */
    struct hw_list waiting_node; /* on the endpoint's list while there is something to send */
    unsigned flags_owed;
    bool is_waiting, is_held, is_introduced, is_met;
    bool is_proven;                 /* something has come the other way */
    unsigned buffers, loans, rdmas; /* unsent or in flight */
    unsigned pieces;
    uint32_t sent, acknowledged;
    uint32_t spent, limit;
    uint64_t sent_at, sent_in_round; /* the time and the endpoint's round of the last send */
    uint64_t refused_since, retry_at, stranded_at, greeted_at;
    unsigned burst, burst_before_holding, long_bursts;
    struct hw_list unsent_rdmas;

    struct hw_list early; /* batches that overtook another */
    uint32_t received;
    uint32_t consumed, granted, window;

    struct hw_health {
        bool is_watched;    /* even while idle */
        bool has_stopped;   /* one of the two ends has, at some time */
        bool may_have_left; /* for that reason, or since their jobs have parted */
        bool is_closed;     /* it has left, and what is sent to it vanishes */
        bool was_heard, has_lost_data;
        uint32_t acknowledged;
        int error, lifeline;
        uint64_t asked_at, silent_since, failing_since, vain_since, lost_since;
    } health;
};

/* What has come for one lane. */
struct hw_mailbox {
    struct hw_list batches, rdmas;
    bool is_delivering;
};

struct hw_endpoint {
    HW_OWN_LINE struct hw_lock lock;
    unsigned lanes_to_wake; /* a bit each */
    _Atomic uint64_t round; /* counts the lanes' polls */
    struct fid_ep *ep;
    struct fid_cq *queue;
    struct hw_list waiting;  /* streams */
    struct hw_list spare;    /* buffers for sending, the last used last */
    struct hw_list unposted; /* buffers for receiving */
    unsigned buffers, sends,
        lent; /* for sending: made, and in flight; for receiving: in mailboxes */
    unsigned wide_windows;
    unsigned pieces; /* of RDMA transfers, in flight */
    size_t inject_size;
    bool takes_loans;
    struct hw_mailbox mailboxes[HW_LANES];
    struct hw_map streams, remotes;
    struct hw_list stream_list;

    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_wait *wait_set;
    int descriptor; /* readable when there may be work; -1 if the provider has none */

    int reminder; /* a timer */
    uint64_t reminder_due;
    atomic_bool wants_push; /* what the reminder was set for may still be waiting */
    atomic_int sleepers;
    atomic_bool is_watched; /* the courier is waiting on the descriptor */
};

extern struct hw_network {
    struct hw_endpoint endpoints[HW_ENDPOINTS];
    struct hw_contact contact;
    bool is_tcp;
    atomic_bool is_public; /* other hosts can reach the contact's addresses */
} hw_network;

static inline int hw_endpoint_index(int lane) {
    return lane == HW_SERVICE_LANE ? HW_SERVICE_ENDPOINT : HW_PROGRAM_ENDPOINT;
}

static inline struct hw_endpoint *hw_endpoint_of(int lane) {
    return &hw_network.endpoints[hw_endpoint_index(lane)];
}

static inline struct hw_batch *hw_batch_of(struct hw_list *node) {
    return HW_CONTAINER_OF(node, struct hw_batch, node);
}

static inline bool hw_is_after(uint32_t count, uint32_t other) {
    return (int32_t)(count - other) > 0;
}

static inline void hw_endpoint_lock(struct hw_endpoint *endpoint) {
    hw_lock_take(&endpoint->lock);
    hw_libfabric_enter();
}

static inline bool hw_endpoint_try_lock(struct hw_endpoint *endpoint) {
    if (!hw_lock_try(&endpoint->lock))
        return false;
    hw_libfabric_enter();
    return true;
}

/* Bells ring only now, or a thread that shares the core would wake to find the lock taken. */
static inline void hw_endpoint_unlock(struct hw_endpoint *endpoint) {
    unsigned lanes = endpoint->lanes_to_wake;
    endpoint->lanes_to_wake = 0;
    hw_libfabric_leave();
    hw_lock_release(&endpoint->lock);
    for (; lanes; lanes &= lanes - 1)
        hw_bell_ring(hw_shm_bell(hw_job.local_rank, __builtin_ctz(lanes)));
}

static inline void hw_stream_wake(struct hw_stream *stream) {
    stream->endpoint->lanes_to_wake |= 1U << stream->lane;
}

/* endpoint.c. Those that can fail return libfabric's negative error. */
int hw_endpoint_open(struct hw_endpoint *endpoint, struct fi_info *info, const char **failed_step);
/* Gives it a new address. Peers that it has met keep the old one, which stays open. */
void hw_endpoint_move(struct hw_endpoint *endpoint, struct fi_info *info);
void hw_endpoint_close(struct hw_endpoint *endpoint);
int hw_endpoint_register(struct hw_endpoint *endpoint, void *base, size_t size, uint64_t access,
                         struct fid_mr **registration);
struct hw_batch *hw_endpoint_new_buffer(struct hw_endpoint *endpoint, uint64_t access);
/* Whether the descriptor will announce the next piece of work. */
bool hw_endpoint_may_sleep(struct hw_endpoint *endpoint);

/* stream.c */
struct hw_stream *hw_stream_find(int lane, int peer, int remote_lane);
/* The same with the peer's address, for a caller that does not hold the lock. */
struct hw_stream *hw_stream_open(int lane, int peer, int remote_lane);
void hw_stream_address(struct hw_stream *stream, const struct hw_contact *contact);

/* sending.c */
extern const struct hw_transport hw_ofi_transport;
/* Has a header with these flags go out, with packets or without. */
void hw_stream_signal(struct hw_stream *stream, unsigned flags);
/* Sends what it can. The stream stays on its endpoint's waiting list if anything is left. */
void hw_stream_push(struct hw_stream *stream);
void hw_endpoint_push(struct hw_endpoint *endpoint);
void hw_send_completed(struct hw_batch *batch);

/* receiving.c */
void hw_endpoint_post_receives(struct hw_endpoint *endpoint);
/* Takes completions, and puts what has come in the mailboxes. `lane` is about to empty its own, or
 * -1. Returns whether there were any. */
bool hw_endpoint_drain(struct hw_endpoint *endpoint, int lane);
/* Gives a stream that has proved busy the wide window, if one is left. */
void hw_stream_widen(struct hw_stream *stream);
_Noreturn HW_COLD void hw_stream_refuse(const struct hw_stream *stream, const char *fault);

/* rdma.c */
int hw_rdma_push(struct hw_stream *stream);
void hw_rdma_completed(struct hw_posting *posting, int error);
void hw_rdma_deliver(struct hw_endpoint *endpoint, struct hw_mailbox *mailbox);

/* courier.c */
void hw_courier_start(void);
/* Has the courier push the waiting streams shortly, in case nobody else does. */
void hw_courier_remind(struct hw_endpoint *endpoint);

/* health.c */
/* Examines every stream. Returns whether the peers have all that was sent to them. */
bool hw_health_check(struct hw_endpoint *endpoint, bool is_stopping);
void hw_health_check_descriptors(void);
