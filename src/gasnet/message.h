/* An active message is one packet, whose kind is its form:
 *
 *   short    | header | arguments |
 *   medium   | header | arguments | padding | payload |
 *   long     | header | arguments | padding | destination | the end of the payload, or none |
 *
 * A long payload, unless it is small, is copied straight into a segment that is mapped. Else what
 * one packet cannot carry goes ahead in long messages that have no handler. Every call has finished
 * with its source when it returns. A request waits for room in the link; a reply cannot, and so may
 * queue (see backlog.c). */
#pragma once

#include "core/route.h"
#include "gasnet/face.h"

enum form { SHORT, MEDIUM, LONG, FORMS };

enum {
    PACKET_REQUEST = HW_PACKET_GASNET,
    PACKET_REPLY = PACKET_REQUEST + FORMS,
    PACKET_QUIT = PACKET_REPLY + FORMS,
    PACKET_FLUSH,
    PACKET_RECEIPT,
    PACKET_CONGESTION,
    NO_HANDLER = 0,
    MOST_ARGUMENTS = gex_AM_MaxArgs(),
    PAYLOAD_ALIGNMENT = _Alignof(max_align_t),
};

_Static_assert(gex_AM_LUBRequestMedium() == HW_PAYLOAD_MAX, "a medium message is one packet");

struct header {
    uint8_t handler, count;
    uint8_t to, from; /* endpoints */
    uint32_t size;
};

struct gasneti_token {
    struct hw_route *route;
    const gex_AM_Entry_t *entry;
    struct header header;
    bool is_request, is_long, has_replied;
};

struct message {
    enum form form;
    struct header header;
    const gex_AM_Arg_t *arguments;
    const char *payload;
    size_t size;
    char *destination;
    /* A tray that the payload already lies on, if any. It is set to NULL if it goes with it. */
    struct hw_frame **tray;
};

/* From here on a medium payload travels on a tray, if this end holds one; see trays.h. */
enum { TRAY_PAYLOAD = HW_KIB };

HW_INLINE size_t arguments_end(unsigned count) {
    return sizeof(struct header) + count * sizeof(gex_AM_Arg_t);
}

/* The bytes before a payload that starts on a multiple of `unit`. */
HW_INLINE size_t padded_head(unsigned count, size_t unit) {
    size_t before = sizeof(struct hw_frame);
    return hw_round_up(before + arguments_end(count), unit) - before;
}

HW_INLINE size_t destination_offset(unsigned count) {
    return hw_round_up(arguments_end(count), sizeof(void *));
}

/* In a variadic function whose last named parameter is the count. */
#define TAKE_ARGUMENTS(array, count)                                 \
    do {                                                             \
        va_list list;                                                \
        va_start(list, count);                                       \
        for (unsigned i = 0; i < (count) && i < MOST_ARGUMENTS; i++) \
            (array)[i] = va_arg(list, gex_AM_Arg_t);                 \
        va_end(list);                                                \
    } while (0)

/* send.c. These return whether GEX_FLAG_IMMEDIATE made them give up. */
bool send_request(gex_TM_t tm, gex_Rank_t rank, struct message *message, gex_Flags_t flags);
bool send_reply(gex_Token_t token, struct message *message, gex_Flags_t flags);
/* A message that waits for room like a request, but may not be answered. */
void send_notice(gex_TM_t tm, gex_Rank_t rank, struct message *message);

/* negotiate.c. Whom a draft is for; -1 for none. */
int draft_peer(gex_AM_SrcDesc_t draft);

/* deliver.c */
void delivery_start(void);

/* handlers.c. It takes entries without flags, as GASNet-1's are. */
int register_handlers(gex_EP_t endpoint, gex_AM_Entry_t *table, size_t count, const char *call);

/* flush.c */
void flush_start(void);
/* A message has gone to this rank of another node. The caller holds the lane. */
void flush_note(int peer);
void flush_other_nodes(void);
bool flush_is_done(void);
void flush_own_node(void);

/* A packet whose handler may have to run later. */
struct packet {
    struct hw_list node;
    hw_packet_handler *handler;
    struct hw_link *from;
    const void *bytes;
    size_t size;
    bool is_request;
};

/* backlog.c. For the second and third, the caller holds the lane. */
void backlog_start(void);
/* A packet has had to queue on the route. */
void backlog_review(struct hw_route *route);
/* Runs the packet's handler, or sets it aside. */
void backlog_admit(const struct packet *packet);
bool backlog_is_clear(void);

/* hold.c */
void packet_keep(struct hw_list *list, const struct packet *packet);
/* The oldest, which the caller frees. */
struct packet *packet_take(struct hw_list *list);
void hold(hw_packet_handler *handler, struct hw_link *from, const void *bytes, size_t size,
          bool is_request);

HW_INLINE void run_or_hold(hw_packet_handler *handler, struct hw_link *from, const void *packet,
                           size_t size, bool is_request) {
    if (HW_LIKELY(thread.polls && !face.detours))
        handler(from, packet, size);
    else
        hold(handler, from, packet, size, is_request);
}
