/* Rank 1 sends rank 0 what no rank would, and a second job calls on the first. */
#include "core/protocol.h"
#include "core/region/packets.h"
#include "scenario.h"
#include "transport/ofi/endpoint.h"

#include <netinet/in.h>
#include <sys/mman.h>

enum { PACKET_KNOCK = HW_PACKET_GASNET, LONGEST_NOISE = 200 };

/* One page between two that fault. */
static char *fenced_page(void) {
    size_t page = hw_page_size();
    char *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + page, page, PROT_READ | PROT_WRITE) == 0);
    return pages + page;
}

static void post(struct hw_team *world, int lane, unsigned kind, const void *packet, size_t size) {
    hw_route_post(hw_route_between(world->lane, 0, lane), kind, packet, size, NULL, 0);
}

/* Packets of the message protocol made of a few telling values, while receives and sends are open
 * for them to hit. Rank 0 may do anything but leave its buffers. */
static void noise(struct hw_team *world, char **arguments) {
    (void)arguments;
    static struct hw_receive receives[2000];
    static struct hw_send send;
    static char large[HW_MIB];
    struct hw_buffer page = hw_bytes(fenced_page(), hw_page_size());
    struct hw_buffer offered = hw_bytes(large, sizeof large);
    for (size_t i = 0; world->rank == 0 && i < HW_COUNT_OF(receives); i++)
        hw_receive_start(&receives[i], world, HW_CHANNEL_PROGRAM, HW_ANY, HW_ANY, &page);
    if (world->rank == 0)
        hw_send_start(&send, world, HW_CHANNEL_PROGRAM, 1, 0, &offered, HW_SEND_STANDARD);
    job_meet(world);

    const uint32_t first_cookie = 3U << 30;
    const uint32_t words[] = {0, 0, 0, 0, 1, 8, 4097, 70000, INT32_MAX, first_cookie};
    uint64_t seed = 1;
    for (int i = 0; world->rank == 1 && i < 20000; i++) {
        static uint32_t packet[HW_PAYLOAD_MAX / sizeof(uint32_t)];
        unsigned kind = (unsigned)random_below(&seed, HW_PACKET_PAUSE);
        for (size_t at = 0; at < HW_PACKET_LINE / sizeof *packet; at++)
            packet[at] = words[random_below(&seed, HW_COUNT_OF(words))];
        if (kind == HW_PACKET_MESSAGE || kind == HW_PACKET_OPENING) {
            struct hw_opening_packet *opening = (void *)packet;
            opening->envelope = (struct hw_envelope){world->id, 1, (int)(packet[3] & 0xffff)};
            /* A read that fails would rightly end the job. */
            opening->offer.is_exposed = false;
        }
        size_t size = i % 16 ? 4 * random_below(&seed, LONGEST_NOISE / 4) : sizeof packet;
        post(world, 0, kind, packet, size);
        hw_poll(world->lane);
    }
    /* The meeting's message would overtake noise that still waits for room. */
    while (world->rank == 1 && hw_routes_are_busy(world->lane))
        hw_poll(world->lane);
    job_meet(world);
    CHECK(world->rank == 1 || hw_counter_read(HW_COUNTER_POSTED_LENGTH) == 0);
    hw_core_stop();
    _exit(0);
}

static void post_bad_access(struct hw_team *world, const char *fault, uint64_t key) {
    struct hw_request_header header = {key + (strcmp(fault, "key") == 0), 1};
    uint64_t end = hw_page_size();
    struct {
        struct hw_request_header header;
        uint64_t run_count;
        struct hw_run run;
        char data[16];
    } request = {header, 1, {.offset = end - 8, .size = 16, .count = 1}, ""};
    if (strcmp(fault, "stride") == 0)
        request.run = (struct hw_run){.stride = -8, .size = 8, .count = 2};
    if (strcmp(fault, "runs") == 0)
        request.run_count = UINT32_MAX / sizeof request.run + 2;

    struct hw_rdma_request rdma = {header, .offset = 8, .size = UINT64_MAX - 7};
    struct hw_atomic_request atomic = {header, .offset = end, .type = HW_INT64};
    if (strcmp(fault, "rdma") == 0)
        post(world, HW_SERVICE_LANE, HW_PACKET_RDMA, &rdma, sizeof rdma);
    else if (strcmp(fault, "atomic") == 0)
        post(world, HW_SERVICE_LANE, HW_PACKET_ATOMIC, &atomic, sizeof atomic);
    else if (strcmp(fault, "get") == 0)
        post(world, HW_SERVICE_LANE, HW_PACKET_GET, &request, sizeof request - sizeof request.data);
    else
        post(world, HW_SERVICE_LANE, HW_PACKET_PUT, &request, sizeof request);
}

