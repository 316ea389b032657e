#include "coll/plan.h"

/* Whether this rank's block total is passed on after the step with this bit. */
static bool total_is_needed(const struct hw_plan *plan, int bit) {
    int block_end = (plan->rank | (2 * bit - 1)) + 1;
    return block_end < plan->size;
}

/* Recursive doubling, for every scan: log2 p exchanges of n bytes. After the step with bit b, a
 * rank has the total of its aligned block of 2b ranks, and its prefix within that block. */
void hw_plan_scan(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    size_t size = call->send.buffer.size;
    bool has_prefix = call->kind == HW_COLL_SCAN;
    const char *input = hw_plan_packed(plan, call->send.buffer);
    const char *total = input;
    const char *prefix = input;
    char *total_room = total_is_needed(plan, 1) ? hw_plan_scratch(plan, size) : NULL;
    char *prefix_room = plan->rank ? hw_plan_room(plan, call->receive.buffer) : NULL;
    char *incoming = hw_plan_scratch(plan, size);

    for (int bit = 1; bit < plan->size; bit *= 2) {
        int partner = plan->rank ^ bit;
        bool keeps_total = total_is_needed(plan, bit);
        if (partner >= plan->size)
            continue;
        if (partner > plan->rank || keeps_total)
            hw_plan_send(plan, partner, hw_bytes(total, size));
        if (partner < plan->rank || keeps_total)
            hw_plan_receive(plan, partner, hw_bytes(incoming, size));
        if (keeps_total) {
            hw_plan_combine(plan, total_room, partner < plan->rank ? incoming : total,
                            partner < plan->rank ? total : incoming, size);
            total = total_room;
        }
        if (partner > plan->rank)
            continue;
        if (has_prefix)
            hw_plan_combine(plan, prefix_room, incoming, prefix, size);
        else
            hw_plan_copy(plan, hw_bytes(prefix_room, size), hw_bytes(incoming, size));
        prefix = prefix_room;
        has_prefix = true;
    }
    if (has_prefix)
        hw_plan_copy(plan, call->receive.buffer, hw_bytes(prefix, size));
}
