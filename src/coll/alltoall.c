/* All-to-all, among all ranks or between neighbours. */
#include "coll/plan.h"

enum {
    BATCH = 32, /* partners at a time, which bounds what is in flight */
    FEW_RANKS = 32,
    SHORT_PART = 256,
    STAGE_BYTES = 256 * HW_KIB, /* what an in-place batch may set aside, if no part is larger */
};

/* At step k, the ranks whose numbers add up to k are partners. As both reach each other at the
 * same step, they may cut the steps into batches differently. */
static int partner_at(const struct hw_plan *plan, int step) {
    return (step + plan->size - plan->rank) % plan->size;
}

/* Programs often leave most of the uneven parts empty. */
static bool is_sent(const struct hw_plan *plan, struct hw_buffer part) {
    return part.size || !plan->call->is_uneven;
}

/* For all but short equal parts: p - 1 messages each way, with no extra copy. */
static void pairwise(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    int batched = 0;
    for (int step = 0; step < plan->size; step++) {
        int partner = partner_at(plan, step);
        if (partner == plan->rank)
            continue;
        struct hw_buffer out = hw_part(&call->send, partner);
        struct hw_buffer in = hw_part(&call->receive, partner);
        if (is_sent(plan, in))
            hw_plan_receive(plan, partner, in);
        if (is_sent(plan, out))
            hw_plan_send(plan, partner, out);
        if ((is_sent(plan, in) || is_sent(plan, out)) && ++batched % BATCH == 0)
            hw_plan_wait(plan);
    }
    hw_plan_copy(plan, hw_part(&call->receive, plan->rank), hw_part(&call->send, plan->rank));
}

/* Sets aside as many parts as the stage holds, and swaps them. Returns the next step. */
static int swap_batch(struct hw_plan *plan, int first, struct hw_buffer stage) {
    const struct hw_parts *parts = &plan->call->receive;
    int end = first;
    for (size_t used = 0; end < plan->size && end < first + BATCH; end++) {
        struct hw_buffer part = hw_part(parts, partner_at(plan, end));
        if (partner_at(plan, end) == plan->rank)
            continue;
        if (used + part.size > stage.size)
            break;
        hw_plan_copy(plan, hw_bytes(stage.base + used, part.size), part);
        used += part.size;
    }
    for (int step = first; step < end; step++) {
        int partner = partner_at(plan, step);
        struct hw_buffer part = hw_part(parts, partner);
        if (partner == plan->rank || !is_sent(plan, part))
            continue;
        hw_plan_receive(plan, partner, part);
        hw_plan_send(plan, partner, hw_bytes(stage.base, part.size));
        stage.base += part.size;
    }
    return end;
}

/* The same in place, at the cost of one more copy. */
static void pairwise_in_place(struct hw_plan *plan) {
    size_t total = 0;
    size_t largest = 0;
    for (int rank = 0; rank < plan->size; rank++) {
        size_t size = rank == plan->rank ? 0 : hw_part(&plan->call->receive, rank).size;
        total += size;
        largest = hw_max(largest, size);
    }
    size_t size = hw_max(largest, hw_min(total, STAGE_BYTES));
    struct hw_buffer stage = hw_bytes(hw_plan_scratch(plan, size), size);
    for (int step = 0; step < plan->size;)
        step = swap_batch(plan, step, stage);
}

/* Copies between `packed` and the parts whose index has this bit. Returns their size. */
static size_t move_by_bit(struct hw_plan *plan, char *parts, char *packed, int bit, bool packs) {
    size_t moved = 0;
    for (int first = bit; first < plan->size; first += 2 * bit) {
        size_t size = hw_min((size_t)bit, (size_t)(plan->size - first)) * plan->signature.size;
        struct hw_buffer spread = hw_bytes(parts + (size_t)first * plan->signature.size, size);
        struct hw_buffer dense = hw_bytes(packed + moved, size);
        hw_plan_copy(plan, packs ? dense : spread, packs ? spread : dense);
        moved += size;
    }
    return moved;
}

/* Bruck's algorithm, for short equal parts of many ranks: ceil(log2 p) messages of half the data.
 * Part i has i ranks to travel, and takes one hop for each bit of i. */
static void by_hops(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    const struct hw_parts *input = call->is_in_place ? &call->receive : &call->send;
    size_t size = plan->signature.size;
    size_t total = (size_t)plan->size * size;
    char *parts = hw_plan_scratch(plan, total);
    char *out = hw_plan_scratch(plan, total / 2);
    char *in = hw_plan_scratch(plan, total / 2);
    for (int i = 0; i < plan->size; i++)
        hw_plan_copy(plan, hw_bytes(parts + (size_t)i * size, size),
                     hw_part(input, (plan->rank + i) % plan->size));
    for (int bit = 1; bit < plan->size; bit *= 2) {
        size_t moved = move_by_bit(plan, parts, out, bit, true);
        hw_plan_send(plan, (plan->rank + bit) % plan->size, hw_bytes(out, moved));
        hw_plan_receive(plan, (plan->rank + plan->size - bit) % plan->size, hw_bytes(in, moved));
        move_by_bit(plan, parts, in, bit, false);
    }
    for (int i = 0; i < plan->size; i++)
        hw_plan_copy(plan, hw_part(&call->receive, (plan->rank + plan->size - i) % plan->size),
                     hw_bytes(parts + (size_t)i * size, size));
}

void hw_plan_alltoall(struct hw_plan *plan) {
    if (!plan->call->is_uneven && plan->size > FEW_RANKS && plan->signature.size <= SHORT_PART)
        by_hops(plan);
    else if (plan->call->is_in_place)
        pairwise_in_place(plan);
    else
        pairwise(plan);
}

/* One message on each edge, all at once. They travel while the receives are posted. */
void hw_plan_neighbors(struct hw_plan *plan) {
    const struct hw_neighbors *neighbors = plan->call->neighbors;
    for (int i = 0; i < neighbors->target_count; i++) {
        int edge = neighbors->is_grid ? i ^ 1 : i;
        if (neighbors->targets[edge] >= 0)
            hw_plan_send(plan, neighbors->targets[edge], hw_part(&plan->call->send, edge));
    }
    for (int i = 0; i < neighbors->source_count; i++)
        if (neighbors->sources[i] >= 0)
            hw_plan_receive(plan, neighbors->sources[i], hw_part(&plan->call->receive, i));
}
