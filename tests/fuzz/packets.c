/* Packets from a rank on another node, while this one has receives, a send, a get, a window and a
 * segment for them to hit. The input is packets, each after a frame. What this rank sends vanishes.
 *
 * Cookies, keys and addresses differ from run to run, so the input has stand-ins for them. */
#define GASNET_SEQ

#include "fuzz.h"

#include "core/region/packets.h"
#include "core/rendezvous.h"
#include "gasnet/message.h"
#include "transport/ofi/endpoint.h"

struct frame {
    uint8_t kind, is_for_service;
    uint16_t size;
    uint32_t unused;
};

enum { KEY = 0x7e570000, SEGMENT, SEND_COOKIE, RECEIVE_COOKIE, NUMBER };
enum {
    RECEIVES = 3,
    BUFFER_SIZE = 200,
    SEGMENT_SIZE = GASNET_PAGESIZE,
    HANDLER = GEX_AM_INDEX_BASE
};

static struct hw_team *team;
static struct hw_route *route, *service_route;
static struct hw_region region;
static struct hw_target far_target;
static char *segment, *buffers[RECEIVES + 1];
static struct hw_receive receives[RECEIVES];
static struct hw_send offer;
static struct hw_completion get;
static uint64_t request_number;

static void *reserve(struct hw_link *link, size_t size) {
    (void)link;
    static _Alignas(HW_CACHE_LINE) char packet[HW_PACKET_MAX];
    CHECK(size <= sizeof packet);
    return packet;
}

static void commit(struct hw_link *link, unsigned kind, size_t size) {
    (void)link, (void)size;
    request_number += kind == HW_PACKET_GET;
}

static bool has_room(struct hw_link *link, size_t size) {
    (void)link, (void)size;
    return true;
}

void __wrap_hw_ofi_open_link(struct hw_link *link) {
    static const struct hw_transport sink = {reserve, commit, has_room};
    static struct hw_stream stream;
    link->transport = &sink;
    link->stream = &stream;
}

struct hw_exposure *__wrap_hw_rdma_expose(void) {
    return NULL;
}

bool __wrap_hw_rdma_pins(void) {
    return false;
}

bool __wrap_hw_rdma_start(struct hw_link *link, const struct hw_rdma_transfer *transfer) {
    (void)link;
    memset(transfer->here, 0, transfer->size);
    return false;
}

void __wrap_hw_helper_start(void) {
}

/* With no flags it takes any message, and so can read only what every handler gets. */
static void on_message(gex_Token_t token, char *payload) {
    gex_Token_Info_t info;
    gex_Token_Info(token, &info, GEX_TI_ALL);
    if (info.gex_is_long)
        CHECK(!token->header.size ||
              (payload >= segment && token->header.size <= segment + SEGMENT_SIZE - payload));
}

static void seed_packet(unsigned kind, const void *head, size_t head_size, size_t size) {
    static const char zeros[MAX_INPUT];
    bool is_request = kind >= HW_PACKET_PUT && kind <= HW_PACKET_FIND && kind != HW_PACKET_REPLY;
    seed_append(&(struct frame){(uint8_t)kind, is_request, (uint16_t)size, 0},
                sizeof(struct frame));
    seed_append(head, head_size);
    seed_append(zeros, hw_round_up(size, sizeof(uint64_t)) - head_size);
}

#define SEED(kind, size, type, ...) seed_packet(kind, &(type){__VA_ARGS__}, sizeof(type), size)
#define SEED_EXACT(kind, type, ...) SEED(kind, sizeof(type), type, __VA_ARGS__)

static void seed_messages(void) {
    for (int tag = 0; tag <= RECEIVES; tag += RECEIVES) {
        seed_begin();
        SEED(HW_PACKET_MESSAGE, 40, struct hw_envelope, .tag = tag);
        SEED(HW_PACKET_OPENING, HW_PACKET_LINE + 8, struct hw_opening_packet, {.tag = tag},
             {.size = 24, .cookie = 1});
        SEED(HW_PACKET_CONTINUATION, HW_PACKET_LINE + 16, int, 0);
        SEED_EXACT(HW_PACKET_RETRACT, struct hw_retract_packet, .cookie = 1);
        seed_begin();
        SEED(HW_PACKET_OPENING, HW_PACKET_LINE, struct hw_opening_packet, {.tag = tag},
             {.size = 32, .cookie = 1, .is_rendezvous = true, .is_exposed = true});
        SEED(HW_PACKET_PIECE, HW_PACKET_LINE + 32, struct hw_piece_header, 1, RECEIVE_COOKIE, 0);
    }
    seed_begin();
    SEED_EXACT(HW_PACKET_PAUSE, uint8_t, false);
    SEED_EXACT(HW_PACKET_ACCEPT, struct hw_accept_packet, .end = 99, .send_cookie = SEND_COOKIE,
               .may_fetch = true);
    SEED_EXACT(HW_PACKET_RECEIPT, struct hw_receipt_packet, .cookie = SEND_COOKIE);
}