static void post_bad_frame(struct hw_team *world) {
    struct hw_link *link = &hw_route_to(world->lane, 0)->link;
    char *packet = hw_link_reserve(link, 0);
    link->is_corked = true;
    hw_link_commit(link, HW_PACKET_MESSAGE, 0);
    HW_CONTAINER_OF(packet, struct hw_wire_frame, packet)->size = HW_PAYLOAD_MAX;
}

/* Rank 0 ends the job. */
static void malformed(struct hw_team *world, char **arguments) {
    const char *fault = arguments[0];
    static struct hw_region region;
    open_regions(world, &region, fenced_page(), hw_page_size());
    job_meet(world);
    struct hw_envelope wildcard = {world->id, HW_ANY, HW_ANY};
    uint64_t reply[2] = {1};
    if (world->rank == 0)
        receive_bytes(world, HW_CHANNEL_COLLECTIVE, 1, 1, NULL, 0);
    else if (strcmp(fault, "kind") == 0)
        post(world, 0, HW_PACKET_KINDS - 1, NULL, 0);
    else if (strcmp(fault, "frame") == 0)
        post_bad_frame(world);
    else if (strcmp(fault, "long") == 0)
        post(world, 0, HW_PACKET_MESSAGE, (char[HW_PACKET_MAX + 1]){0}, HW_PACKET_MAX + 1);
    else if (strcmp(fault, "wildcard") == 0)
        post(world, 0, HW_PACKET_MESSAGE, &wildcard, sizeof wildcard);
    else if (strcmp(fault, "reply") == 0)
        post(world, 0, HW_PACKET_REPLY, reply, sizeof reply);
    else
        post_bad_access(world, fault, region.targets->card.key);
}

static int knocks;

static void on_knock(struct hw_link *from, const void *packet, size_t size) {
    CHECK(size == 1 && *(const bool *)packet);
    if (!knocks++ && hw_job.size > 1)
        hw_route_post(hw_route_of(from), PACKET_KNOCK, packet, size, NULL, 0);
}

/* Leaves its contact in a file, and waits for a visitor who knows the secret. */
static void host(struct hw_team *world, char **arguments) {
    (void)arguments;
    if (world->rank != 0)
        return;
    hw_packet_handlers[PACKET_KNOCK] = on_knock;
    struct hw_contact contact;
    hw_ofi_introduce(&contact);
    const struct sockaddr_in *address = (void *)contact.addresses[0];
    CHECK_EQUAL(ntohl(address->sin_addr.s_addr), INADDR_LOOPBACK);
    FILE *file = fopen("contact", "w");
    CHECK(fwrite(&contact, sizeof contact, 1, file) == 1 && fclose(file) == 0);
    printf("%d\n", ntohs(address->sin_port));
    for (struct hw_waiter waiter = hw_waiter(world->lane); !knocks;)
        hw_wait_step(&waiter);
}

static void visitor(struct hw_team *world, char **arguments) {
    bool is_invited = strcmp(arguments[0], "invited") == 0;
    hw_packet_handlers[PACKET_KNOCK] = on_knock;
    struct hw_contact contact;
    FILE *file = fopen("contact", "r");
    CHECK(fread(&contact, sizeof contact, 1, file) == 1 && fclose(file) == 0);
    contact.secret += !is_invited;
    int peer = hw_ofi_meet(&contact);
    /* An intruder would not wait for the answer to a greeting. */
    if (!is_invited)
        hw_stream_open(0, peer, 0)->is_proven = true;
    hw_route_post(hw_route_to(world->lane, peer), PACKET_KNOCK, &is_invited, 1, NULL, 0);
    if (!is_invited) {
        await_flag("turned_away");
        _exit(0);
    }
    for (struct hw_waiter waiter = hw_waiter(world->lane); !knocks;)
        hw_wait_step(&waiter);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    static const struct scenario scenarios[] = {
        {"noise", noise}, {"malformed", malformed}, {"host", host}, {"visitor", visitor}};
    return run_scenario(scenarios, argv);
}
