/* Chooses each call's path, and drives it: in a wait, or as a task. */
#include "coll/run.h"

#include "base/memory.h"
#include "coll/pair.h"
#include "coll/plan.h"
#include "coll/slots.h"
#include "coll/state.h"
#include "coll/words.h"
#include "core/wait.h"

/* A blocking call first watches only its slots, for about as long as a punctual rank can take. */
enum { SPINS = HW_PATIENTLY };

struct hw_coll_run {
    struct hw_coll_run *next_spare;
    struct spares *home;
    bool is_on_slots;
    struct hw_slots_call on_slots;
    struct hw_plan plan;
};

/* Runs are reused together with their lists of steps, so a call seldom allocates. */
static struct spares {
    HW_OWN_LINE struct hw_lock lock;
    struct hw_coll_run *first;
} spares[HW_LANES];

static struct hw_coll_run *take_run(const struct hw_team *team) {
    struct spares *home = &spares[team->lane->port.lane];
    hw_guard(&home->lock);
    struct hw_coll_run *run = home->first;
    if (run)
        home->first = run->next_spare;
    hw_unguard(&home->lock);
    if (!run) {
        run = hw_allocate_lines(sizeof *run);
        run->home = home;
    }
    return run;
}

static void return_run(struct hw_coll_run *run) {
    struct spares *home = run->home;
    hw_guard(&home->lock);
    run->next_spare = home->first;
    home->first = run;
    hw_unguard(&home->lock);
}

static hw_planner *const planners[HW_COLL_KINDS] = {
    [HW_COLL_BARRIER] = hw_plan_barrier,     [HW_COLL_BROADCAST] = hw_plan_broadcast,
    [HW_COLL_GATHER] = hw_plan_gather,       [HW_COLL_SCATTER] = hw_plan_scatter,
    [HW_COLL_ALLGATHER] = hw_plan_allgather, [HW_COLL_ALLTOALL] = hw_plan_alltoall,
    [HW_COLL_NEIGHBORS] = hw_plan_neighbors, [HW_COLL_REDUCE] = hw_plan_reduce,
    [HW_COLL_ALLREDUCE] = hw_plan_reduce,    [HW_COLL_REDUCE_SCATTER] = hw_plan_reduce,
    [HW_COLL_SCAN] = hw_plan_scan,           [HW_COLL_EXCLUSIVE_SCAN] = hw_plan_scan,
};

static void make_plan(struct hw_plan *plan, struct hw_team *team, const struct hw_coll_call *call,
                      uint32_t what) {
    if (call->bridge) {
        /* The two sides' own teams count their calls apart, and the bridge counts for both. */
        hw_plan_begin(plan, team, call,
                      hw_collectives_sign(hw_collectives_of(call->bridge), what, 0));
        hw_plan_across_bridge(plan);
        return;
    }
    struct hw_collectives *state = team->collectives;
    hw_plan_begin(plan, team, call,
                  hw_collectives_sign(state, what, hw_signature_size(call, team->rank)));
    if (state->slots) {
        hw_slots_digest(state->slots, what, HW_SLOTS_UNUSED);
        hw_slots_log(state->slots, plan->signature);
    }

    if (state->acquire_at && state->sequence == state->acquire_at) {
        hw_plan_acquire_slots(plan);
        hw_plan_call(plan, team, *call);
    } else if (state->spread != HW_SPREAD_NODES || !hw_plan_through_leaders(plan)) {
        planners[call->kind](plan);
    }
}

struct hw_coll_run *hw_coll_run_begin(struct hw_team *team, const struct hw_coll_call *call,
                                      uint32_t what) {
    struct hw_coll_run *run = take_run(team);
    run->is_on_slots =
        hw_collectives_of(team)->slots && hw_slots_begin(&run->on_slots, team, call, what);
    if (!run->is_on_slots)
        make_plan(&run->plan, team, call, what);
    return run;
}

enum hw_progress hw_coll_run_advance(struct hw_coll_run *run) {
    enum hw_progress progress =
        run->is_on_slots ? hw_slots_advance(&run->on_slots) : hw_plan_advance(&run->plan);
    if (progress == HW_FINISHED)
        return_run(run);
    return progress;
}

static enum hw_progress advance_call(struct hw_coll *coll) {
    if (coll->pair_polls) {
        enum hw_pair_outcome outcome = hw_pair_advance(coll->team->collectives, &coll->call, 0);
        if (outcome == HW_PAIR_FINISHED)
            return HW_FINISHED;
        coll->pair_polls = outcome == HW_PAIR_POSTED ? coll->pair_polls - 1 : 0;
        if (coll->pair_polls)
            return HW_IDLE;
    }
    if (!coll->run)
        coll->run = hw_coll_run_begin(coll->team, &coll->call, hw_signature_what(&coll->call));
    return hw_coll_run_advance(coll->run);
}

/* Only the first call in a team's queue is a task, so polls do not visit the others. */
static enum hw_progress advance_first(struct hw_task *task) {
    struct hw_coll *coll = HW_CONTAINER_OF(task, struct hw_coll, task);
    enum hw_progress progress = advance_call(coll);
    if (progress != HW_FINISHED)
        return progress;

