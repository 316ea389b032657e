/* Collectives between two teams. Parts go straight to their ranks. Data that a whole side shares
 * crosses once, at that side's rank 0, and a collective within the side does the rest. */
#include "coll/compose.h"

#include "base/fatal.h"

/* Rank 0 of each side trades with the other. */
static void trade(struct hw_plan *plan, struct hw_buffer in, struct hw_buffer out) {
    if (plan->rank == 0) {
        hw_plan_receive(plan, 0, in);
        hw_plan_send(plan, 0, out);
    }
}

/* The reduction over this side, at its rank 0. */
static struct hw_buffer reduce_side(struct hw_plan *plan) {
    struct hw_buffer mine = plan->call->send.buffer;
    struct hw_buffer sum = hw_plan_scratch_if(plan, plan->rank == 0, mine.size);
    hw_plan_inner_reduce(plan, plan->team, sum, mine, 0);
    return sum;
}

static void as_root(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    if (call->kind == HW_COLL_BROADCAST)
        hw_plan_send(plan, 0, call->receive.buffer);
    if (call->kind == HW_COLL_REDUCE)
        hw_plan_receive(plan, 0, call->receive.buffer);
    for (int rank = 0; call->kind == HW_COLL_GATHER && rank < call->bridge->size; rank++)
        hw_plan_receive(plan, rank, hw_part(&call->receive, rank));
    for (int rank = 0; call->kind == HW_COLL_SCATTER && rank < call->bridge->size; rank++)
        hw_plan_send(plan, rank, hw_part(&call->send, rank));
}

static void reduce_scatter(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    struct hw_buffer theirs = hw_plan_scratch_if(plan, plan->rank == 0, call->send.buffer.size);
    trade(plan, theirs, reduce_side(plan));
    struct hw_buffer *shares =
        (struct hw_buffer *)hw_plan_scratch(plan, (size_t)plan->size * sizeof *shares);
    for (int rank = 0; plan->rank == 0 && rank < plan->size; rank++) {
        shares[rank] = hw_bytes(theirs.base, hw_part(&call->receive, rank).size);
        theirs.base += shares[rank].size;
    }
    hw_plan_call(plan, plan->team,
                 (struct hw_coll_call){.kind = HW_COLL_SCATTER,
                                       .is_uneven = true,
                                       .send = hw_parts_listed(shares),
                                       .receive.buffer = hw_part(&call->receive, plan->rank)});
}

static void exchange_parts(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    for (int i = 0; i < call->bridge->size; i++) {
        int rank = (plan->rank + i) % call->bridge->size;
        hw_plan_receive(plan, rank, hw_part(&call->receive, rank));
        hw_plan_send(plan, rank,
                     call->kind == HW_COLL_ALLTOALL ? hw_part(&call->send, rank)
                                                    : call->send.buffer);
    }
}

void hw_plan_across_bridge(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    struct hw_buffer nothing = hw_bytes(NULL, 0);
    if (call->root == HW_ROOT_HERE)
        as_root(plan);
    if (call->root < 0)
        return;
    switch (call->kind) {
    case HW_COLL_BARRIER:
        hw_plan_inner_barrier(plan, plan->team);
        trade(plan, nothing, nothing);
        hw_plan_inner_broadcast(plan, plan->team, nothing, 0);
        break;
    case HW_COLL_BROADCAST:
        if (plan->rank == 0)
            hw_plan_receive(plan, call->root, call->receive.buffer);
        hw_plan_inner_broadcast(plan, plan->team, call->receive.buffer, 0);
        break;
    case HW_COLL_GATHER:
        hw_plan_send(plan, call->root, call->send.buffer);
        break;
    case HW_COLL_SCATTER:
        hw_plan_receive(plan, call->root, call->receive.buffer);
        break;
    case HW_COLL_REDUCE: {
        struct hw_buffer sum = reduce_side(plan);
        if (plan->rank == 0)
            hw_plan_send(plan, call->root, sum);
        break;
    }
    case HW_COLL_ALLREDUCE:
        trade(plan, call->receive.buffer, reduce_side(plan));
        hw_plan_inner_broadcast(plan, plan->team, call->receive.buffer, 0);
        break;
    case HW_COLL_REDUCE_SCATTER:
        reduce_scatter(plan);
        break;
    default:
        HW_ASSERT(call->kind == HW_COLL_ALLGATHER || call->kind == HW_COLL_ALLTOALL);
        exchange_parts(plan);
    }
}
