/* A plan is a list of steps. An algorithm is straight-line code that adds steps, and one executor
 * then runs them for the blocking and the nonblocking form alike. Private to src/coll.
 *
 * Sends and receives start at once, one after another. Every other step first waits for all the
 * steps before it. Costs in the algorithms' comments are for p ranks and n bytes. */
#pragma once

#include "coll/signature.h"

struct hw_plan {
    struct hw_team *team;
    const struct hw_coll_call *call;
    struct hw_signature signature;
    int rank, size; /* the team's */

    struct hw_step *steps;
    size_t count, capacity;
    size_t started, settled;
    struct hw_coll_run *inner; /* of the call that the present step makes */
    struct hw_scratch *scratch;
    size_t small_used;
    _Alignas(HW_CACHE_LINE) char small[2 * HW_KIB]; /* scratch that needs no allocation */
};

/* Messages go to the other side if the call has a bridge. */
void hw_plan_send(struct hw_plan *plan, int rank, struct hw_buffer buffer);
void hw_plan_receive(struct hw_plan *plan, int rank, struct hw_buffer buffer);
void hw_plan_wait(struct hw_plan *plan);
/* Nothing happens if the two are the same. Sizes are checked as a message's are. */
void hw_plan_copy(struct hw_plan *plan, struct hw_buffer to, struct hw_buffer from);
/* The call's reduction, on `size` bytes. */
void hw_plan_combine(struct hw_plan *plan, char *out, const char *left, const char *right,
                     size_t size);
/* A whole collective, as a part of this one. It shares this one's reduction and fault. */
void hw_plan_call(struct hw_plan *plan, struct hw_team *team, struct hw_coll_call call);
void hw_plan_action(struct hw_plan *plan, void (*action)(struct hw_team *team, void *argument),
                    void *argument);

/* Memory that lasts as long as the plan. */
char *hw_plan_scratch(struct hw_plan *plan, size_t size);
/* Where the buffer's stream is as plain bytes: its own memory, or a copy that a step makes. */
char *hw_plan_packed(struct hw_plan *plan, struct hw_buffer buffer);
/* Plain room for the buffer's stream; hw_plan_copy then brings it home if it is not already. */
char *hw_plan_room(struct hw_plan *plan, struct hw_buffer buffer);

/* A plan that is all zero, or has ended, can begin. */
void hw_plan_begin(struct hw_plan *plan, struct hw_team *team, const struct hw_coll_call *call,
                   struct hw_signature signature);
enum hw_progress hw_plan_advance(struct hw_plan *plan);

/* The algorithms. Each adds the steps for `plan->call`. */
typedef void hw_planner(struct hw_plan *plan);
hw_planner hw_plan_barrier, hw_plan_broadcast, hw_plan_gather, hw_plan_scatter, hw_plan_allgather,
    hw_plan_alltoall, hw_plan_neighbors, hw_plan_reduce, hw_plan_scan, hw_plan_across_bridge;
/* False, with no step added, if the call is better done without the leaders. */
bool hw_plan_through_leaders(struct hw_plan *plan);

/* A ring: part i starts at rank i, and ends up everywhere but at rank `full`, which has them. */
void hw_plan_circulate(struct hw_plan *plan, const struct hw_parts *parts, int full);

/* This rank's input to a gather or an allgather. */
HW_INLINE struct hw_buffer hw_contribution(const struct hw_coll_call *call, int rank) {
    return call->is_in_place ? hw_part(&call->receive, rank) : call->send.buffer;
}

/* Where this rank's share of a reduce-scatter starts in the whole. */
size_t hw_share_start(const struct hw_coll_call *call, int rank);
