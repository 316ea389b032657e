/* Batches as the network hands them over: their headers, their order and their frames. The input
 * is batches, each after two bytes of length. No libfabric is loaded. */
#include "fuzz.h"

#include "transport/ofi/receiving.c"

enum { SECRET = 0x5ec, OTHER_JOB = 1, PACKET_KNOWN = 1 };

static struct hw_batch *buffer;

void __wrap_hw_stream_signal(struct hw_stream *stream, unsigned flags) {
    stream->flags_owed |= flags;
}

static int insert_address(struct fid_av *table, const void *address, size_t count,
                          fi_addr_t *result, uint64_t flags, void *context) {
    (void)table, (void)address, (void)flags, (void)context;
    *result = 0;
    return (int)count;
}

static struct hw_link *link_to(struct hw_port *port, int peer, int remote_lane) {
    static struct hw_link link;
    CHECK(port->lane < HW_LANES && peer > 0 && remote_lane >= 0 && remote_lane < HW_LANES);
    return &link;
}

static void read_packet(struct hw_link *from, const void *packet, size_t size) {
    (void)from;
    static volatile char copy[HW_PACKET_MAX];
    CHECK((uintptr_t)packet % sizeof(uint64_t) == 0 && size <= sizeof copy);
    for (size_t at = 0; at < size; at++)
        copy[at] = ((const char *)packet)[at];
}

static void seed_batch(uint32_t number, unsigned kind, uint32_t packet_size) {
    static const char zeros[MAX_INPUT];
    struct hw_batch_header header = {SECRET, OTHER_JOB, .flags = HW_BATCH_NUMBERED,
                                     .number = number};
    uint16_t size = (uint16_t)(sizeof header + hw_wire_size(packet_size));
    seed_append(&size, sizeof size);
    seed_append(&header, sizeof header);
    seed_append(&(struct hw_wire_frame){packet_size, kind}, sizeof(struct hw_wire_frame));
    seed_append(zeros, hw_round_up(packet_size, sizeof(uint64_t)));
}

static void start(void) {
    static struct fi_ops_av calls = {.insert = insert_address};
    static struct fid_av addresses = {.ops = &calls};
    hw_settings_load();
    hw_boot_start();
    hw_network.contact.secret = SECRET;
    hw_packet_handlers[PACKET_KNOWN] = read_packet;
    for (int i = 0; i < HW_ENDPOINTS; i++) {
        struct hw_endpoint *endpoint = &hw_network.endpoints[i];
        endpoint->addresses = &addresses;
        hw_list_init(&endpoint->stream_list);
        hw_list_init(&endpoint->unposted);
        for (int lane = 0; lane < HW_LANES; lane++)
            hw_list_init(&endpoint->mailboxes[lane].batches);
    }
    seed_begin();
    seed_batch(0, HW_PACKET_CONTACT, sizeof(struct hw_contact));
    seed_batch(2, PACKET_KNOWN, 13);
    seed_batch(1, PACKET_KNOWN, 0);
}

static void take(const char *bytes, size_t size) {
    /* Of the exact size, so that ASan sees a read past its end. */
    free(buffer);
    buffer = malloc(offsetof(struct hw_batch, header) + size);
    memset(buffer, 0, offsetof(struct hw_batch, header));
    memcpy((char *)buffer + offsetof(struct hw_batch, header), bytes, size);
    int lane = 0;
    if (size >= sizeof buffer->header) {
        /* Or the table of peers would grow for ever. */
        buffer->header.job %= 2;
        buffer->header.rank %= 2;
        lane = (int)(buffer->header.unused % HW_LANES);
    }
    struct hw_endpoint *endpoint = hw_endpoint_of(lane);
    hw_list_init(&endpoint->unposted);
    buffer->posting.kind = HW_POSTED_RECEIVE;
    complete(endpoint, &buffer->posting, size, 0, lane);
    for (lane = 0; lane < HW_LANES; lane++) {
        while (!hw_list_is_empty(&endpoint->mailboxes[lane].batches)) {
            endpoint->lanes_to_wake = 0;
            hw_endpoint_lock(endpoint);
            deliver(endpoint, &(struct hw_port){.lane = lane, .link_to = link_to}, NULL);
            hw_endpoint_unlock(endpoint);
        }
    }
    CHECK(endpoint->lent == 0);
}

static void run(char *input, size_t left) {
    for (uint16_t size; left >= sizeof size; input += size, left -= size) {
        memcpy(&size, input, sizeof size);
        input += sizeof size, left -= sizeof size;
        size = (uint16_t)hw_min(size, left);
        take(input, size);
    }
}

static void drop_batches(struct hw_list *batches) {
    HW_LIST_EACH (node, batches) {
        if (hw_batch_of(node)->is_copy)
            free(hw_batch_of(node));
    }
    hw_list_init(batches);
}

static void tidy(void) {
    for (int i = 0; i < HW_ENDPOINTS; i++) {
        struct hw_endpoint *endpoint = &hw_network.endpoints[i];
        endpoint->lent = 0;
        for (int lane = 0; lane < HW_LANES; lane++)
            drop_batches(&endpoint->mailboxes[lane].batches);
        HW_LIST_EACH (node, &endpoint->stream_list) {
            struct hw_stream *stream = HW_CONTAINER_OF(node, struct hw_stream, node);
            drop_batches(&stream->early);
            free(stream);
        }
        hw_list_init(&endpoint->stream_list);
        hw_map_clear(&endpoint->streams);
    }
}

const struct target stream_target = {"stream", start, run, tidy};
