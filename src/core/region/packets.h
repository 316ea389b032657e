/* The general path's packets, and what its two ends offer the rest of this folder.
 *
 * A program lane sends requests to a peer's service lane, numbered from 1. They are served in
 * order, so one reply, with data or without, answers every request up to its number. */
#pragma once

#include "core/region/accumulate.h"
#include "core/route.h"
#include "transport/ofi/rdma.h"

enum {
    HW_PACKET_PUT = HW_PACKET_REGIONS,
    HW_PACKET_GET,
    HW_PACKET_ATOMIC,
    HW_PACKET_REPLY,
    HW_PACKET_RDMA,
    HW_PACKET_DECLINE, /* of an RDMA request, which the origin then makes again in pieces */
    HW_PACKET_LEASE,
    HW_PACKET_ACCUMULATE,
    HW_PACKET_ADD,  /* has the form of an atomic, but is an accumulate of one integer */
    HW_PACKET_FIND, /* has the form of an atomic, and fetches a card */
};

struct hw_request_header {
    uint64_t key, number;
};

/* `count` blocks of the region, each of `size` bytes. */
struct hw_run {
    uint64_t offset;
    int32_t stride;
    uint16_t size, count;
};
_Static_assert(HW_PAYLOAD_MAX <= UINT16_MAX, "a run can cover a whole request");

/* A put, a get or an accumulate of at most HW_PAYLOAD_MAX bytes. Its data follows its runs. An
 * accumulate has whole elements, and what it compares with follows its operand. */
struct hw_transfer_request {
    struct hw_request_header header;
    uint32_t run_count;
    uint8_t padding;  /* between the runs and the data */
    uint8_t op, type; /* of an accumulate, as are the next two */
    bool fetches : 1, compares : 1;
    bool is_alone : 1; /* so it is answered at once, not together with what may follow */
    struct hw_run runs[];
};

struct hw_atomic_request {
    struct hw_request_header header;
    uint64_t offset, operand, compare;
    uint8_t op, type, fetches;
    uint8_t unused[5];
};

/* A large put or get between nodes. The origin exposes its buffer, and the target's helper moves
 * the data. No later request is sent until this one is answered. */
struct hw_rdma_request {
    struct hw_request_header header;
    uint64_t offset, size, is_get;
    struct hw_rdma_key buffer;
};

/* Goes with that answer if the region can be exposed whole: not one with gaps, or a sparse heap
 * that would be pinned. The origin then moves data by itself, whenever no request could be
 * overtaken. */
struct hw_lease {
    uint64_t key;
    struct hw_rdma_key region;
};

struct hw_reply {
    uint64_t number;
    char data[];
};

/* origin.c */
struct hw_operation {
    unsigned kind; /* of its requests */
    /* Here: what is put or fetched. There: the same bytes in the region, with an offset as base. */
    struct hw_buffer here, there;
    bool by_target; /* a rank of this node is asked for a kernel copy, in an RDMA request */
    struct hw_atomic atomic;
    struct hw_accumulation accumulation;
};

/* An initialiser would clear the whole with a string instruction, which is slow to start. */
HW_INLINE void hw_describe(struct hw_operation *operation, unsigned kind, struct hw_buffer here,
                           size_t offset, size_t size, const struct hw_layout *layout) {
    operation->kind = kind;
    operation->here = here;
    operation->there = (struct hw_buffer){(char *)offset, size, layout};
    operation->by_target = false;
    operation->atomic = (struct hw_atomic){0};
    operation->accumulation = (struct hw_accumulation){0};
}

/* Returns whether the target was found attending; see core/attend.h. */
bool hw_origin_start(const struct hw_target *target, const struct hw_operation *operation,
                     struct hw_access access);
/* The same for the two commonest operations, in half the instructions. */
bool hw_origin_put_word(const struct hw_target *target, size_t offset, const void *word,
                        struct hw_access access);
void hw_origin_add(const struct hw_target *target, size_t offset, size_t size, uint64_t addend,
                   void *fetched, struct hw_access access);
/* Whether the lane has no operation under way to the peer, which a direct copy could overtake. */
bool hw_origin_is_idle(struct hw_lane *lane, int peer);
hw_packet_handler hw_origin_take_reply, hw_origin_take_decline, hw_origin_take_lease;

/* runs.c */
enum { HW_MAX_RUNS = 256 };
/* Describes as much of the target's side, from byte `start` of its stream on, as one request takes.
 * Returns how many bytes that is. */
size_t hw_list_runs(const struct hw_operation *operation, size_t start, struct hw_run *runs,
                    size_t *run_count);

/* service.c */
/* Lets packets reach the region, and gives it its key. */
void hw_service_open(struct hw_region *region);
void hw_service_close(struct hw_region *region);
hw_packet_handler hw_service_put, hw_service_get, hw_service_atomic, hw_service_rdma;
hw_packet_handler hw_service_accumulate, hw_service_add, hw_service_find;

_Noreturn HW_COLD void hw_region_bad_packet(const struct hw_link *from, const char *fault);
