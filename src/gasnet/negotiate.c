/* Messages with negotiated payloads. The client fills a tray that has been taken aside, or else a
 * buffer of the thread's. Room in the link itself would keep other senders waiting meanwhile. */
#include "base/memory.h"
#include "gasnet/message.h"

/* A thread has two: a handler may draft a reply while a request waits for room. */
struct gasneti_draft {
    bool is_open;
    enum form form;
    gex_TM_t tm;
    gex_Rank_t rank;
    gex_Token_t token; /* NULL for a request */
    const char *payload;
    size_t size;
    unsigned count;
    gex_Event_t *local;
    gex_Flags_t flags;      /* those that hold for the commit */
    struct hw_frame *tray;  /* that the payload lies on, if any */
    struct hw_trays *trays; /* where it came from */
    _Alignas(HW_CACHE_LINE) char buffer[HW_PAYLOAD_MAX];
};

struct terms {
    enum form form;
    const void *buffer;
    size_t least, most;
    gex_Event_t *local;
    gex_Flags_t flags;
    unsigned count;
};

/* An inbox, which ranks share, cannot promise room and so is never called full. */
static bool is_full(int peer, size_t size) {
    hw_lane_enter(face.lane);
    struct hw_route *route = hw_route_to(face.lane, peer);
    struct hw_link *link = &route->link;
    bool lacks_room = !hw_route_is_clear(route, HW_QUEUE_CONTROL) ||
                      (link->writer.ring && !link->transport->has_room(link, size));
    hw_lane_leave(face.lane);
    return lacks_room;
}

static void borrow_tray(gex_AM_SrcDesc_t draft, int peer) {
    hw_lane_enter(face.lane);
    draft->trays = &hw_route_to(face.lane, peer)->link.trays;
    if (draft->trays->held_count) {
        draft->tray = hw_trays_take(draft->trays);
        draft->payload = draft->tray->packet + padded_head(draft->count, HW_CACHE_LINE);
    }
    hw_lane_leave(face.lane);
}

/* Unless it has gone with the message. */
HW_INLINE void return_tray(gex_AM_SrcDesc_t draft) {
    if (!draft->tray)
        return;
    hw_lane_enter(face.lane);
    hw_trays_put_back(draft->trays, draft->tray);
    hw_lane_leave(face.lane);
    draft->tray = NULL;
}

HW_INLINE gex_AM_SrcDesc_t prepare(int peer, gex_Token_t token, struct terms terms,
                                   const char *call) {
    size_t limit = terms.form == LONG && terms.buffer ? gex_AM_LUBRequestLong() : HW_PAYLOAD_MAX;
    if (terms.least > hw_min(terms.most, limit))
        misuse(call, "the least payload of %zu bytes exceeds the most, which is %zu", terms.least,
               hw_min(terms.most, limit));
    if (terms.count > MOST_ARGUMENTS)
        misuse(call, "there are %u arguments, and the most is %d", terms.count, MOST_ARGUMENTS);
    if (terms.flags & GEX_FLAG_SELF_SEG_OFFSET)
        misuse(call, "it takes no GEX_FLAG_SELF_SEG_OFFSET");
    if ((terms.flags & GEX_FLAG_IMMEDIATE) &&
        is_full(peer, hw_min(terms.most, HW_PAYLOAD_MAX) + HW_FRAME_MAX - HW_PAYLOAD_MAX))
        return GEX_AM_SRCDESC_NO_OP;

    if (HW_UNLIKELY(!thread.drafts)) {
        thread.drafts = hw_allocate_lines(2 * sizeof *thread.drafts);
        thread_watch();
    }
    gex_AM_SrcDesc_t draft = &thread.drafts[token != NULL];
    if (draft->is_open)
        misuse(call, "the last message was neither committed nor cancelled");
    draft->is_open = true;
    draft->form = terms.form;
    draft->token = token;
    draft->payload = terms.buffer ? terms.buffer : draft->buffer;
    draft->size = hw_min(terms.most, limit);
    draft->count = terms.count;
    draft->local = terms.local;
    draft->flags = terms.flags & GEX_FLAG_PEER_SEG_OFFSET;
    if (terms.form == MEDIUM && !terms.buffer && draft->size >= TRAY_PAYLOAD)
        borrow_tray(draft, peer);
    thread.drafts_open++;
    return draft;
}