static void seed_transfer(unsigned kind, struct hw_transfer_request request, struct hw_run run,
                          size_t data_size) {
    char head[sizeof request + sizeof run];
    request.header.key = KEY;
    request.run_count = 1;
    memcpy(head, &request, sizeof request);
    memcpy(head + sizeof request, &run, sizeof run);
    seed_begin();
    seed_packet(kind, head, sizeof head, sizeof head + data_size);
}

static void seed_accesses(void) {
    struct hw_transfer_request plain = {0}, sum = {.op = HW_OP_SUM, .type = HW_INT32};
    struct hw_run block = {.offset = 8, .size = 8, .count = 1}, blocks = {64, -16, 8, 3};
    seed_transfer(HW_PACKET_PUT, plain, blocks, 24);
    seed_transfer(HW_PACKET_GET, plain, blocks, 0);
    seed_transfer(HW_PACKET_ACCUMULATE, sum, blocks, 24);
    sum.fetches = sum.compares = true;
    seed_transfer(HW_PACKET_ACCUMULATE, sum, block, 16);
    seed_begin();
    SEED_EXACT(HW_PACKET_ADD, struct hw_atomic_request, {KEY, 1}, .fetches = true);
    SEED_EXACT(HW_PACKET_ATOMIC, struct hw_atomic_request, {KEY, 1}, .type = HW_INT64);
    SEED_EXACT(HW_PACKET_RDMA, struct hw_rdma_request, {KEY, 2}, .size = 8);
    SEED(HW_PACKET_REPLY, sizeof(struct hw_reply) + 8, uint64_t, NUMBER);
}

static void seed_active_messages(void) {
    struct long_message {
        struct header header;
        uint64_t destination;
    };
    seed_begin();
    SEED(PACKET_REQUEST + SHORT, 16, struct header, HANDLER, .count = 2);
    SEED(PACKET_REPLY + MEDIUM, 40, struct header, HANDLER, .count = 1, .size = 24);
    SEED(PACKET_REQUEST + LONG, 32, struct long_message, {HANDLER, .size = 24}, SEGMENT);
    SEED_EXACT(PACKET_FLUSH, uint64_t, 0);
}

static void start(void) {
    gex_Client_t client;
    gex_EP_t endpoint;
    gex_TM_t world;
    gex_Segment_t attached;
    CHECK(!gex_Client_Init(&client, &endpoint, &world, "FUZZ", NULL, NULL, 0));
    CHECK(!gex_EP_RegisterHandlers(
        endpoint, &(gex_AM_Entry_t){.gex_index = HANDLER, .gex_fnptr = (gex_AM_Fn_t)on_message},
        1));
    CHECK(!gex_Segment_Attach(&attached, world, SEGMENT_SIZE));
    segment = gex_Segment_QueryAddr(attached);
    hw_packet_handlers[PACKET_QUIT] = NULL; /* it would be obeyed */

    static struct hw_lock lock;
    hw_region_open(&region, calloc(BUFFER_SIZE, 1), BUFFER_SIZE, 0);
    region.lock = &lock;
    for (int i = 0; i <= RECEIVES; i++)
        buffers[i] = malloc(BUFFER_SIZE);

    int peer = hw_peer_named((struct hw_peer_name){hw_job_id + 1, 0});
    team = hw_team_create(hw_team_id_named("fuzz", 0, false),
                          hw_group_listed((int[]){hw_job.rank, peer}, 2), 0);
    route = hw_route_to(team->lane, peer);
    service_route = hw_route_between(hw_lane(HW_SERVICE_LANE), peer, 0);
    hw_target_connect(&far_target, peer, &(struct hw_card){.size = BUFFER_SIZE});
    seed_messages();
    seed_accesses();
    seed_active_messages();
}

