#include "transport/peer.h"

#include "base/lock.h"
#include "base/map.h"
#include "base/memory.h"
#include "boot/boot.h"

uint64_t hw_job_id;

/* The processes of other jobs. Peer `hw_job.size + i` is `names[i]`. */
static struct {
    struct hw_lock lock;
    struct hw_peer_name *names;
    size_t count, capacity;
    struct hw_map peers; /* by a hash of the name */
} guests;

int hw_peer_named(struct hw_peer_name name) {
    if (name.job == hw_job_id)
        return (int)name.rank;
    uint64_t key = hw_mix(name.job, (uint64_t)name.rank);
    hw_lock_take(&guests.lock);
    uintptr_t peer = (uintptr_t)hw_map_find(&guests.peers, key);
    if (!peer) {
        peer = (size_t)hw_job.size + guests.count;
        guests.names = hw_grow(guests.names, &guests.capacity, guests.count + 1, sizeof name);
        guests.names[guests.count++] = name;
        hw_map_set(&guests.peers, key, (void *)peer);
    }
    hw_lock_release(&guests.lock);
    return (int)peer;
}

struct hw_peer_name hw_peer_name(int peer) {
    if (peer < hw_job.size)
        return (struct hw_peer_name){hw_job_id, peer};
    hw_lock_take(&guests.lock);
    struct hw_peer_name name = guests.names[peer - hw_job.size];
    hw_lock_release(&guests.lock);
    return name;
}

static int by_value(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

int hw_peer_local_rank(int peer) {
    if (hw_job.node_count == 1)
        return peer < hw_job.size ? peer : -1;
    const int *found =
        bsearch(&peer, hw_job.local_ranks, (size_t)hw_job.local_size, sizeof peer, by_value);
    return found ? (int)(found - hw_job.local_ranks) : -1;
}
