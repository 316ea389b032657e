/* Tagged messages between the ranks of a team. Two from one rank on one channel never overtake.
 *
 * The caller owns the hw_send or hw_receive, which needs no initialising, and keeps it, its buffer
 * and its buffer's layout in place until `done` says so (see wait.h; the lane is the team's).
 * Tags are 0 or more. These calls take the lane themselves, and none blocks unless it says so.
 * A send may poll. */
#pragma once

#include "core/match.h"
#include "core/route.h"
#include "core/team.h"
#include "data/buffer.h"

struct hw_envelope {
    uint64_t context;
    int32_t source, tag;
};

enum hw_send_mode {
    HW_SEND_STANDARD,
    HW_SEND_SYNCHRONOUS, /* done only once a receive has matched it */
    HW_SEND_EAGER,       /* private to hw_send_eagerly */
};

struct hw_send {
    struct hw_completion done;
    bool was_cancelled;

    bool wants_receipt, wants_retraction, has_written;
    uint8_t state, mode;
    uint32_t cookie, receive_cookie;
    struct hw_buffer buffer;
    struct hw_envelope envelope;
    struct hw_route *route;
    struct hw_outgoing outgoing;
    size_t sent, end;
    struct hw_exposure *exposure;
};

/* What a receive or a probe found. The size is the sender's: a message that exceeds the buffer
 * fills it, and the rest is dropped. */
struct hw_status {
    int source, tag;
    size_t size;
};

/* How a receive gets a large message. */
struct hw_transfer {
    struct hw_route *route;
    struct hw_list node;
    uint32_t cookie, send_cookie;
    uint64_t address;   /* of the data in the sender, or 0 */
    size_t front, back; /* the bytes between these are missing */
    size_t footprint;   /* its part of the route's `incoming` */
    bool is_mapped;     /* then the address is this process's own */
    uint64_t claim;     /* on the front half of a split, until the back half is fetched */
    struct hw_turn turn;
    uint64_t started, fetching_time; /* of a trial */
};

struct hw_receive {
    struct hw_completion done;
    struct hw_status status;
    bool was_cancelled;

    struct hw_buffer buffer;
    struct hw_context *context; /* while it is posted */
    union {
        struct hw_entry entry; /* until it has matched */
        struct hw_transfer transfer;
    };
};

/* Sends a short message at once if it can, and then needs no hw_send. */
HW_MUST_USE bool hw_send_now(struct hw_team *team, enum hw_channel channel, int rank, int tag,
                             const void *data, size_t size);

/* The same for a message of any size and shape, even if another way would be faster. For a caller
 * that would otherwise have to copy it. */
HW_MUST_USE bool hw_send_eagerly(struct hw_team *team, enum hw_channel channel, int rank, int tag,
                                 const struct hw_buffer *buffer);

void hw_send_start(struct hw_send *send, struct hw_team *team, enum hw_channel channel, int rank,
                   int tag, const struct hw_buffer *buffer, enum hw_send_mode mode);

/* The source and the tag may each be HW_ANY. */
void hw_receive_start(struct hw_receive *receive, struct hw_team *team, enum hw_channel channel,
                      int source, int tag, const struct hw_buffer *buffer);

/* Starts a receive and waits for it, in the fastest way. */
struct hw_status hw_receive_wait(struct hw_team *team, enum hw_channel channel, int source, int tag,
                                 const struct hw_buffer *buffer);

/* Stands in for a send to `rank` and a receive from it that accepts the send's tag, if that is
 * this rank, the message is short and nothing else could match either. The buffers may be one. */
HW_MUST_USE bool hw_exchange_own(struct hw_team *team, int rank, const struct hw_buffer *from,
                                 const struct hw_buffer *to);

/* Looks among the messages that have arrived, without polling. With `claimed`, it also takes the
 * message out of matching, for hw_receive_claimed. */
struct hw_arrival;
bool hw_probe(struct hw_team *team, enum hw_channel channel, int source, int tag,
              struct hw_status *status, struct hw_arrival **claimed);
void hw_receive_claimed(struct hw_receive *receive, struct hw_arrival *claimed,
                        const struct hw_buffer *buffer);

/* Waits until the job's ranks, which must be polling, have taken in the program's finished sends.
 */
void hw_confirm_sends(void);

/* The operation then completes, with `was_cancelled` set unless it was too late. */
void hw_send_cancel(struct hw_send *send, struct hw_team *team);
void hw_receive_cancel(struct hw_receive *receive, struct hw_team *team);