static void replace_stand_ins(char *packet, size_t size) {
    for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, packet + at, sizeof word);
        uint64_t values[] = {region.card.key, (uintptr_t)segment + SEGMENT_SIZE - 32, offer.cookie,
                             receives[0].transfer.cookie, request_number};
        size_t width = word == KEY || word == SEGMENT ? sizeof(uint64_t) : sizeof word;
        if (word - KEY < HW_COUNT_OF(values) && at + width <= size)
            memcpy(packet + at, &values[word - KEY], width);
    }
}

static void deliver(struct frame frame, const void *bytes) {
    /* Of the exact size, so that ASan sees a read past its end. */
    static char *packet;
    free(packet);
    packet = memcpy(malloc(frame.size), bytes, frame.size);
    replace_stand_ins(packet, frame.size);
    /* Messages for other teams would pile up. */
    bool has_context = frame.kind == HW_PACKET_MESSAGE || frame.kind == HW_PACKET_OPENING ||
                       frame.kind == HW_PACKET_RETRACT;
    if (has_context && frame.size >= sizeof(uint64_t))
        memcpy(packet, &team->contexts[HW_CHANNEL_PROGRAM]->id, sizeof(uint64_t));
    struct hw_route *from = frame.is_for_service && !has_context ? service_route : route;
    if (frame.kind == HW_PACKET_REPLY && !frame.is_for_service)
        from = hw_route_between(team->lane, route->link.peer, HW_SERVICE_LANE);
    if (frame.kind < HW_PACKET_KINDS && hw_packet_handlers[frame.kind])
        hw_packet_handlers[frame.kind](&from->link, packet, frame.size);
}

static void run(char *input, size_t left) {
    for (int i = 0; i < RECEIVES; i++)
        hw_receive_start(&receives[i], team, HW_CHANNEL_PROGRAM, HW_ANY, i,
                         &(struct hw_buffer){buffers[i], BUFFER_SIZE, NULL});
    static char large[HW_MIB];
    hw_send_start(&offer, team, HW_CHANNEL_PROGRAM, 1, 0,
                  &(struct hw_buffer){large, sizeof large, NULL}, HW_SEND_STANDARD);
    if (hw_completion_is_done(&get))
        hw_get(&far_target, 0, buffers[RECEIVES], BUFFER_SIZE,
               (struct hw_access){team->lane, &get, NULL});
    thread.polls = 1;
    for (struct frame frame; left >= sizeof frame;) {
        memcpy(&frame, input, sizeof frame);
        frame.size = (uint16_t)hw_min(frame.size, left - sizeof frame);
        deliver(frame, input + sizeof frame);
        hw_lane_poll(team->lane, NULL);
        size_t taken = hw_min(sizeof frame + hw_round_up(frame.size, sizeof(uint64_t)), left);
        input += taken, left -= taken;
    }
}

/* Ends what is under way, as the peer could. */
static void tidy(void) {
    struct hw_route *routes[] = {route, service_route};
    route->inflow = (struct hw_inflow){0};
    for (int i = 0; i < RECEIVES; i++) {
        hw_receive_cancel(&receives[i], team);
        if (hw_table_find(&team->lane->receives, receives[i].transfer.cookie) == &receives[i])
            hw_table_remove(&team->lane->receives, receives[i].transfer.cookie);
    }
    route->incoming = 0;
    struct hw_status status;
    for (struct hw_arrival *arrival;
         hw_probe(team, HW_CHANNEL_PROGRAM, HW_ANY, HW_ANY, &status, &arrival);)
        hw_receive_claimed(&receives[0], arrival, &(struct hw_buffer){buffers[0], 0, NULL});
    for (size_t i = 0; i < HW_COUNT_OF(routes); i++)
        hw_route_pause(routes[i], false);
    if (!hw_completion_is_done(&offer.done))
        hw_on_receipt(&route->link, &(struct hw_receipt_packet){offer.cookie, false},
                      sizeof(struct hw_receipt_packet));
    hw_lane_poll(team->lane, NULL);
    CHECK(hw_completion_is_done(&offer.done));
}

const struct target packets_target = {"packets", start, run, tidy};
