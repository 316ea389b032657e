/* Which ranks share a host, and which a neighbourhood: those that map each other's segments. */
#include "base/host.h"
#include "base/memory.h"
#include "base/settings.h"
#include "gasnet/face.h"

/* A division of the job into sets, numbered in the order of their lowest ranks. */
static struct division {
    gex_Rank_t set_count, *set_of;
    struct gasneti_rank_info *members; /* of this rank's set */
    gex_Rank_t member_count, own_index;
} hosts, neighbourhoods;

/* Ranks with equal keys form a set. */
static void divide(struct division *division, const uint64_t *keys) {
    struct hw_map first_members = {0};
    division->set_of = hw_allocate_zeroed((size_t)hw_job.size, sizeof *division->set_of);
    size_t capacity = 0;
    for (int rank = 0; rank < hw_job.size; rank++) {
        const gex_Rank_t *known = hw_map_find(&first_members, keys[rank]);
        division->set_of[rank] = known ? *known : division->set_count++;
        if (!known)
            hw_map_set(&first_members, keys[rank], &division->set_of[rank]);
        if (keys[rank] != keys[hw_job.rank])
            continue;
        if (rank == hw_job.rank)
            division->own_index = division->member_count;
        division->members = hw_grow(division->members, &capacity, division->member_count + 1,
                                    sizeof *division->members);
        division->members[division->member_count++].gex_jobrank = (gex_Rank_t)rank;
    }
    hw_map_clear(&first_members);
}

void places_start(struct hw_team *world) {
    uint64_t *keys = hw_allocate_zeroed((size_t)hw_job.size, sizeof *keys);
    if (hw_job.node_count > 1)
        hw_coll_allgather(world, keys, &(uint64_t){hw_host_identity()}, sizeof *keys);
    divide(&hosts, keys);
    for (int rank = 0; rank < hw_job.size; rank++)
        keys[rank] = (uint64_t)(hw_settings.mapped_regions ? hw_boot_node_of(rank) : rank);
    divide(&neighbourhoods, keys);
    free(keys);
}

bool is_on_this_host(int peer) {
    return hosts.set_of[peer] == hosts.set_of[hw_job.rank];
}

static void tell(gex_Rank_t *answer, gex_Rank_t value) {
    if (answer)
        *answer = value;
}

static void describe(const struct division *division, gex_RankInfo_t **members, gex_Rank_t *count,
                     gex_Rank_t *own_index) {
    if (members)
        *members = division->members;
    tell(count, division->member_count);
    tell(own_index, division->own_index);
}

void gex_System_QueryNbrhdInfo(gex_RankInfo_t **members, gex_Rank_t *count, gex_Rank_t *own_index) {
    require_start(__func__);
    describe(&neighbourhoods, members, count, own_index);
}

void gex_System_QueryHostInfo(gex_RankInfo_t **members, gex_Rank_t *count, gex_Rank_t *own_index) {
    require_start(__func__);
    describe(&hosts, members, count, own_index);
}

void gex_System_QueryMyPosition(gex_Rank_t *nbrhd_count, gex_Rank_t *nbrhd, gex_Rank_t *host_count,
                                gex_Rank_t *host) {
    require_start(__func__);
    tell(nbrhd_count, neighbourhoods.set_count);
    tell(nbrhd, neighbourhoods.set_of[hw_job.rank]);
    tell(host_count, hosts.set_count);
    tell(host, hosts.set_of[hw_job.rank]);
}

int gasnet_getNodeInfo(gasnet_nodeinfo_t *table, int count) {
    require_start(__func__);
    for (int rank = 0; rank < count && rank < hw_job.size; rank++)
        table[rank] = (gasnet_nodeinfo_t){hosts.set_of[rank], neighbourhoods.set_of[rank]};
    return GASNET_OK;
}
