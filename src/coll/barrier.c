#include "coll/plan.h"

/* Dissemination, for every team: ceil(log2 p) rounds of one empty message each way. */
void hw_plan_barrier(struct hw_plan *plan) {
    struct hw_buffer nothing = hw_bytes(NULL, 0);
    for (int distance = 1; distance < plan->size; distance *= 2) {
        hw_plan_send(plan, (plan->rank + distance) % plan->size, nothing);
        hw_plan_receive(plan, (plan->rank + plan->size - distance) % plan->size, nothing);
        hw_plan_wait(plan);
    }
}
