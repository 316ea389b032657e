/* What travels between nodes. A batch is one libfabric message: a header, then packets, each behind
 * a frame and padded to 8 bytes. All nodes have the same byte order. */
#pragma once

#include "transport/transport.h"

enum {
    HW_BATCH_NUMBERED = 1,     /* it takes a place in the stream's order, and is acknowledged */
    HW_BATCH_WANTS_ANSWER = 2, /* answer at once; otherwise the next batch the other way does it */
    HW_BATCH_STOPPED = 4,      /* the sender may exit from now on */
    HW_BATCH_ANSWER = 8,
};

struct hw_batch_header {
    uint64_t secret; /* the receiver's */
    uint64_t job;
    uint32_t rank;
    uint8_t lane, remote_lane; /* the sender's, and the receiver's */
    uint16_t flags;
    uint32_t number;
    uint32_t received; /* batches that have come the other way */
    uint32_t limit;    /* bytes of packets that may come the other way, since the beginning */
    uint32_t unused;
};

struct hw_wire_frame {
    uint32_t size, kind;
    char packet[];
};

enum {
    /* The first packet of a stream, and the only one of a greeting. It holds the sender's
       hw_contact. */
    HW_PACKET_CONTACT = HW_PACKET_KINDS,

    /* TCP pays for each segment of up to 64 KiB less its headers, however short. This fills one. */
    HW_SEGMENT = 65088,
    /* With room for the short piece that ends a message of a round size. */
    HW_BATCH_MAX = 69 * HW_KIB,
    /* How far a sender may run ahead of the handlers. A few busy streams get the wide window. */
    HW_NARROW_WINDOW = 128 * HW_KIB,
    HW_WIDE_WINDOW = 4 * HW_MIB,
};

static inline size_t hw_wire_size(size_t packet_size) {
    return sizeof(struct hw_wire_frame) + hw_round_up(packet_size, sizeof(uint64_t));
}
