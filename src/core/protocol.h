/* How tagged messages travel. Private to the files that implement message.h.
 *
 *   one packet  MESSAGE(envelope, data)
 *   eager       OPENING(size, data) CONTINUATION(data)...      and if synchronous  <- RECEIPT
 *   rendezvous  OPENING(size, address)   <- ACCEPT   PIECE(data)...                <- RECEIPT
 *
 * send.c and receive.c hold the two ends of the first two; rendezvous.h goes on from there.
 * A packet names a send or a receive by a cookie, so a late or false one finds nothing. */
#pragma once

#include "core/message.h"
#include "core/region/mappable.h"
#include "data/copy.h"
#include "data/vector.h"

/* What a receiver needs to take a message that is not small. */
struct hw_offer {
    uint64_t size;
    union {
        struct {
            uint64_t address; /* of a rendezvous' data in the sender, if in one block; or 0 */
            uint64_t key;     /* with the address, a hw_rdma_key, if the data is exposed */
        };
        struct hw_place place; /* if the data is mapped */
    };
    uint32_t cookie; /* 0 if the sender wants no answer */
    uint8_t is_rendezvous, is_exposed, is_mapped;
};

struct hw_opening_packet {
    struct hw_envelope envelope;
    struct hw_offer offer;
};

struct hw_receipt_packet {
    uint32_t cookie;
    uint8_t was_cancelled;
};

struct hw_retract_packet {
    uint64_t context;
    uint32_t cookie;
};

struct hw_echo_packet {
    uint8_t is_answer;
};

/* OPENING, CONTINUATION and PIECE have their data at HW_PACKET_LINE. */
_Static_assert(sizeof(struct hw_opening_packet) <= HW_PACKET_LINE, "an opening fits its line");

enum {
    /* What fits a frame of 1 KiB. Longer data gains by a line of its own, a tray, or pieces. */
    HW_SMALL_MAX = HW_KIB - sizeof(struct hw_frame) - sizeof(struct hw_envelope),
    /* Programs count on this much being buffered, whatever the settings and the link's state. */
    HW_ALWAYS_EAGER = 16 * HW_KIB,
    /* A longer one could move faster in other ways, so it needs the receiver's invitation. */
    HW_FREELY_EAGER = 64 * HW_KIB,
    /* No setting makes a receiver allocate more than this for one message. */
    HW_EAGER_MAX = 16 * HW_MIB,
};

/* Where the data starts in a MESSAGE, from the size of the data or of the whole packet. */
HW_INLINE size_t hw_message_start_for(size_t data_size) {
    return data_size > HW_SMALL_MAX ? HW_PACKET_LINE : sizeof(struct hw_envelope);
}

HW_INLINE size_t hw_message_start(size_t packet_size) {
    return hw_message_start_for(packet_size - sizeof(struct hw_envelope));
}

enum hw_send_state {
    HW_SEND_QUEUED,
    HW_SEND_CONTINUING,
    HW_SEND_AWAITING, /* a receipt, or an accept */
    HW_SEND_PUSHING,
};

/* A message that came before its receive. */
struct hw_arrival {
    struct hw_entry entry;
    struct hw_route *route;
    struct hw_offer offer;
    struct hw_frame *tray; /* borrowed, if the data has stayed on it */
    char copy[];
};

/* Whether a peer on this link could reach the whole buffer by loads and stores. */
static inline bool hw_buffer_find_place(const struct hw_link *link, const struct hw_buffer *buffer,
                                        struct hw_place *place) {
    return link->local_rank >= 0 && !buffer->layout &&
           hw_mappable_find(buffer->base, buffer->size, place);
}

/* Large messages are classed by powers of four, from 32 KiB. */
static inline unsigned hw_size_class(size_t size) {
    unsigned bits = 63 - (unsigned)__builtin_clzl(size / (32 * HW_KIB) | 1);
    return (unsigned)hw_min(bits / 2, HW_SIZE_CLASSES - 1);
}

void hw_protocol_start(void);

hw_packet_handler hw_on_message, hw_on_opening, hw_on_continuation, hw_on_retract;
hw_packet_handler hw_on_message_under_asan;
hw_packet_handler hw_on_accept, hw_on_piece, hw_on_receipt, hw_on_pause, hw_on_echo;

/* Sends the next piece of [send->sent, send->end) after a header, if the link has room. */
bool hw_send_piece(struct hw_send *send, unsigned kind, const void *header, size_t header_size);
void hw_send_finish(struct hw_send *send);
/* The send that a packet from this route names, or NULL. */
struct hw_send *hw_send_named(struct hw_route *route, uint32_t cookie);

/* A message to this rank itself needs no packet. */
void hw_deliver_own(struct hw_send *send);

void hw_post_receipt(struct hw_route *route, uint32_t cookie, bool was_cancelled);

/* The receive has matched a rendezvous. */
void hw_rendezvous_accept(struct hw_receive *receive, struct hw_route *route,
                          const struct hw_offer *offer, bool was_posted);

/* The receive has matched a send of this rank's own, and ends both. */
void hw_rendezvous_take_own(struct hw_receive *receive, struct hw_send *send);

/* Between nodes. The second returns false if the message must come in pieces after all. */
void hw_rendezvous_expose(struct hw_send *send, struct hw_offer *offer);
bool hw_rendezvous_read(struct hw_receive *receive, struct hw_route *route,
                        const struct hw_offer *offer);

/* Stores bytes of a message, and drops those that lie past the buffer. */
HW_INLINE void hw_receive_store(struct hw_route *route, const struct hw_buffer *buffer,
                                size_t offset, const void *data, size_t size) {
    if (HW_UNLIKELY(offset + size > buffer->size)) {
        if (offset >= buffer->size)
            return;
        size = buffer->size - offset;
    }
    if (HW_UNLIKELY(buffer->layout))
        hw_unpack(buffer, offset, data, size);
    else if (size <= HW_PACKET_LINE)
        hw_move_short(buffer->base + offset, data, size);
    else
        hw_copier_take(&route->copier, buffer->base + offset, data, size);
}
