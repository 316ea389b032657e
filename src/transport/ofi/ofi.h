/* The transport between nodes, on libfabric.
 *
 *   endpoint   two in a process: one for all program lanes, and one for the service lane
 *   stream     a link's state in its endpoint; packets travel down it in numbered batches
 *   courier    a thread that keeps endpoints moving while their lanes sleep or are away
 *
 * provider.c chooses the network, sending.c and receiving.c are the two ends of a stream, rdma.c
 * reaches into a peer's memory, and health.c tells a lost peer from a slow one. */
#pragma once

#include "transport/transport.h"

/* What another process needs to send to this one. Plain bytes, to be kept from outsiders. */
struct hw_contact {
    struct hw_peer_name name;
    uint64_t secret;
    char host[64];
    char addresses[2][64]; /* of the program's endpoint, and the service lane's */
};

/* Set once the network is open. */
extern atomic_bool hw_ofi_is_open;

/* Collective over a job that spans nodes. It makes boot fences of its own. */
void hw_ofi_start(void);

/* For processes of different jobs. One introduces itself by any means and the other meets it; the
 * second may then send, and the first answer. Either call opens the network if need be, which in a
 * job on one node reaches only that host. Meeting returns the peer. */
void hw_ofi_introduce(struct hw_contact *own);
int hw_ofi_meet(const struct hw_contact *contact);
/* Makes later introductions name an interface to other hosts, if there is one. */
void hw_ofi_go_public(void);
bool hw_ofi_is_public(void);
/* Equal in two processes whose open networks can talk to each other. */
uint32_t hw_ofi_dialect(void);

/* Ends this job if a peer that it has met is lost, even while nothing is sent to it. */
void hw_ofi_watch(int peer);
/* While this process is parted from another job, the end of that job's processes is no failure. */
void hw_ofi_set_parted(uint64_t job, bool is_parted);

void hw_ofi_open_link(struct hw_link *link);
bool hw_ofi_poll(struct hw_port *port, const atomic_long *pending);

/* Four packets with this much behind a line of header fill one segment of TCP; see wire.h. */
enum { HW_NETWORK_PIECE = 16 * HW_KIB - 3 * HW_CACHE_LINE };

/* Sends a line of header and the first of these bytes as one long packet, without copying them.
 * Returns how many, or 0 if they should be copied. They are on loan until the link has none left.
 */
size_t hw_ofi_lend(struct hw_link *link, unsigned kind, const void *header, size_t header_size,
                   void *data, size_t size);
bool hw_ofi_has_loans(struct hw_link *link);

/* A thread of this lane is about to sleep on its bell, or has woken. */
void hw_ofi_note_sleep(int lane, bool is_asleep);

/* The bytes of packets that this process has sent, and that its handlers have taken. False if they
 * do not tell all that is under way: during RDMA, or once it can be reached by another job. */
bool hw_ofi_traffic(uint32_t *sent, uint32_t *taken);

/* Tells the peers that this process may now exit, and returns once they hold all that it sent. */
void hw_ofi_stop(void);

/* The provider in use and why, as lines of text to free(). In a job on one node, the one that a job
 * across hosts would use from here. */
char *hw_ofi_describe(void);
