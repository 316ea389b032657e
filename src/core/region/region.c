#include "core/region/region.h"

#include "base/fatal.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "core/region/helper.h"
#include "core/region/packets.h"

#include <pthread.h>

static atomic_long private_regions;

static bool is_private(const struct hw_region *region) {
    return region->card.size && !region->card.place.block_offset;
}

static void set_handlers(void) {
    hw_packet_handlers[HW_PACKET_PUT] = hw_service_put;
    hw_packet_handlers[HW_PACKET_GET] = hw_service_get;
    hw_packet_handlers[HW_PACKET_ATOMIC] = hw_service_atomic;
    hw_packet_handlers[HW_PACKET_ACCUMULATE] = hw_service_accumulate;
    hw_packet_handlers[HW_PACKET_ADD] = hw_service_add;
    hw_packet_handlers[HW_PACKET_FIND] = hw_service_find;
    hw_packet_handlers[HW_PACKET_RDMA] = hw_service_rdma;
    hw_packet_handlers[HW_PACKET_DECLINE] = hw_origin_take_decline;
    hw_packet_handlers[HW_PACKET_LEASE] = hw_origin_take_lease;
    hw_packet_handlers[HW_PACKET_REPLY] = hw_origin_take_reply;
}

void hw_region_open(struct hw_region *region, void *base, size_t size, int members) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_handlers);

    *region = (struct hw_region){.base = base, .card = {.address = (uintptr_t)base, .size = size}};
    if (members)
        region->targets = hw_allocate_zeroed((size_t)members, sizeof *region->targets);
    hw_mappable_find(base, size, &region->card.place);
    private_regions += is_private(region);
    hw_service_open(region);
    if (size && hw_job.size > 1 && (is_private(region) || hw_job.node_count > 1))
        hw_helper_start();
}

void hw_region_close(struct hw_region *region) {
    hw_service_close(region);
    private_regions -= is_private(region);
    free(region->targets);
    *region = (struct hw_region){0};
}

bool hw_regions_expose_private_memory(void) {
    return private_regions > 0;
}

void hw_target_connect(struct hw_target *target, int peer, const struct hw_card *card) {
    bool is_self = peer == hw_job.rank;
    *target = (struct hw_target){.base = is_self ? (char *)card->address : NULL,
                                 .mapped_size = is_self ? card->size : 0,
                                 .card = *card,
                                 .peer = peer,
                                 .local_rank = hw_peer_local_rank(peer)};
    /* A process of another job will reach this one's regions by packets too. */
    if (peer >= hw_job.size)
        hw_helper_start();
}

void hw_target_connect_mapped(struct hw_target *target, int peer, void *base, size_t size) {
    *target = (struct hw_target){.base = base,
                                 .mapped_size = size,
                                 .card = {.size = size},
                                 .peer = peer,
                                 .local_rank = hw_peer_local_rank(peer)};
}

bool hw_target_map(struct hw_target *target) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (hw_target_is_direct(target, 0, 0))
        return true;
    if (target->local_rank < 0 || !target->card.place.block_offset)
        return false;
    char *base = hw_mappable_reach(&target->card.place);
    if (!base)
        hw_fatal("cannot map %zu bytes of rank %d's memory: %m; see ulimit -v",
                 (size_t)target->card.place.block_size, target->peer);
    pthread_mutex_lock(&mutex);
    if (!target->base)
        target->base = base;
    atomic_store_explicit(&target->mapped_size, target->card.size, memory_order_release);
    pthread_mutex_unlock(&mutex);
    return true;
}

void hw_region_bad_packet(const struct hw_link *from, const char *fault) {
    hw_fatal("refused a remote access packet from rank %d: %s", from->peer, fault);
}
