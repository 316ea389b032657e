/* Sending active messages: see message.h. */
#include "gasnet/message.h"

enum {
    /* Requests poll, so that their replies cannot pile up; but not each, which slows a stream. */
    REQUESTS_PER_POLL = 8,
    /* From here on a payload starts on a cache line. */
    LINED_PAYLOAD = 4 * HW_CACHE_LINE,
    /* A long payload of up to this size travels in its packet, which crosses the cores anyway. */
    CARRIED_PAYLOAD = 32,
    LONGEST_HEAD = HW_PACKET_MAX - HW_PAYLOAD_MAX,
};

static const char *const request_calls[FORMS] = {"gex_AM_RequestShort", "gex_AM_RequestMedium",
                                                 "gex_AM_RequestLong"};
static const char *const reply_calls[FORMS] = {"gex_AM_ReplyShort", "gex_AM_ReplyMedium",
                                               "gex_AM_ReplyLong"};

/* What a sender does when the link is full. */
enum policy { GIVE_UP, WAIT, QUEUE };

/* The bytes before the payload. */
HW_INLINE size_t head_size(const struct message *message) {
    unsigned count = message->header.count;
    if (message->form == SHORT)
        return arguments_end(count);
    if (message->form == LONG)
        return destination_offset(count) + sizeof message->destination;
    return padded_head(count, message->size < LINED_PAYLOAD ? PAYLOAD_ALIGNMENT : HW_CACHE_LINE);
}

HW_INLINE void write_head(char *packet, const struct message *message) {
    memcpy(packet, &message->header, sizeof message->header);
    gex_AM_Arg_t *arguments = (gex_AM_Arg_t *)(packet + sizeof message->header);
    for (unsigned i = 0; i < message->header.count; i++)
        ((volatile gex_AM_Arg_t *)arguments)[i] = message->arguments[i]; /* or it calls memcpy */
    if (message->form == LONG)
        memcpy(packet + destination_offset(message->header.count), &message->destination,
               sizeof message->destination);
}

static HW_NOINLINE bool emit_on_tray(struct hw_link *link, unsigned kind,
                                     const struct message *message) {
    bool is_loaded = message->tray && *message->tray;
    if (is_loaded)
        hw_trays_put_back(&link->trays, *message->tray);
    char *packet = hw_link_reserve_tray(link);
    if (is_loaded)
        *message->tray = packet ? NULL : hw_trays_take(&link->trays);
    if (!packet)
        return false;
    size_t head = padded_head(message->header.count, HW_CACHE_LINE);
    if (!is_loaded)
        memcpy(packet + head, message->payload, message->size);
    write_head(packet, message);
    hw_link_commit_tray(link, kind + MEDIUM, head + message->size);
    return true;
}

HW_INLINE bool try_emit(struct hw_route *route, unsigned kind, const struct message *message) {
    size_t head = head_size(message);
    unsigned obstacles = 1U << HW_QUEUE_CONTROL | (kind == PACKET_REQUEST ? HW_ROUTE_CONGESTED : 0);
    if (HW_UNLIKELY(route->blocked & obstacles))
        return false;
    if (message->form == MEDIUM && message->size >= TRAY_PAYLOAD &&
        emit_on_tray(&route->link, kind, message))
        return true;
    char *packet = hw_link_reserve(&route->link, head + message->size);
    if (HW_UNLIKELY(!packet))
        return false;
    /* The receiver is reading the first line, so that is written last. */
    if (message->size >= LINED_PAYLOAD)
        hw_copier_give(&route->copier, packet + head,
                       &(struct hw_buffer){(char *)message->payload, message->size, NULL}, 0,
                       message->size);
    else if (message->size)
        hw_copy(packet + head, message->payload, message->size);
    write_head(packet, message);
    hw_link_commit(&route->link, kind + message->form, head + message->size);
    return true;
}

static HW_NOINLINE void emit_when_full(struct hw_route *route, unsigned kind,
                                       struct message message, enum policy policy) {
    if (policy == QUEUE || thread.is_in_handler) {
        _Alignas(void *) char head[LONGEST_HEAD] = {0};
        write_head(head, &message);
        hw_route_post(route, kind + message.form, head, head_size(&message), message.payload,
                      message.size);
        backlog_review(route);
        return;
    }
    struct hw_waiter waiter = hw_waiter(face.lane);
    do {
        hw_lane_leave(face.lane);
        own_wait_step(&waiter);
        hw_lane_enter(face.lane);
    } while (!try_emit(route, kind, &message));
}