HW_INLINE gex_AM_SrcDesc_t prepare_request(gex_TM_t tm, gex_Rank_t rank, struct terms terms,
                                           const char *call) {
    enter(call);
    gex_AM_SrcDesc_t draft = prepare(peer_of(tm, rank, call), NULL, terms, call);
    if (draft) {
        draft->tm = tm;
        draft->rank = rank;
    }
    return draft;
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
                                             size_t least, size_t most, gex_Event_t *local,
                                             gex_Flags_t flags, unsigned count) {
    struct terms terms = {MEDIUM, buffer, least, most, local, flags, count};
    return prepare_request(tm, rank, terms, __func__);
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
                                           size_t least, size_t most, void *destination,
                                           gex_Event_t *local, gex_Flags_t flags, unsigned count) {
    (void)destination;
    struct terms terms = {LONG, buffer, least, most, local, flags, count};
    return prepare_request(tm, rank, terms, __func__);
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t token, const void *buffer, size_t least,
                                           size_t most, gex_Event_t *local, gex_Flags_t flags,
                                           unsigned count) {
    struct terms terms = {MEDIUM, buffer, least, most, local, flags, count};
    return prepare(token->route->link.peer, token, terms, __func__);
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t token, const void *buffer, size_t least,
                                         size_t most, void *destination, gex_Event_t *local,
                                         gex_Flags_t flags, unsigned count) {
    (void)destination;
    struct terms terms = {LONG, buffer, least, most, local, flags, count};
    return prepare(token->route->link.peer, token, terms, __func__);
}

void *gex_AM_SrcDescAddr(gex_AM_SrcDesc_t draft) {
    return (void *)draft->payload;
}

size_t gex_AM_SrcDescSize(gex_AM_SrcDesc_t draft) {
    return draft->size;
}

static void close_draft(gex_AM_SrcDesc_t draft, const char *call) {
    if (!draft || !draft->is_open)
        misuse(call, "the descriptor is GEX_AM_SRCDESC_NO_OP, or has been used");
    draft->is_open = false;
    thread.drafts_open--;
}

int draft_peer(gex_AM_SrcDesc_t draft) {
    if (!draft || !draft->is_open)
        return -1;
    return draft->token ? draft->token->route->link.peer
                        : peer_of(draft->tm, draft->rank, "gex_AM_Commit");
}

int gasneti_commit(gex_AM_SrcDesc_t draft, gex_AM_Index_t handler, size_t size, void *destination,
                   gex_Flags_t flags, unsigned count, ...) {
    static const char call[] = "gex_AM_Commit";
    close_draft(draft, call);
    if (size > draft->size || count != draft->count)
        misuse(call, "%zu bytes and %u arguments, but %zu and %u were prepared", size, count,
               draft->size, draft->count);
    gex_AM_Arg_t arguments[MOST_ARGUMENTS];
    TAKE_ARGUMENTS(arguments, count);
    struct message message = {draft->form, {.handler = handler, .count = count},
                              arguments,   draft->payload,
                              size,        destination,
                              &draft->tray};
    flags |= draft->flags;
    bool gave_up = draft->token ? send_reply(draft->token, &message, flags)
                                : send_request(draft->tm, draft->rank, &message, flags);
    draft->is_open = gave_up;
    thread.drafts_open += gave_up;
    if (!gave_up)
        return_tray(draft);
    gasneti_complete_locally(draft->local);
    return gave_up;
}

int gasneti_cancel(gex_AM_SrcDesc_t draft, gex_Flags_t flags) {
    static const char call[] = "gex_AM_Cancel";
    if (flags)
        return refuse(GASNET_ERR_BAD_ARG, call, "the flags are not 0");
    close_draft(draft, call);
    return_tray(draft);
    return GASNET_OK;
}
