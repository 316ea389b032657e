#include "coll/plan.h"

#include "base/memory.h"
#include "coll/run.h"
#include "core/message.h"

enum step_kind { SEND, RECEIVE, WAIT, COPY, COMBINE, CALL, ACTION };

struct hw_step {
    enum step_kind kind;
    int rank;
    struct hw_buffer to, from;
    union {
        struct hw_send send;
        struct hw_receive receive;
        const char *right;
        struct {
            struct hw_team *team;
            struct hw_coll_call call;
        } inner;
        struct {
            void (*function)(struct hw_team *team, void *argument);
            void *argument;
        } action;
    };
};

struct hw_scratch {
    struct hw_scratch *next;
    _Alignas(max_align_t) char bytes[];
};

/* A longer list of steps is freed when its plan ends. */
enum { STEPS_KEPT = 512 };

/* Each so many calls, sends wait for their receives. So a rank that only sends cannot run ahead
 * without bound and fill a slow rank's memory. */
enum { CALLS_AHEAD = 256 };

static struct hw_step *add(struct hw_plan *plan, enum step_kind kind) {
    if (HW_UNLIKELY(plan->count == plan->capacity))
        plan->steps = hw_grow(plan->steps, &plan->capacity, plan->count + 1, sizeof *plan->steps);
    struct hw_step *step = &plan->steps[plan->count++];
    step->kind = kind;
    return step;
}

void hw_plan_send(struct hw_plan *plan, int rank, struct hw_buffer buffer) {
    struct hw_step *step = add(plan, SEND);
    step->rank = rank;
    step->from = buffer;
}

void hw_plan_receive(struct hw_plan *plan, int rank, struct hw_buffer buffer) {
    struct hw_step *step = add(plan, RECEIVE);
    step->rank = rank;
    step->to = buffer;
}

void hw_plan_wait(struct hw_plan *plan) {
    add(plan, WAIT);
}

void hw_plan_copy(struct hw_plan *plan, struct hw_buffer to, struct hw_buffer from) {
    struct hw_step *step = add(plan, COPY);
    step->to = to;
    step->from = from;
}

void hw_plan_combine(struct hw_plan *plan, char *out, const char *left, const char *right,
                     size_t size) {
    struct hw_step *step = add(plan, COMBINE);
    step->to = hw_bytes(out, size);
    step->from = hw_bytes(left, size);
    step->right = right;
}

void hw_plan_call(struct hw_plan *plan, struct hw_team *team, struct hw_coll_call call) {
    struct hw_step *step = add(plan, CALL);
    if (!call.reduction)
        call.reduction = plan->call->reduction;
    call.fault = plan->call->fault;
    step->inner.team = team;
    step->inner.call = call;
}

void hw_plan_action(struct hw_plan *plan, void (*action)(struct hw_team *team, void *argument),
                    void *argument) {
    struct hw_step *step = add(plan, ACTION);
    step->action.function = action;
    step->action.argument = argument;
}

char *hw_plan_scratch(struct hw_plan *plan, size_t size) {
    if (size <= sizeof plan->small - plan->small_used) {
        char *bytes = plan->small + plan->small_used;
        plan->small_used += hw_round_up(size, _Alignof(max_align_t));
        return bytes;
    }
    struct hw_scratch *scratch = hw_allocate(sizeof *scratch + size);
    scratch->next = plan->scratch;
    plan->scratch = scratch;
    return scratch->bytes;
}

char *hw_plan_room(struct hw_plan *plan, struct hw_buffer buffer) {
    return buffer.layout ? hw_plan_scratch(plan, buffer.size) : buffer.base;
}

char *hw_plan_packed(struct hw_plan *plan, struct hw_buffer buffer) {
    char *bytes = hw_plan_room(plan, buffer);
    if (buffer.layout)
        hw_plan_copy(plan, hw_bytes(bytes, buffer.size), buffer);
    return bytes;
}

void hw_plan_begin(struct hw_plan *plan, struct hw_team *team, const struct hw_coll_call *call,
                   struct hw_signature signature) {
    plan->team = team;
    plan->call = call;
    plan->signature = signature;
    plan->rank = team->rank;
    plan->size = team->size;
    plan->count = 0;
    plan->started = 0;
    plan->settled = 0;
    plan->small_used = 0;
}