HW_INLINE bool emit(int peer, unsigned kind, const struct message *message, enum policy policy) {
    hw_lane_enter(face.lane);
    struct hw_route *route = hw_route_to(face.lane, peer);
    bool is_sent = try_emit(route, kind, message);
    if (HW_UNLIKELY(!is_sent) && policy != GIVE_UP) {
        emit_when_full(route, kind, *message, policy);
        is_sent = true;
    }
    if (route->link.local_rank < 0)
        flush_note(peer);
    hw_lane_leave(face.lane);
    return is_sent;
}

/* Leaves in the message what its own packet is to carry. */
static void send_payload_ahead(int peer, unsigned kind, struct message *message,
                               struct hw_target *target, enum policy policy) {
    size_t offset = offset_in(target, message->destination);
    if (hw_target_is_direct(target, offset, message->size)) {
        if (target->base + offset != message->payload)
            gasneti_copy(target->base + offset, message->payload, message->size);
        message->size = 0;
        return;
    }
    struct message piece = {.form = LONG,
                            .header = {.to = message->header.to, .size = HW_PAYLOAD_MAX},
                            .size = HW_PAYLOAD_MAX};
    for (piece.destination = message->destination; message->size > piece.size;
         piece.destination += piece.size) {
        piece.payload = message->payload;
        emit(peer, kind, &piece, policy);
        message->payload += piece.size;
        message->size -= piece.size;
    }
}

/* `usual` is the policy without GEX_FLAG_IMMEDIATE. Returns whether the message went. */
HW_INLINE bool send(int peer, unsigned kind, struct message *message, gex_Flags_t flags,
                    enum policy usual, const char *call) {
    size_t limit = message->form == LONG ? gex_AM_LUBRequestLong() : gex_AM_LUBRequestMedium();
    if (HW_UNLIKELY(message->size > limit))
        misuse(call, "the payload has %zu bytes, and the most is %zu", message->size, limit);
    if (HW_UNLIKELY(message->header.handler == NO_HANDLER))
        misuse(call, "0 is no handler's index; registering a handler replaces it with one");
    if (message->form != SHORT && message->size)
        message->payload =
            own_address(message->header.from, message->payload, message->size, flags, call);
    if (message->form == LONG)
        message->destination =
            peer_address(peer, message->header.to, message->destination, flags, call);
    message->header.size = (uint32_t)message->size;
    enum policy policy = flags & GEX_FLAG_IMMEDIATE ? GIVE_UP : usual;
    if (message->form == LONG && message->size) {
        struct hw_target *target =
            target_holding(peer, message->header.to, message->destination, message->size, call);
        /* One that may give up must be all in its packet. */
        if (message->size > (policy == GIVE_UP ? HW_PAYLOAD_MAX : CARRIED_PAYLOAD)) {
            policy = usual;
            send_payload_ahead(peer, kind, message, target, policy);
        }
    }
    return emit(peer, kind, message, policy);
}

/* Clients count on it that a request to their own rank has run when the call returns. */
static HW_NOINLINE bool request_self(struct message message, gex_Flags_t flags, const char *call) {
    hw_completion_add(&face.own_requests, 1);
    if (!send(hw_job.rank, PACKET_REQUEST, &message, flags, WAIT, call)) {
        hw_completion_add(&face.own_requests, -1);
        return true;
    }
    if (!thread.is_in_handler) {
        own_wait(&face.own_requests);
        own_poll(); /* for the reply */
    }
    return false;
}

HW_INLINE bool initiate(gex_TM_t tm, gex_Rank_t rank, unsigned kind, struct message *message,
                        gex_Flags_t flags) {
    const char *call = request_calls[message->form];
    enter(call);
    int peer = peer_of(tm, rank, call);
    message->header.to = (uint8_t)tm->remote_index;
    message->header.from = (uint8_t)tm->endpoint->index;
    if (HW_UNLIKELY(peer == hw_job.rank) && kind == PACKET_REQUEST)
        return request_self(*message, flags, call);
    bool is_sent = send(peer, kind, message, flags, WAIT, call);
    if (is_sent && ++thread.requests % REQUESTS_PER_POLL == 0)
        own_poll();
    return !is_sent;
}

