#include "coll/state.h"

#include "base/memory.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "coll/slots.h"

/* Getting slots takes as long as some hundreds of short calls, so a team must first show that it is
 * in use. One that will last gets them before its messages have made the transport set up rings. */
static uint32_t calls_before_slots(const struct hw_team *team) {
    enum { IF_LASTING = 4, FOR_PAIR = 64, FOR_MORE = 16 };
    if (team->is_lasting)
        return IF_LASTING;
    return team->size == 2 ? FOR_PAIR : FOR_MORE;
}

/* Salts for the ids of the teams within a node and among the leaders. */
static const uint64_t node_salt = 0x6e6f646500000000, leaders_salt = 0x6c65616400000000;

static enum hw_spread find_spread(const struct hw_team *team) {
    bool is_local = true;
    for (int rank = 0; rank < team->size; rank++) {
        int peer = hw_team_peer(team, rank);
        if (peer >= hw_job.size)
            return HW_SPREAD_FLAT;
        is_local = is_local && (hw_job.node_count == 1 || hw_boot_node_of(peer) == hw_job.node);
    }
    if (is_local)
        return HW_SPREAD_ONE_NODE;

    bool *is_taken = hw_allocate_zeroed((size_t)hw_job.node_count, sizeof *is_taken);
    enum hw_spread spread = HW_SPREAD_FLAT;
    for (int rank = 0; rank < team->size && spread == HW_SPREAD_FLAT; rank++) {
        int node = hw_boot_node_of(hw_team_peer(team, rank));
        if (is_taken[node])
            spread = HW_SPREAD_NODES;
        is_taken[node] = true;
    }
    free(is_taken);
    return spread;
}

static void release(struct hw_team *team) {
    struct hw_collectives *state = team->collectives;
    if (state->slots)
        hw_slots_leave(state->slots);
    if (state->nodes) {
        hw_team_destroy(state->nodes->own);
        if (state->nodes->leaders)
            hw_team_destroy(state->nodes->leaders);
        free(state->nodes->node_of);
        free(state->nodes);
    }
    free(state);
    team->collectives = NULL;
}

struct hw_collectives *hw_collectives_create(struct hw_team *team) {
    struct hw_collectives *state = hw_allocate(sizeof *state);
    *state = (struct hw_collectives){.spread = find_spread(team)};
    hw_list_init(&state->queue);
    if (state->spread == HW_SPREAD_ONE_NODE && team->size > 1 && hw_settings.shared_collectives)
        state->acquire_at = calls_before_slots(team);
    team->release_collectives = release;
    team->collectives = state;
    return state;
}

void hw_coll_prepare_for_repeats(struct hw_team *team) {
    team->is_lasting = true;
    struct hw_collectives *state = hw_collectives_of(team);
    state->acquire_at = (uint32_t)hw_min(state->acquire_at, 1);
}

/* A counting sort of the ranks by node. */
static void sort_by_node(struct hw_nodes *nodes, const struct hw_team *team) {
    int *numbers = hw_allocate_zeroed((size_t)hw_job.node_count, sizeof *numbers); /* from 1 */
    for (int rank = 0; rank < team->size; rank++) {
        int *number = &numbers[hw_boot_node_of(hw_team_peer(team, rank))];
        if (!*number)
            *number = ++nodes->count;
        nodes->node_of[rank] = *number - 1;
        nodes->position[rank] = nodes->starts[*number]++;
    }
    free(numbers);
    for (int node = 0; node < nodes->count; node++)
        nodes->starts[node + 1] += nodes->starts[node];
    nodes->keep_rank_order = true;
    for (int rank = 0; rank < team->size; rank++) {
        nodes->position[rank] += nodes->starts[nodes->node_of[rank]];
        nodes->keep_rank_order = nodes->keep_rank_order && nodes->position[rank] == rank;
    }
}

static struct hw_team *subteam(const struct hw_team *team, uint64_t salt, const int *peers,
                               int size, int rank) {
    struct hw_group *group = hw_group_listed(peers, size);
    struct hw_team *made = hw_team_create(hw_team_id_salted(team->id, salt), group, rank);
    hw_group_release(group);
    made->is_lasting = team->is_lasting;
    return made;
}

static void make_subteams(struct hw_nodes *nodes, const struct hw_team *team) {
    int *peers = hw_allocate_zeroed((size_t)team->size, sizeof *peers);
    for (int rank = 0; rank < team->size; rank++)
        peers[nodes->position[rank]] = hw_team_peer(team, rank);
    int node = nodes->node_of[team->rank];
    int start = nodes->starts[node];
    nodes->own = subteam(team, node_salt + (uint64_t)node, peers + start,
                         nodes->starts[node + 1] - start, nodes->position[team->rank] - start);
    if (nodes->own->rank == 0) {
        for (int i = 0; i < nodes->count; i++)
            peers[i] = peers[nodes->starts[i]];
        nodes->leaders = subteam(team, leaders_salt, peers, nodes->count, node);
    }
    free(peers);
}

const struct hw_nodes *hw_collectives_nodes(struct hw_team *team) {
    if (team->collectives->nodes)
        return team->collectives->nodes;
    struct hw_nodes *nodes = hw_allocate_zeroed(1, sizeof *nodes);
    nodes->node_of = hw_allocate_zeroed(3 * (size_t)team->size + 1, sizeof(int));
    nodes->position = nodes->node_of + team->size;
    nodes->starts = nodes->position + team->size;
    sort_by_node(nodes, team);
    make_subteams(nodes, team);
    team->collectives->nodes = nodes;
    return nodes;
}
