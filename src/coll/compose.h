/* Steps that are whole collectives, for algorithms that work in levels. Private to src/coll. */
#pragma once

#include "coll/plan.h"

static inline void hw_plan_inner_barrier(struct hw_plan *plan, struct hw_team *team) {
    hw_plan_call(plan, team, (struct hw_coll_call){.kind = HW_COLL_BARRIER});
}

static inline void hw_plan_inner_broadcast(struct hw_plan *plan, struct hw_team *team,
                                           struct hw_buffer data, int root) {
    hw_plan_call(
        plan, team,
        (struct hw_coll_call){.kind = HW_COLL_BROADCAST, .root = root, .receive.buffer = data});
}

static inline void hw_plan_inner_reduce(struct hw_plan *plan, struct hw_team *team,
                                        struct hw_buffer result, struct hw_buffer mine, int root) {
    hw_plan_call(
        plan, team,
        (struct hw_coll_call){
            .kind = HW_COLL_REDUCE, .root = root, .send.buffer = mine, .receive.buffer = result});
}

/* Scratch memory, or an empty buffer where it is not needed. */
static inline struct hw_buffer hw_plan_scratch_if(struct hw_plan *plan, bool needed, size_t size) {
    return needed ? hw_bytes(hw_plan_scratch(plan, size), size) : hw_bytes(NULL, 0);
}