HW_INLINE bool reply(gex_Token_t token, struct message *message, gex_Flags_t flags) {
    const char *call = reply_calls[message->form];
    if (HW_UNLIKELY(!token->is_request || token->has_replied))
        misuse(call, "only a request's handler may reply, and only once");
    if (HW_UNLIKELY(face.is_checked) && thread.locks_held)
        misuse(call, "called while holding a handler-safe lock");
    message->header.to = token->header.from;
    message->header.from = token->header.to;
    token->has_replied = send(token->route->link.peer, PACKET_REPLY, message, flags, QUEUE, call);
    return !token->has_replied;
}

bool send_request(gex_TM_t tm, gex_Rank_t rank, struct message *message, gex_Flags_t flags) {
    return initiate(tm, rank, PACKET_REQUEST, message, flags);
}

bool send_reply(gex_Token_t token, struct message *message, gex_Flags_t flags) {
    return reply(token, message, flags);
}

void send_notice(gex_TM_t tm, gex_Rank_t rank, struct message *message) {
    initiate(tm, rank, PACKET_REPLY, message, 0);
}

int gasneti_request_short(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, gex_Flags_t flags,
                          unsigned count, ...) {
    gex_AM_Arg_t arguments[MOST_ARGUMENTS];
    TAKE_ARGUMENTS(arguments, count);
    struct message message = {
        .form = SHORT, .header = {.handler = handler, .count = count}, .arguments = arguments};
    return initiate(tm, rank, PACKET_REQUEST, &message, flags);
}

int gasneti_request_medium(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, const void *source,
                           size_t size, gex_Event_t *local, gex_Flags_t flags, unsigned count,
                           ...) {
    gex_AM_Arg_t arguments[MOST_ARGUMENTS];
    TAKE_ARGUMENTS(arguments, count);
    gasneti_complete_locally(local);
    struct message message = {
        MEDIUM, {.handler = handler, .count = count}, arguments, source, size, NULL, NULL};
    return initiate(tm, rank, PACKET_REQUEST, &message, flags);
}

int gasneti_request_long(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, const void *source,
                         size_t size, void *destination, gex_Event_t *local, gex_Flags_t flags,
                         unsigned count, ...) {
    gex_AM_Arg_t arguments[MOST_ARGUMENTS];
    TAKE_ARGUMENTS(arguments, count);
    gasneti_complete_locally(local);
    struct message message = {
        LONG, {.handler = handler, .count = count}, arguments, source, size, destination, NULL};
    return send_request(tm, rank, &message, flags);
}

int gasneti_reply_short(gex_Token_t token, gex_AM_Index_t handler, gex_Flags_t flags,
                        unsigned count, ...) {
    gex_AM_Arg_t arguments[MOST_ARGUMENTS];
    TAKE_ARGUMENTS(arguments, count);
    struct message message = {
        .form = SHORT, .header = {.handler = handler, .count = count}, .arguments = arguments};
    return reply(token, &message, flags);
}

int gasneti_reply_medium(gex_Token_t token, gex_AM_Index_t handler, const void *source, size_t size,
                         gex_Event_t *local, gex_Flags_t flags, unsigned count, ...) {
    gex_AM_Arg_t arguments[MOST_ARGUMENTS];
    TAKE_ARGUMENTS(arguments, count);
    gasneti_complete_locally(local);
    struct message message = {
        MEDIUM, {.handler = handler, .count = count}, arguments, source, size, NULL, NULL};
    return send_reply(token, &message, flags);
}

int gasneti_reply_long(gex_Token_t token, gex_AM_Index_t handler, const void *source, size_t size,
                       void *destination, gex_Event_t *local, gex_Flags_t flags, unsigned count,
                       ...) {
    gex_AM_Arg_t arguments[MOST_ARGUMENTS];
    TAKE_ARGUMENTS(arguments, count);
    gasneti_complete_locally(local);
    struct message message = {
        LONG, {.handler = handler, .count = count}, arguments, source, size, destination, NULL};
    return send_reply(token, &message, flags);
}

size_t gex_AM_MaxRequestMedium(gex_TM_t tm, gex_Rank_t rank, const gex_Event_t *local,
                               gex_Flags_t flags, unsigned count) {
    GASNETT_UNUSED_ARGS5(tm, rank, local, flags, count);
    return gex_AM_LUBRequestMedium();
}

size_t gex_AM_MaxRequestLong(gex_TM_t tm, gex_Rank_t rank, const gex_Event_t *local,
                             gex_Flags_t flags, unsigned count) {
    GASNETT_UNUSED_ARGS4(tm, rank, local, count);
    return flags & GEX_FLAG_AM_PREPARE_LEAST_ALLOC ? gex_AM_LUBRequestMedium()
                                                   : gex_AM_LUBRequestLong();
}