static void end(struct hw_plan *plan) {
    while (plan->scratch) {
        struct hw_scratch *scratch = plan->scratch;
        plan->scratch = scratch->next;
        free(scratch);
    }
    if (plan->capacity > STEPS_KEPT) {
        free(plan->steps);
        plan->steps = NULL;
        plan->capacity = 0;
    }
}

static struct hw_team *message_team(const struct hw_plan *plan) {
    return plan->call->bridge ? plan->call->bridge : plan->team;
}

static void start_send(struct hw_plan *plan, struct hw_step *step) {
    struct hw_team *team = message_team(plan);
    int tag = hw_signature_tag(&plan->signature);
    bool waits = plan->signature.sequence % CALLS_AHEAD == 0;
    if (!waits && !step->from.layout &&
        hw_send_now(team, HW_CHANNEL_COLLECTIVE, step->rank, tag, step->from.base, step->from.size))
        hw_completion_init(&step->send.done, 0);
    else
        hw_send_start(&step->send, team, HW_CHANNEL_COLLECTIVE, step->rank, tag, &step->from,
                      waits ? HW_SEND_SYNCHRONOUS : HW_SEND_STANDARD);
}

/* Calls run in order and messages never overtake, so a receive can take any tag and check it. */
static void check_receipt(const struct hw_plan *plan, const struct hw_step *step) {
    const struct hw_status *status = &step->receive.status;
    if (HW_UNLIKELY(status->tag != hw_signature_tag(&plan->signature)))
        hw_mismatch_of_tag(message_team(plan), &plan->signature, step->rank, status->tag);
    if (HW_UNLIKELY(status->size != step->to.size))
        hw_mismatch_of_size(message_team(plan), plan->call, plan->signature.what, step->rank,
                            step->to.size, status->size);
}

/* Returns whether all the steps that have started are done. */
static bool settle(struct hw_plan *plan) {
    for (; plan->settled < plan->started; plan->settled++) {
        const struct hw_step *step = &plan->steps[plan->settled];
        if (step->kind == SEND && !hw_completion_is_done(&step->send.done))
            return false;
        if (step->kind == RECEIVE) {
            if (!hw_completion_is_done(&step->receive.done))
                return false;
            check_receipt(plan, step);
        }
    }
    return true;
}

static enum hw_progress advance_inner(struct hw_plan *plan, const struct hw_step *step) {
    if (!plan->inner)
        plan->inner = hw_coll_run_begin(step->inner.team, &step->inner.call, plan->signature.what);
    enum hw_progress progress = hw_coll_run_advance(plan->inner);
    if (progress == HW_FINISHED)
        plan->inner = NULL;
    return progress;
}

static enum hw_progress take_step(struct hw_plan *plan, struct hw_step *step) {
    const struct hw_reduction *reduction = plan->call->reduction;
    if (step->kind > RECEIVE && !settle(plan))
        return HW_IDLE;
    switch (step->kind) {
    case SEND:
        start_send(plan, step);
        break;
    case RECEIVE:
        hw_receive_start(&step->receive, message_team(plan), HW_CHANNEL_COLLECTIVE, step->rank,
                         HW_ANY, &step->to);
        break;
    case WAIT:
        break;
    case COPY:
        hw_copy_own_part(plan->team, plan->call, plan->signature.what, step->to, step->from);
        break;
    case COMBINE:
        if (step->to.size)
            hw_reduce(reduction, step->to.base, step->from.base, step->right,
                      step->to.size / reduction->item_size);
        break;
    case CALL:
        return advance_inner(plan, step);
    case ACTION:
        step->action.function(plan->team, step->action.argument);
        break;
    }
    return HW_FINISHED;
}

enum hw_progress hw_plan_advance(struct hw_plan *plan) {
    enum hw_progress overall = HW_IDLE;
    for (; plan->started < plan->count; plan->started++) {
        enum hw_progress progress = take_step(plan, &plan->steps[plan->started]);
        if (progress != HW_FINISHED)
            return progress == HW_IDLE ? overall : progress;
        overall = HW_ADVANCED;
    }
    if (!settle(plan))
        return overall;
    end(plan);
    return HW_FINISHED;
}
