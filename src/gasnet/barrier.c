/* GASNet-1's named barriers, as a reduction that takes the largest of each half of a vote.
 *
 * A vote for an id is two halves that add up to AGREED, so the tally does too only if all the ids
 * were equal. An anonymous rank votes zeros, and one that reports a mismatch votes too high. */
#include "base/memory.h"
#include "gasnet/message.h"

#include <gasnet_coll.h>

#define AGREED (UINT64_C(1) << 32)

enum { NAMELESS = GASNET_BARRIERFLAG_ANONYMOUS | GASNET_BARRIERFLAG_UNNAMED };

static enum hw_progress join_once_flushed(struct hw_task *task) {
    struct named_barrier *barrier = HW_CONTAINER_OF(task, struct named_barrier, joining);
    if (!flush_is_done())
        return HW_IDLE;
    hw_coll_start(&barrier->coll, barrier->team, &barrier->done);
    return HW_FINISHED;
}

static struct named_barrier *barrier_of(gex_TM_t tm, const char *call) {
    enter(call);
    core_of(tm, call);
    if (HW_UNLIKELY(!tm->barrier)) {
        struct named_barrier *barrier = tm->barrier = hw_allocate_zeroed(1, sizeof *barrier);
        barrier->team = tm->core;
        barrier->joining = (struct hw_task){.advance = join_once_flushed, .done = &barrier->done};
        barrier->reduction = hw_reduction_of(HW_OP_MAX, HW_UINT64);
        barrier->coll.call =
            (struct hw_coll_call){.kind = HW_COLL_ALLREDUCE,
                                  .send.buffer = hw_bytes(barrier->vote, sizeof barrier->vote),
                                  .receive.buffer = hw_bytes(barrier->tally, sizeof barrier->tally),
                                  .reduction = &barrier->reduction};
    }
    return tm->barrier;
}

static struct named_barrier *vote(gex_TM_t tm, int id, int flags, const char *call) {
    struct named_barrier *barrier = barrier_of(tm, call);
    if (barrier->is_under_way)
        misuse(call, "the last barrier was notified but not waited for");
    barrier->is_under_way = true;
    barrier->vote[0] = flags & NAMELESS ? 0 : (uint32_t)id;
    barrier->vote[1] = flags & NAMELESS ? 0 : AGREED - (uint32_t)id;
    if (flags & GASNET_BARRIERFLAG_MISMATCH)
        barrier->vote[0] = barrier->vote[1] = AGREED;
    flush_other_nodes();
    return barrier;
}

static int conclude(struct named_barrier *barrier, int id, int flags) {
    flush_own_node();
    barrier->is_under_way = false;
    uint64_t sum = barrier->tally[0] + barrier->tally[1];
    bool differs = sum == AGREED && !(flags & NAMELESS) && barrier->tally[0] != (uint32_t)id;
    return sum > AGREED || differs || (flags & GASNET_BARRIERFLAG_MISMATCH)
               ? GASNET_ERR_BARRIER_MISMATCH
               : GASNET_OK;
}

static struct named_barrier *notified(gex_TM_t tm, const char *call) {
    struct named_barrier *barrier = barrier_of(tm, call);
    if (!barrier->is_under_way)
        misuse(call, "no barrier has been notified");
    return barrier;
}

void gasnet_coll_barrier_notify(gex_TM_t tm, int id, int flags) {
    struct named_barrier *barrier = vote(tm, id, flags, "gasnet_barrier_notify");
    if (join_once_flushed(&barrier->joining) == HW_FINISHED)
        return;
    hw_completion_add(&barrier->done, 1);
    hw_task_start(face.lane, &barrier->joining);
}

int gasnet_coll_barrier_wait(gex_TM_t tm, int id, int flags) {
    struct named_barrier *barrier = notified(tm, "gasnet_barrier_wait");
    own_wait(&barrier->done);
    return conclude(barrier, id, flags);
}

int gasnet_coll_barrier_try(gex_TM_t tm, int id, int flags) {
    struct named_barrier *barrier = notified(tm, "gasnet_barrier_try");
    gasnet_AMPoll();
    return hw_completion_is_done(&barrier->done) ? conclude(barrier, id, flags)
                                                 : GASNET_ERR_NOT_READY;
}

int gasnet_coll_barrier(gex_TM_t tm, int id, int flags) {
    struct named_barrier *barrier = vote(tm, id, flags, "gasnet_barrier");
    GASNET_BLOCKUNTIL(flush_is_done());
    own_collective(tm->core, &barrier->coll.call);
    return conclude(barrier, id, flags);
}

void gasnet_barrier_notify(int id, int flags) {
    gasnet_coll_barrier_notify(gasneti_world, id, flags);
}

int gasnet_barrier_wait(int id, int flags) {
    return gasnet_coll_barrier_wait(gasneti_world, id, flags);
}

int gasnet_barrier_try(int id, int flags) {
    return gasnet_coll_barrier_try(gasneti_world, id, flags);
}

int gasnet_barrier(int id, int flags) {
    return gasnet_coll_barrier(gasneti_world, id, flags);
}

int gasnet_barrier_result(int *id) {
    const struct named_barrier *barrier = barrier_of(gasneti_world, __func__);
    if (barrier->is_under_way)
        misuse(__func__, "the barrier has not been waited for");
    *id = (int)(uint32_t)barrier->tally[0];
    return barrier->tally[0] + barrier->tally[1] != AGREED;
}
