/* Streams and addresses, made on first use. Only a rank that speaks first asks the launcher. */
#include "base/fatal.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "transport/ofi/endpoint.h"
#include "transport/ofi/provider.h"

struct hw_stream *hw_stream_find(int lane, int peer, int remote_lane) {
    struct hw_endpoint *endpoint = hw_endpoint_of(lane);
    uint64_t key = ((uint64_t)peer * HW_LANES + (uint64_t)remote_lane) * HW_LANES + (uint64_t)lane;
    struct hw_stream *stream = hw_map_find(&endpoint->streams, key);
    if (HW_LIKELY(stream))
        return stream;
    stream = hw_allocate(sizeof *stream);
    *stream = (struct hw_stream){.endpoint = endpoint,
                                 .name = hw_peer_name(peer),
                                 .peer = peer,
                                 .lane = lane,
                                 .remote_lane = remote_lane,
                                 .limit = HW_NARROW_WINDOW,
                                 .burst_before_holding = 1,
                                 .granted = HW_NARROW_WINDOW,
                                 .window = HW_NARROW_WINDOW,
                                 .health.lifeline = -1};
    hw_list_init(&stream->unsent);
    hw_list_init(&stream->unsent_rdmas);
    hw_list_init(&stream->early);
    hw_list_append(&endpoint->stream_list, &stream->node);
    hw_map_set(&endpoint->streams, key, stream);
    return stream;
}

static uint64_t remote_key(int peer, int index) {
    return (uint64_t)peer * HW_ENDPOINTS + (uint64_t)index;
}

void hw_stream_address(struct hw_stream *stream, const struct hw_contact *contact) {
    struct hw_endpoint *endpoint = stream->endpoint;
    int index = hw_endpoint_index(stream->remote_lane);
    stream->remote = hw_map_find(&endpoint->remotes, remote_key(stream->peer, index));
    if (stream->remote)
        return;
    struct hw_remote *remote = hw_allocate(sizeof *remote);
    remote->ep = endpoint->ep;
    remote->contact = *contact;
    remote->contact.host[sizeof contact->host - 1] = '\0';
    if (fi_av_insert(endpoint->addresses, contact->addresses[index], 1, &remote->address, 0,
                     NULL) != 1)
        hw_fatal("the network does not take the address of rank %d on %s", (int)stream->name.rank,
                 remote->contact.host);
    hw_map_set(&endpoint->remotes, remote_key(stream->peer, index), remote);
    stream->remote = remote;
}

static bool recall_contact(int peer, struct hw_contact *contact) {
    const struct hw_remote *remote = NULL;
    for (int own = 0; own < HW_ENDPOINTS && !remote; own++) {
        struct hw_endpoint *endpoint = &hw_network.endpoints[own];
        hw_endpoint_lock(endpoint);
        for (int index = 0; index < HW_ENDPOINTS && !remote; index++)
            remote = hw_map_find(&endpoint->remotes, remote_key(peer, index));
        hw_endpoint_unlock(endpoint);
    }
    if (remote)
        *contact = remote->contact;
    return remote;
}

static struct hw_stream *open_with(int lane, int peer, int remote_lane,
                                   const struct hw_contact *contact) {
    struct hw_endpoint *endpoint = hw_endpoint_of(lane);
    hw_endpoint_lock(endpoint);
    struct hw_stream *stream = hw_stream_find(lane, peer, remote_lane);
    hw_stream_address(stream, contact);
    hw_endpoint_unlock(endpoint);
    return stream;
}

struct hw_stream *hw_stream_open(int lane, int peer, int remote_lane) {
    struct hw_contact contact;
    if (!recall_contact(peer, &contact)) {
        if (peer >= hw_job.size || hw_job.node_count == 1)
            hw_fatal("cannot reach a process of another job that has not introduced itself");
        hw_boot_get_first(peer, HW_CONTACT_KEY, &contact, sizeof contact);
    }
    return open_with(lane, peer, remote_lane, &contact);
}

int hw_ofi_meet(const struct hw_contact *contact) {
    hw_ofi_introduce(&(struct hw_contact){0});
    int peer = hw_peer_named(contact->name);
    if (peer >= hw_job.size)
        open_with(0, peer, 0, contact);
    return peer;
}

void hw_ofi_watch(int peer) {
    struct hw_stream *stream = hw_stream_open(0, peer, 0);
    hw_endpoint_lock(stream->endpoint);
    stream->health.is_watched = true;
    hw_endpoint_unlock(stream->endpoint);
}

void hw_ofi_set_parted(uint64_t job, bool is_parted) {
    for (int index = 0; index < HW_ENDPOINTS; index++) {
        struct hw_endpoint *endpoint = &hw_network.endpoints[index];
        hw_endpoint_lock(endpoint);
        HW_LIST_EACH (node, &endpoint->stream_list) {
            struct hw_stream *stream = HW_CONTAINER_OF(node, struct hw_stream, node);
            if (stream->name.job == job)
                stream->health.may_have_left = is_parted || stream->health.has_stopped;
        }
        hw_endpoint_unlock(endpoint);
    }
}

void hw_ofi_open_link(struct hw_link *link) {
    link->transport = &hw_ofi_transport;
    link->stream = hw_stream_open(link->port->lane, link->peer, link->remote_lane);
    link->stream->link = link;
}
