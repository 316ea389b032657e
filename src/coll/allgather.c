#include "coll/plan.h"

enum { FEW_RANKS = 8, SHORT_PART = 8 * HW_KIB };

/* For few ranks: one step, of p - 1 messages each way. */
static void straight(struct hw_plan *plan, struct hw_buffer mine) {
    for (int distance = 1; distance < plan->size; distance++) {
        int source = (plan->rank + plan->size - distance) % plan->size;
        hw_plan_send(plan, (plan->rank + distance) % plan->size, mine);
        hw_plan_receive(plan, source, hw_part(&plan->call->receive, source));
    }
    hw_plan_copy(plan, hw_part(&plan->call->receive, plan->rank), mine);
}

/* The bytes in the parts that lie from `first` up to `end` ranks on from this one. */
static size_t size_of_parts(const struct hw_plan *plan, int first, int end) {
    size_t size = 0;
    for (int i = first; i < end; i++)
        size += hw_part(&plan->call->receive, (plan->rank + i) % plan->size).size;
    return size;
}

/* Bruck's algorithm, for short parts: ceil(log2 p) steps that double what a rank has, in scratch
 * memory that starts with its own part. */
static void doubling(struct hw_plan *plan, struct hw_buffer mine, size_t total) {
    char *parts = hw_plan_scratch(plan, total);
    size_t held = size_of_parts(plan, 0, 1);
    hw_plan_copy(plan, hw_bytes(parts, held), mine);
    for (int distance = 1; distance < plan->size; distance *= 2) {
        int count = (int)hw_min((size_t)distance, (size_t)(plan->size - distance));
        size_t coming = size_of_parts(plan, distance, distance + count);
        hw_plan_send(plan, (plan->rank + plan->size - distance) % plan->size,
                     hw_bytes(parts, size_of_parts(plan, 0, count)));
        hw_plan_receive(plan, (plan->rank + distance) % plan->size, hw_bytes(parts + held, coming));
        hw_plan_wait(plan);
        held += coming;
    }
    for (int i = 0; i < plan->size; i++) {
        struct hw_buffer part = hw_part(&plan->call->receive, (plan->rank + i) % plan->size);
        hw_plan_copy(plan, part, hw_bytes(parts, part.size));
        parts += part.size;
    }
}

/* For long parts: p - 1 steps between neighbours, with no extra copy. */
void hw_plan_circulate(struct hw_plan *plan, const struct hw_parts *parts, int full) {
    int next = (plan->rank + 1) % plan->size;
    int previous = (plan->rank + plan->size - 1) % plan->size;
    for (int step = 0; step < plan->size - 1; step++) {
        if (plan->rank != full)
            hw_plan_receive(plan, previous,
                            hw_part(parts, (previous + plan->size - step) % plan->size));
        if (next != full)
            hw_plan_send(plan, next, hw_part(parts, (plan->rank + plan->size - step) % plan->size));
        hw_plan_wait(plan);
    }
}

void hw_plan_allgather(struct hw_plan *plan) {
    const struct hw_parts *parts = &plan->call->receive;
    struct hw_buffer mine = hw_contribution(plan->call, plan->rank);
    if (plan->size <= FEW_RANKS) {
        straight(plan, mine);
        return;
    }
    size_t total = size_of_parts(plan, 0, plan->size);
    if (total / (size_t)plan->size <= SHORT_PART) {
        doubling(plan, mine, total);
    } else {
        hw_plan_copy(plan, hw_part(parts, plan->rank), mine);
        hw_plan_circulate(plan, parts, -1);
    }
}
