/* A collective counts as the traffic that it asks for: from each rank that has data, to each other
 * rank whose result depends on it (for a scan, just to the next). What an algorithm then moves
 * differs with the size and the placement, and within a node is mostly no message at all. */
#include "base/memory.h"
#include "boot/boot.h"
#include "report/tally.h"

#include <stdio.h>
#include <string.h>

/* Each keeps its group. Further teams are not listed, and take time in their size for each call. */
enum { MOST_TEAMS = 256 };

static HW_NOINLINE struct hw_team_tally *list_team(const struct hw_team *team) {
    struct hw_map *teams = &hw_tally->teams;
    struct hw_team_tally *found = hw_map_find(teams, team->id);
    if (!found && teams->count < MOST_TEAMS) {
        found = hw_allocate_zeroed(1, sizeof *found);
        found->id = team->id;
        found->group = hw_group_retain(team->group);
        hw_map_set(teams, team->id, found);
    }
    return hw_tally->last_team = found;
}

HW_INLINE struct hw_team_tally *find_team(const struct hw_team *team) {
    struct hw_team_tally *found = hw_tally->last_team;
    if (HW_UNLIKELY(!found || found->id != team->id) && !(found = list_team(team)))
        return NULL;
    hw_lane_enter(team->lane);
    const char *name = team->name ? team->name : "";
    if (HW_UNLIKELY(strncmp(found->name, name, sizeof found->name - 1) != 0))
        snprintf(found->name, sizeof found->name, "%s", name);
    hw_lane_leave(team->lane);
    return found;
}

/* -1 for this rank, or for no rank. */
static int other_peer(const struct hw_group *group, int rank) {
    int peer = (unsigned)rank < (unsigned)group->size ? hw_group_peer(group, rank) : -1;
    return peer == hw_job.rank ? -1 : peer;
}

void hw_tally_spread(struct hw_tally *tally, struct hw_team_tally *team) {
    for (int rank = 0; team->to_each.count && rank < team->group->size; rank++)
        hw_tally_flow(tally, HW_COLLECTIVES, other_peer(team->group, rank), team->to_each);
    team->to_each = (struct hw_flow){0};
}

/* These return the bytes that they take from the caller. */

static size_t give_one(const struct hw_team_tally *team, int rank, size_t size) {
    if (size)
        hw_tally_peer(HW_COLLECTIVES, other_peer(team->group, rank), size);
    return size;
}

static size_t give_each(struct hw_team_tally *team, size_t size) {
    hw_flow_add(&team->to_each, (struct hw_flow){size > 0, size});
    hw_tally->current->last.to_each = size;
    return size;
}

static size_t give_parts(struct hw_team_tally *team, const struct hw_parts *parts) {
    if (!parts->find)
        return give_each(team, parts->buffer.size) * (size_t)team->group->size;
    hw_tally->current->last.is_unrepeatable = true;
    size_t sum = 0;
    for (int rank = 0; rank < team->group->size; rank++)
        sum += give_one(team, rank, hw_part(parts, rank).size);
    return sum;
}

static size_t give_neighbors(const struct hw_team_tally *team, const struct hw_coll_call *call) {
    size_t sum = 0;
    for (int i = 0; call->neighbors && i < call->neighbors->target_count; i++)
        if (call->neighbors->targets[i] >= 0)
            sum += give_one(team, call->neighbors->targets[i], hw_part(&call->send, i).size);
    return sum;
}

static HW_NOINLINE size_t give_all(struct hw_team_tally *team, int rank,
                                   const struct hw_coll_call *call) {
    bool is_root = call->root == (call->bridge ? HW_ROOT_HERE : rank);
    size_t size = call->send.buffer.size;
    switch (call->kind) {
    case HW_COLL_BROADCAST:
        return is_root ? give_each(team, call->receive.buffer.size) : 0;
    case HW_COLL_SCATTER:
        return is_root ? give_parts(team, &call->send) : 0;
    case HW_COLL_GATHER:
    case HW_COLL_REDUCE:
        return call->root < 0 ? 0 : give_one(team, call->root, size);
    case HW_COLL_ALLGATHER:
        return give_each(team, call->is_in_place ? hw_part(&call->receive, rank).size : size);
    case HW_COLL_ALLREDUCE:
        return give_each(team, size);
    case HW_COLL_ALLTOALL:
        return give_parts(team, call->is_in_place ? &call->receive : &call->send);
    case HW_COLL_NEIGHBORS:
        return give_neighbors(team, call);
    case HW_COLL_REDUCE_SCATTER:
        if (!call->bridge)
            return give_parts(team, &call->receive);
        give_each(team, size / (size_t)team->group->size); /* only the other side knows the parts */
        return size;
    case HW_COLL_SCAN:
    case HW_COLL_EXCLUSIVE_SCAN:
        return give_one(team, rank + 1, size);
    default:
        return 0;
    }
}

HW_COLD static size_t give_unlisted(const struct hw_team *receivers, int rank,
                                    const struct hw_coll_call *call) {
    struct hw_team_tally unlisted = {.group = receivers->group};
    size_t bytes = give_all(&unlisted, rank, call);
    hw_tally_spread(hw_tally, &unlisted);
    hw_tally->current->last.is_unrepeatable = true;
    return bytes;
}

void hw_tally_collective(const struct hw_team *team, const struct hw_coll_call *call) {
    if (!hw_tally_is_in_call() || !hw_event_is_wanted_by(HW_LISTENER_REPORT, HW_EVENT_COLLECTIVE))
        return;
    const struct hw_team *receivers = call->bridge ? call->bridge : team;
    struct hw_team_tally *tally = find_team(receivers);
    size_t bytes = 0;
    if (HW_LIKELY(tally)) {
        hw_tally->current->last.team = tally;
        if (call->kind != HW_COLL_BARRIER)
            bytes = give_all(tally, team->rank, call);
        hw_flow_add(&tally->calls, (struct hw_flow){1, bytes});
    } else if (call->kind != HW_COLL_BARRIER) {
        bytes = give_unlisted(receivers, team->rank, call);
    }
    if (bytes)
        hw_tally_size(HW_COLLECTIVES, bytes);
}

void hw_tally_even_collective(const struct hw_team *team, enum hw_coll_kind kind, int root,
                              size_t size) {
    struct hw_coll_call call;
    hw_coll_call_init(&call, kind);
    call.root = root;
    call.send.buffer.size = call.receive.buffer.size = size;
    hw_tally_collective(team, &call);
}
