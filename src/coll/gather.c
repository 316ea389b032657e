/* Gather, and scatter, which is its mirror image. */
#include "coll/binomial.h"

enum { FEW_RANKS = 16, SHORT_PART = 2 * HW_KIB };

static bool suits_tree(const struct hw_plan *plan) {
    return !plan->call->is_uneven && plan->size > FEW_RANKS && plan->signature.size <= SHORT_PART;
}

/* A binomial tree, for equal short parts of many ranks: log2 p steps, which double in size. */
static void gather_up_tree(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    struct hw_binomial tree = hw_binomial_of(plan);
    size_t size = plan->signature.size;
    char *parts = hw_plan_scratch(plan, hw_binomial_own_size(&tree) * size);
    hw_plan_copy(plan, hw_bytes(parts, size), hw_contribution(call, plan->rank));
    for (int distance = 1; distance < tree.span; distance *= 2) {
        size_t count = hw_binomial_child_size(&tree, distance);
        if (count)
            hw_plan_receive(plan, hw_binomial_rank(&tree, distance),
                            hw_bytes(parts + (size_t)distance * size, count * size));
    }
    hw_plan_wait(plan);
    if (tree.place)
        hw_plan_send(plan, hw_binomial_rank(&tree, -tree.span),
                     hw_bytes(parts, hw_binomial_own_size(&tree) * size));
    for (int place = 0; !tree.place && place < plan->size; place++)
        hw_plan_copy(plan, hw_part(&call->receive, hw_binomial_rank(&tree, place)),
                     hw_bytes(parts + (size_t)place * size, size));
}

static void scatter_down_tree(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    struct hw_binomial tree = hw_binomial_of(plan);
    size_t size = plan->signature.size;
    char *parts = hw_plan_scratch(plan, hw_binomial_own_size(&tree) * size);
    if (tree.place)
        hw_plan_receive(plan, hw_binomial_rank(&tree, -tree.span),
                        hw_bytes(parts, hw_binomial_own_size(&tree) * size));
    for (int place = 0; !tree.place && place < plan->size; place++)
        hw_plan_copy(plan, hw_bytes(parts + (size_t)place * size, size),
                     hw_part(&call->send, hw_binomial_rank(&tree, place)));
    hw_plan_wait(plan);
    for (int distance = tree.span / 2; distance; distance /= 2) {
        size_t count = hw_binomial_child_size(&tree, distance);
        if (count)
            hw_plan_send(plan, hw_binomial_rank(&tree, distance),
                         hw_bytes(parts + (size_t)distance * size, count * size));
    }
    if (!call->is_in_place)
        hw_plan_copy(plan, call->receive.buffer, hw_bytes(parts, size));
}

/* Otherwise each part goes straight to its place: p - 1 messages at the root, and no extra copy. */
void hw_plan_gather(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    if (suits_tree(plan)) {
        gather_up_tree(plan);
    } else if (plan->rank != call->root) {
        hw_plan_send(plan, call->root, call->send.buffer);
    } else {
        hw_plan_copy(plan, hw_part(&call->receive, plan->rank), hw_contribution(call, plan->rank));
        for (int rank = 0; rank < plan->size; rank++)
            if (rank != plan->rank)
                hw_plan_receive(plan, rank, hw_part(&call->receive, rank));
    }
}

void hw_plan_scatter(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    if (suits_tree(plan)) {
        scatter_down_tree(plan);
    } else if (plan->rank != call->root) {
        hw_plan_receive(plan, call->root, call->receive.buffer);
    } else {
        for (int rank = 0; rank < plan->size; rank++)
            if (rank != plan->rank)
                hw_plan_send(plan, rank, hw_part(&call->send, rank));
        if (!call->is_in_place)
            hw_plan_copy(plan, call->receive.buffer, hw_part(&call->send, plan->rank));
    }
}
