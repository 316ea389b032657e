/* Large messages, once matched. The receiver picks, by timing, how they move:
 *
 *   piped     the sender pushes pieces while the receiver copies them out
 *   split     the kernel copies the back half for the receiver, and the front half for whichever
 *             of the two claims it first. Buffers in mapped memory need no kernel for that
 *
 * Either way both cores work, and a sender that is away computing holds nobody up: when its pieces
 * stop coming, the receiver fetches from the back by kernel copy until the two meet.
 * While piping wins and receives are posted early, the receiver invites the sender to skip the
 * handshake.
 *
 * rendezvous_send.c and rendezvous_receive.c hold the two ends. */
#pragma once

#include "core/protocol.h"

/* Asks for the bytes before `end`. A second one follows a split that the kernel has refused. */
struct hw_accept_packet {
    uint64_t end;
    uint64_t address, claim; /* in a split: where to write, and the claim to take first */
    struct hw_place place;   /* of that address, if it is mapped */
    uint32_t send_cookie, receive_cookie;
    uint16_t invited;  /* messages of this size class that may now go eagerly */
    uint8_t may_fetch; /* then the sender's buffer is in use until the receipt */
};

struct hw_piece_header {
    uint32_t send_cookie, receive_cookie;
    uint64_t written; /* bytes that the sender has put in place, instead of sending them */
};
