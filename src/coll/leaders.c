/* Collectives across nodes, in levels: within each node, among the nodes' leaders, and within each
 * node again. Data then crosses the network once per node, and not once per rank. */
#include "coll/compose.h"
#include "coll/state.h"

/* Longer parts are not worth the copies that gathering them at a leader takes. */
enum { SHORT_PART = 8 * HW_KIB };

static int rank_in_node(const struct hw_nodes *nodes, int rank) {
    return nodes->position[rank] - nodes->starts[nodes->node_of[rank]];
}

static void barrier(struct hw_plan *plan, const struct hw_nodes *nodes) {
    hw_plan_call(plan, nodes->own, (struct hw_coll_call){.kind = HW_COLL_GATHER});
    if (nodes->leaders)
        hw_plan_inner_barrier(plan, nodes->leaders);
    hw_plan_inner_broadcast(plan, nodes->own, hw_bytes(NULL, 0), 0);
}

static void broadcast(struct hw_plan *plan, const struct hw_nodes *nodes) {
    struct hw_buffer data = plan->call->receive.buffer;
    int root = plan->call->root;
    bool starts_in_node =
        nodes->node_of[root] == nodes->node_of[plan->rank] && rank_in_node(nodes, root) != 0;
    if (starts_in_node)
        hw_plan_inner_broadcast(plan, nodes->own, data, rank_in_node(nodes, root));
    if (nodes->leaders)
        hw_plan_inner_broadcast(plan, nodes->leaders, data, nodes->node_of[root]);
    if (!starts_in_node)
        hw_plan_inner_broadcast(plan, nodes->own, data, 0);
}

static int leader_of(const struct hw_nodes *nodes, int rank) {
    int leader = 0;
    while (nodes->node_of[leader] != nodes->node_of[rank])
        leader++;
    return leader;
}

static void reduce(struct hw_plan *plan, const struct hw_nodes *nodes) {
    const struct hw_coll_call *call = plan->call;
    bool is_root = plan->rank == call->root;
    bool has_root = nodes->node_of[call->root] == nodes->node_of[plan->rank];
    struct hw_buffer sum = is_root ? call->receive.buffer
                                   : hw_plan_scratch_if(plan, nodes->leaders, plan->signature.size);
    hw_plan_inner_reduce(plan, nodes->own, sum, call->send.buffer, 0);
    if (nodes->leaders)
        hw_plan_inner_reduce(plan, nodes->leaders, sum, sum, nodes->node_of[call->root]);
    if (is_root && !nodes->leaders)
        hw_plan_receive(plan, leader_of(nodes, plan->rank), sum);
    if (has_root && !is_root && nodes->leaders)
        hw_plan_send(plan, call->root, sum);
}

static void allreduce(struct hw_plan *plan, const struct hw_nodes *nodes, struct hw_buffer sum) {
    hw_plan_inner_reduce(plan, nodes->own, sum, plan->call->send.buffer, 0);
    if (nodes->leaders)
        hw_plan_call(plan, nodes->leaders,
                     (struct hw_coll_call){
                         .kind = HW_COLL_ALLREDUCE, .send.buffer = sum, .receive.buffer = sum});
    hw_plan_inner_broadcast(plan, nodes->own, sum, 0);
}

static void reduce_scatter(struct hw_plan *plan, const struct hw_nodes *nodes) {
    struct hw_buffer sum = hw_plan_scratch_if(plan, true, plan->signature.size);
    struct hw_buffer share = hw_part(&plan->call->receive, plan->rank);
    allreduce(plan, nodes, sum);
    hw_plan_copy(plan, share,
                 hw_bytes(sum.base + hw_share_start(plan->call, plan->rank), share.size));
}

/* The parts of all the ranks of one node, where `buffer` is the first of all parts. */
static struct hw_buffer find_node_parts(const struct hw_parts *parts, int node) {
    const int *starts = ((const struct hw_nodes *)parts->context)->starts;
    return hw_bytes(parts->buffer.base + (size_t)starts[node] * parts->buffer.size,
                    (size_t)(starts[node + 1] - starts[node]) * parts->buffer.size);
}

static void allgather(struct hw_plan *plan, const struct hw_nodes *nodes) {
    size_t size = plan->signature.size;
    struct hw_buffer all = hw_plan_scratch_if(plan, true, (size_t)plan->size * size);
    struct hw_parts by_node = {
        .buffer = hw_bytes(all.base, size), .find = find_node_parts, .context = nodes};
    char *own_node = hw_part(&by_node, nodes->node_of[plan->rank]).base;
    hw_plan_call(plan, nodes->own,
                 (struct hw_coll_call){.kind = HW_COLL_GATHER,
                                       .send.buffer = hw_contribution(plan->call, plan->rank),
                                       .receive = hw_parts_packed(own_node, size)});
    if (nodes->leaders)
        hw_plan_call(plan, nodes->leaders,
                     (struct hw_coll_call){.kind = HW_COLL_ALLGATHER,
                                           .is_uneven = true,
                                           .is_in_place = true,
                                           .receive = by_node});
    hw_plan_inner_broadcast(plan, nodes->own, all, 0);
    for (int rank = 0; rank < plan->size; rank++)
        hw_plan_copy(plan, hw_part(&plan->call->receive, rank),
                     hw_bytes(all.base + (size_t)nodes->position[rank] * size, size));
}

bool hw_plan_through_leaders(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    const struct hw_nodes *nodes = hw_collectives_nodes(plan->team);
    if (hw_kind_reduces(call->kind) && !call->reduction->commutative && !nodes->keep_rank_order)
        return false;
    switch (call->kind) {
    case HW_COLL_BARRIER:
        barrier(plan, nodes);
        return true;
    case HW_COLL_BROADCAST:
        broadcast(plan, nodes);
        return true;
    case HW_COLL_REDUCE:
        reduce(plan, nodes);
        return true;
    case HW_COLL_ALLREDUCE:
        allreduce(plan, nodes, call->receive.buffer);
        return true;
    case HW_COLL_REDUCE_SCATTER:
        reduce_scatter(plan, nodes);
        return true;
    case HW_COLL_ALLGATHER:
        if (call->is_uneven || plan->signature.size > SHORT_PART)
            return false;
        allgather(plan, nodes);
        return true;
    default:
        return false;
    }
}