    struct hw_collectives *state = coll->team->collectives;
    struct hw_coll *next = NULL;
    hw_guard(&state->lock);
    hw_list_remove(&coll->queued);
    if (hw_list_is_empty(&state->queue))
        atomic_store_explicit(&state->has_queue, false, memory_order_release);
    else
        next = HW_CONTAINER_OF(state->queue.next, struct hw_coll, queued);
    hw_unguard(&state->lock);
    if (next)
        hw_task_start(coll->team->lane, &next->task);
    return HW_FINISHED;
}

/* A rank that only sends, as a broadcast's root does, and that is no faster than its peers' polls,
 * never waits. It would not hear that they have told it to pause. */
static void poll_now_and_then(struct hw_team *team) {
    enum { CALLS_PER_POLL = 128 };
    if (HW_UNLIKELY(team->collectives->sequence % CALLS_PER_POLL == 0))
        hw_lane_poll(team->lane, NULL);
}

bool hw_coll_is_idle(const struct hw_team *team) {
    return !team->collectives || !hw_collectives_have_queue(team->collectives);
}

static const struct hw_team *team_of_task(const struct hw_task *task) {
    return task->advance == advance_first ? HW_CONTAINER_OF(task, struct hw_coll, task)->team
                                          : NULL;
}

__attribute__((constructor)) static void offer_descriptions(void) {
    hw_team_of_task = team_of_task;
}

bool hw_coll_try(struct hw_team *team, const struct hw_coll_call *call) {
    struct hw_collectives *state = hw_collectives_of(team);
    if (hw_collectives_have_queue(state) || hw_pair_advance(state, call, 0) != HW_PAIR_FINISHED)
        return false;
    poll_now_and_then(team);
    return true;
}

void hw_coll_start(struct hw_coll *coll, struct hw_team *team, struct hw_completion *done) {
    struct hw_collectives *state = hw_collectives_of(team);
    coll->team = team;
    coll->run = NULL;
    coll->pair_polls = SPINS;
    if (!hw_collectives_have_queue(state) && advance_call(coll) == HW_FINISHED) {
        poll_now_and_then(team);
        return;
    }

    coll->task = (struct hw_task){.advance = advance_first, .done = done};
    hw_completion_add(done, 1);
    hw_guard(&state->lock);
    bool is_first = hw_list_is_empty(&state->queue);
    hw_list_append(&state->queue, &coll->queued);
    atomic_store_explicit(&state->has_queue, true, memory_order_relaxed);
    hw_unguard(&state->lock);
    if (is_first)
        hw_task_start(team->lane, &coll->task);
}

HW_NOINLINE static void run_in_turn(struct hw_team *team, const struct hw_coll_call *call) {
    struct hw_coll coll = {.call = *call};
    struct hw_completion done = {0};
    hw_coll_start(&coll, team, &done);
    hw_wait(team->lane, &done);
}

HW_INLINE void pause_after(struct hw_waiter *waiter, struct hw_team *team,
                           enum hw_progress progress) {
    if (progress == HW_ADVANCED)
        hw_waiter_refresh(waiter);
    hw_wait_step_for(waiter, (struct hw_awaited){HW_AWAITS_COLLECTIVE, .team = team});
}

HW_NOINLINE static void run_plan(struct hw_team *team, const struct hw_coll_call *call) {
    struct hw_coll_run *run = take_run(team);
    make_plan(&run->plan, team, call, hw_signature_what(call));
    struct hw_waiter waiter = hw_waiter(team->lane);
    for (enum hw_progress progress; (progress = hw_plan_advance(&run->plan)) != HW_FINISHED;)
        pause_after(&waiter, team, progress);
    return_run(run);
    poll_now_and_then(team);
}

HW_INLINE void run_on_slots(struct hw_team *team, struct hw_slots_call *call) {
    if (hw_crowded) {
        hw_slots_run_in_crowd(call);
        return;
    }
    call->spins = call->has_posted ? 0 : SPINS;
    struct hw_waiter waiter = hw_waiter(team->lane);
    for (enum hw_progress progress; (progress = hw_slots_advance(call)) != HW_FINISHED;)
        pause_after(&waiter, team, progress);
}

HW_NOINLINE static void run_in_general(struct hw_team *team, const struct hw_coll_call *call) {
    struct hw_collectives *state = hw_collectives_of(team);
    struct hw_slots_call on_slots;
    if (HW_UNLIKELY(hw_collectives_have_queue(state))) {
        run_in_turn(team, call);
    } else if (state->slots && hw_slots_begin(&on_slots, team, call, hw_signature_what(call))) {
        run_on_slots(team, &on_slots);
    } else {
        run_plan(team, call);
    }
}

void hw_coll_run(struct hw_team *team, const struct hw_coll_call *call) {
    struct hw_collectives *state = team->collectives;
    if (!state || hw_collectives_have_queue(state) ||
        hw_pair_advance(state, call, hw_crowded ? 0 : SPINS) != HW_PAIR_FINISHED)
        run_in_general(team, call);
}
