#include "transport/shm/shm.h"

#include "base/checker.h"
#include "base/fatal.h"
#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "transport/shm/arena.h"
#include "transport/shm/kernel_copy.h"

#include <string.h>
#include <sys/mman.h>

enum {
    /* A ring takes as long to set up as some hundreds of packets, which start-up must not pay. */
    PACKETS_BEFORE_RING = 32,
    /* The link's last packet through the inbox. It holds the offset of the ring. */
    PACKET_NEW_RING = HW_PACKET_KINDS,
};

static size_t inbox_stride(void) {
    return hw_round_up(sizeof(struct hw_inbox), hw_page_size());
}

void hw_shm_offer(void) {
    hw_arena_offer(HW_LANES * inbox_stride());
}

void hw_shm_join(void) {
    hw_arena_join();
    hw_kernel_copy_start();
}

static void *map_or_stop(uint64_t offset, size_t size) {
    struct hw_block block;
    if (!hw_block_open(&block, offset, size))
        hw_fatal("cannot map %zu KiB of shared memory: %m (see ulimit -v)", size / HW_KIB);
    return block.base;
}

static struct hw_inbox *map_inbox(int local_rank, int lane) {
    return map_or_stop(hw_arena_inboxes(local_rank) + (size_t)lane * inbox_stride(),
                       sizeof(struct hw_inbox));
}

struct hw_bell *hw_shm_bell(int local_rank, int lane) {
    struct hw_arena_member *member = &hw_arena_members[local_rank];
    return lane == HW_SERVICE_LANE ? &member->service_bell : &member->bell;
}

/* One call costs far less than a fault on each page. Pages that exist are mapped fastest for
 * reading, many at a time. */
static void prefault(struct hw_ring *ring, int advice) {
    madvise(ring, offsetof(struct hw_ring, trays), advice);
}

/* The shuttle and the trays need a ring each way. An end that has both may use them at once: its
 * peer learns of the second ring, and so gets here, before it reads a frame from that ring. */
static void pair_rings(struct hw_link *link) {
    int own = hw_job.local_rank * HW_LANES + link->port->lane;
    if (!link->writer.ring || !link->reader.ring)
        return;
    hw_shuttle_open(&link->shuttle, link->writer.ring, link->reader.ring,
                    own < link->local_rank * HW_LANES + link->remote_lane);
    hw_trays_open(&link->trays, link->writer.ring, link->reader.ring);
}

static void move_to_ring(struct hw_link *link) {
    /* A rank's packets to itself cross no cores, and polling a ring for them would gain nothing. */
    if (link->peer == hw_job.rank && link->remote_lane == link->port->lane)
        return;
    /* A ring's writer looks at what it wrote a lap ago, which may have been a structure's padding.
     */
    if (hw_under_memcheck)
        return;
    struct hw_block block;
    if (atomic_fetch_add(&link->inbox.inbox->rings, 1) >= hw_settings.rings ||
        !hw_block_create(&block, sizeof(struct hw_ring)))
        return;
    void *packet = hw_inbox_reserve(&link->inbox, sizeof block.offset);
    if (!packet) {
        hw_block_destroy(&block);
        atomic_fetch_sub(&link->inbox.inbox->rings, 1);
        link->inbox_packets = 0;
        return;
    }
    link->writer.ring = (struct hw_ring *)block.base;
    hw_ring_find_room(&link->writer);
    prefault(link->writer.ring, MADV_POPULATE_WRITE);
    memcpy(packet, &block.offset, sizeof block.offset);
    hw_inbox_commit(&link->inbox, PACKET_NEW_RING, sizeof block.offset);
    pair_rings(link);
}

static void *reserve(struct hw_link *link, size_t size) {
    if (link->writer.ring) {
        hw_ring_find_room(&link->writer);
        return hw_ring_reserve(&link->writer, size);
    }
    if (!link->inbox.inbox)
        link->inbox.inbox = map_inbox(link->local_rank, link->remote_lane);
    void *packet = hw_inbox_reserve(&link->inbox, size);
    link->outgrows_inbox |= !packet;
    return packet;
}

