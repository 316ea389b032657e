#include "coll/binomial.h"
#include "coll/state.h"

/* A part of this size keeps a network busy for longer than its latency. */
enum { LONG_PART = 64 * HW_KIB };

/* A binomial tree, for short data and within a node: log2 p steps of n bytes. */
static void down_tree(struct hw_plan *plan, struct hw_buffer data) {
    struct hw_binomial tree = hw_binomial_of(plan);
    if (tree.place) {
        hw_plan_receive(plan, hw_binomial_rank(&tree, -tree.span), data);
        hw_plan_wait(plan);
    }
    for (int distance = tree.span / 2; distance; distance /= 2)
        if (hw_binomial_child_size(&tree, distance))
            hw_plan_send(plan, hw_binomial_rank(&tree, distance), data);
}

/* Equal slices of `buffer`, of which the last ones may be short. */
static struct hw_buffer find_slice(const struct hw_parts *parts, int index) {
    size_t start = hw_min((size_t)(index * parts->stride), parts->buffer.size);
    return hw_bytes(parts->buffer.base + start,
                    hw_min((size_t)parts->stride, parts->buffer.size - start));
}

/* A scatter and then a ring, for long data across nodes: p steps, but only 2n bytes per link. */
static void scatter_and_circulate(struct hw_plan *plan, struct hw_buffer data) {
    int root = plan->call->root;
    char *bytes = plan->rank == root ? hw_plan_packed(plan, data) : hw_plan_room(plan, data);
    struct hw_parts slices = {.buffer = hw_bytes(bytes, data.size),
                              .stride = (ptrdiff_t)(data.size / (size_t)plan->size + 1),
                              .find = find_slice};
    if (plan->rank != root)
        hw_plan_receive(plan, root, hw_part(&slices, plan->rank));
    for (int rank = 0; plan->rank == root && rank < plan->size; rank++)
        if (rank != root)
            hw_plan_send(plan, rank, hw_part(&slices, rank));
    hw_plan_wait(plan);
    hw_plan_circulate(plan, &slices, root);
    if (plan->rank != root)
        hw_plan_copy(plan, data, slices.buffer);
}

void hw_plan_broadcast(struct hw_plan *plan) {
    struct hw_buffer data = plan->call->receive.buffer;
    if (plan->size >= 4 && data.size / (size_t)plan->size >= LONG_PART &&
        plan->team->collectives->spread != HW_SPREAD_ONE_NODE)
        scatter_and_circulate(plan, data);
    else
        down_tree(plan, data);
}
