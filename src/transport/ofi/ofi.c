/* The network's life. It opens once and stays open, since the core may start again. */
#include "transport/ofi/ofi.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "transport/ofi/endpoint.h"
#include "transport/ofi/provider.h"

#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

atomic_bool hw_ofi_is_open;

static atomic_bool is_introduced;

static void name_this_process(void) {
    hw_network.contact.name = hw_peer_name(hw_job.rank);
    hw_network.contact.secret = hw_random();
    gethostname(hw_network.contact.host, sizeof hw_network.contact.host - 1);
}

/* A peer can take three sockets, and the usual soft limit is 1,024. */
static void make_room_for_sockets(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = hw_min(limit.rlim_cur + 3 * (size_t)hw_job.size, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void begin(void) {
    if (hw_network.is_tcp && hw_job.size > 64)
        make_room_for_sockets();
    for (int index = 0; index < HW_ENDPOINTS; index++)
        hw_endpoint_post_receives(&hw_network.endpoints[index]);
}

static int first_rank_of(int node) {
    int rank = 0;
    while (hw_boot_node_of(rank) != node)
        rank++;
    return rank;
}

void hw_ofi_start(void) {
    name_this_process();
    hw_provider_agree();
    begin();
    hw_boot_put(HW_CONTACT_KEY, &hw_network.contact, sizeof hw_network.contact);
    hw_boot_fence();
    /* Each node watches the next, so that one is missed even if nobody sends to it. */
    if (hw_job.local_rank == 0) {
        int watched = first_rank_of((hw_job.node + 1) % hw_job.node_count);
        int watcher = first_rank_of((hw_job.node + hw_job.node_count - 1) % hw_job.node_count);
        hw_stream_open(0, watched, 0)->health.is_watched = true;
        /* So that a stop tells it. */
        hw_stream_open(0, watcher, 0);
    }
    hw_courier_start();
    hw_ofi_is_open = true;
}

static void open_alone(bool wants_public) {
    name_this_process();
    hw_provider_open_alone(wants_public);
    begin();
    hw_courier_start();
    hw_ofi_is_open = true;
}

static void leave_loopback(void) {
    struct fi_info *twin = hw_provider_public_twin();
    if (!twin)
        return;
    /* Either endpoint sends the whole contact to a new peer. */
    for (int index = 0; index < HW_ENDPOINTS; index++)
        hw_lock_take(&hw_network.endpoints[index].lock);
    struct hw_thread_traits own = hw_thread_begin_library_start();
    hw_libfabric_enter();
    for (int index = 0; index < HW_ENDPOINTS; index++)
        hw_endpoint_move(&hw_network.endpoints[index], twin);
    hw_libfabric_leave();
    hw_thread_end_library_start(&own);
    for (int index = 0; index < HW_ENDPOINTS; index++)
        hw_lock_release(&hw_network.endpoints[index].lock);
    for (int index = 0; index < HW_ENDPOINTS; index++)
        hw_endpoint_post_receives(&hw_network.endpoints[index]);
    hw_network.is_public = true;
}

/* Over opening the network late, and changing its addresses. */
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

void hw_ofi_go_public(void) {
    pthread_mutex_lock(&opening);
    if (!hw_ofi_is_open)
        open_alone(true);
    else if (!hw_network.is_public)
        leave_loopback();
    pthread_mutex_unlock(&opening);
}

bool hw_ofi_is_public(void) {
    return hw_ofi_is_open && hw_network.is_public;
}

void hw_ofi_introduce(struct hw_contact *own) {
    is_introduced = true;
    pthread_mutex_lock(&opening);
    if (!hw_ofi_is_open)
        open_alone(false);
    *own = hw_network.contact;
    pthread_mutex_unlock(&opening);
}

bool hw_ofi_traffic(uint32_t *sent, uint32_t *taken) {
    bool tells_all = !is_introduced;
    *sent = *taken = 0;
    for (int index = 0; index < HW_ENDPOINTS; index++) {
        struct hw_endpoint *endpoint = &hw_network.endpoints[index];
        hw_endpoint_lock(endpoint);
        HW_LIST_EACH (node, &endpoint->stream_list) {
            const struct hw_stream *stream = HW_CONTAINER_OF(node, struct hw_stream, node);
            *sent += stream->spent;
            *taken += stream->consumed;
            tells_all &=
                !stream->rdmas && hw_list_is_empty(&endpoint->mailboxes[stream->lane].rdmas);
        }
        hw_endpoint_unlock(endpoint);
    }
    return tells_all;
}

static void announce_stop(struct hw_endpoint *endpoint) {
    hw_endpoint_lock(endpoint);
    hw_endpoint_drain(endpoint, -1);
    HW_LIST_EACH (node, &endpoint->stream_list) {
        struct hw_stream *stream = HW_CONTAINER_OF(node, struct hw_stream, node);
        if (!stream->remote)
            continue;
        /* A peer that has stopped expects nothing, and may be gone. */
        if (!stream->health.may_have_left)
            hw_stream_signal(stream, HW_BATCH_NUMBERED | HW_BATCH_STOPPED | HW_BATCH_WANTS_ANSWER);
        else if (stream->acknowledged != stream->sent || stream->is_waiting)
            hw_stream_signal(stream, HW_BATCH_WANTS_ANSWER);
        stream->health.may_have_left = stream->health.has_stopped = true;
    }
    hw_endpoint_unlock(endpoint);
}

/* Returns whether the endpoint has nothing more to do. */
static bool settle(struct hw_endpoint *endpoint, struct pollfd *watch) {
    hw_endpoint_lock(endpoint);
    hw_endpoint_push(endpoint);
    while (hw_endpoint_drain(endpoint, -1))
        hw_endpoint_push(endpoint);
    bool is_settled = hw_health_check(endpoint, true);
    *watch = (struct pollfd){endpoint->descriptor, POLLIN, 0};
    hw_endpoint_may_sleep(endpoint);
    hw_endpoint_unlock(endpoint);
    return is_settled;
}

void hw_ofi_stop(void) {
    for (int index = 0; index < HW_ENDPOINTS; index++)
        announce_stop(&hw_network.endpoints[index]);
    for (;;) {
        struct pollfd watches[HW_ENDPOINTS];
        bool is_settled = true;
        for (int index = 0; index < HW_ENDPOINTS; index++)
            is_settled &= settle(&hw_network.endpoints[index], &watches[index]);
        if (is_settled)
            return;
        /* Briefly, since the courier may take what this waits for. */
        poll(watches, HW_ENDPOINTS, 1);
    }
}
