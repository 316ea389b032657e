#include "transport/transport.h"

#include "base/random.h"
#include "boot/boot.h"
#include "transport/ofi/ofi.h"
#include "transport/shm/shm.h"

#define JOB_KEY "job"

hw_packet_handler *hw_packet_handlers[HW_PACKET_KINDS];
bool hw_packet_may_be_long[HW_PACKET_KINDS];

void hw_transport_start(void) {
    if (hw_job.rank == 0) {
        hw_job_id = hw_random();
        if (hw_job.size > 1)
            hw_boot_put(JOB_KEY, &hw_job_id, sizeof hw_job_id);
    }
    hw_shm_offer();
    if (hw_job.size > 1)
        hw_boot_fence();
    if (hw_job.rank != 0)
        hw_boot_get(0, JOB_KEY, &hw_job_id, sizeof hw_job_id);
    hw_shm_join();
    if (hw_job.node_count > 1)
        hw_ofi_start();
}

void hw_transport_stop(void) {
    if (hw_ofi_is_open)
        hw_ofi_stop();
}

void hw_port_open(struct hw_port *port) {
    hw_shm_open_port(port);
}

void hw_link_open(struct hw_link *link, struct hw_port *port, int peer, int remote_lane) {
    *link = (struct hw_link){.port = port,
                             .peer = peer,
                             .remote_lane = remote_lane,
                             .local_rank = hw_peer_local_rank(peer)};
    if (link->local_rank < 0)
        hw_ofi_open_link(link);
    else
        hw_shm_open_link(link);
}

bool hw_port_poll(struct hw_port *port, const atomic_long *pending) {
    bool found = hw_shm_poll(port, pending);
    /* Acquire pairs with the store that ends the network's set-up. */
    if (HW_UNLIKELY(atomic_load_explicit(&hw_ofi_is_open, memory_order_acquire)))
        found |= hw_ofi_poll(port, pending);
    return found;
}

bool hw_port_sleep(struct hw_port *port, unsigned ticket, uint64_t nanoseconds) {
    bool has_network = hw_ofi_is_open;
    if (has_network)
        hw_ofi_note_sleep(port->lane, true);
    bool has_rung = hw_bell_sleep(port->bell, ticket, nanoseconds);
    if (has_network)
        hw_ofi_note_sleep(port->lane, false);
    return has_rung;
}