/* Ranks that take turns on a core share its cache too. An inbox stays there, where laps of many
 * rings would not, so for them a ring pays only by its size. */
static bool would_gain_by_ring(const struct hw_link *link) {
    return link->outgrows_inbox || hw_job.host_ranks <= hw_job.host_cores;
}

static void commit(struct hw_link *link, unsigned kind, size_t size) {
    /* Or what peers later write to the same place of this rank's inbox would seem unset too. */
    if (HW_UNLIKELY(hw_under_memcheck))
        hw_checker_define(link->inbox.frame->packet, size);
    hw_inbox_commit(&link->inbox, kind, size);
    if (would_gain_by_ring(link) && ++link->inbox_packets == PACKETS_BEFORE_RING)
        move_to_ring(link);
    hw_bell_ring(link->bell);
}

static bool has_room(struct hw_link *link, size_t size) {
    struct hw_ring_writer *writer = &link->writer;
    if (!writer->ring) {
        link->outgrows_inbox = true;
        return false;
    }
    if (writer->position + size >= writer->limit)
        hw_ring_find_room(writer);
    return writer->position + size < writer->limit;
}

void hw_shm_open_port(struct hw_port *port) {
    port->inbox = map_inbox(hw_job.local_rank, port->lane);
    port->bell = hw_shm_bell(hw_job.local_rank, port->lane);
}

void hw_shm_open_link(struct hw_link *link) {
    static const struct hw_transport shm = {reserve, commit, has_room};
    link->transport = &shm;
    link->bell = hw_shm_bell(link->local_rank, link->remote_lane);
    link->inbox.stamp = 1 + (unsigned)(hw_job.local_rank * HW_LANES + link->port->lane);
}

static void add_ring(struct hw_link *from, const void *packet) {
    struct hw_ring *ring = map_or_stop(*(const uint64_t *)packet, sizeof *ring);
    prefault(ring, MADV_POPULATE_READ);
    struct hw_port *port = from->port;
    port->rings = hw_reallocate(port->rings, port->ring_count + 1, sizeof *port->rings);
    port->rings[port->ring_count++] = from;
    from->reader.ring = ring;
    pair_rings(from);
}

void hw_shm_deliver_tray(struct hw_link *from, const void *ticket) {
    if (from->shuttle.has_cargo)
        __builtin_prefetch(hw_ring_frame(from->reader.ring, from->reader.position));
    else
        hw_ring_prefetch_next(&from->reader, sizeof(struct hw_tray_ticket));
    struct hw_frame *tray = hw_trays_redeem(&from->trays, ticket);
    from->trays.in_hand = tray;
    hw_packet_handlers[tray->kind](from, tray->packet, tray->size);
    bool was_borrowed = !from->trays.in_hand;
    from->trays.in_hand = NULL;
    if (!was_borrowed)
        hw_trays_put_back(&from->trays, tray);
}

/* An inbox does not know which writers found it full. */
static void wake_every_rank(void) {
    for (int rank = 0; rank < hw_job.local_size; rank++) {
        hw_bell_ring(&hw_arena_members[rank].bell);
        hw_bell_ring(&hw_arena_members[rank].service_bell);
    }
}

void hw_shm_drain_inbox(struct hw_port *port, const atomic_long *pending) {
    const struct hw_frame *frame = hw_inbox_peek(port->inbox);
    int batch = HW_POLL_BATCH;
    bool room_wanted = false;
    do {
        int writer = (int)atomic_load_explicit(&frame->stamp, memory_order_relaxed) - 1;
        struct hw_link *from =
            port->link_to(port, hw_job.local_ranks[writer / HW_LANES], writer % HW_LANES);
        size_t size = frame->size;
        if (frame->kind == PACKET_NEW_RING)
            add_ring(from, frame->packet);
        else
            hw_packet_handlers[frame->kind](from, frame->packet, size);
        room_wanted |= hw_inbox_consume(port->inbox, size);
    } while (--batch && hw_is_still_wanted(pending) && (frame = hw_inbox_peek(port->inbox)));
    if (room_wanted)
        wake_every_rank();
}
