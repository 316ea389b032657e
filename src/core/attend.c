#include "core/attend.h"

#include "boot/boot.h"
#include "core/wait.h"

enum {
    /* Longer than most polls, and about what it costs to wake the helper. */
    PROMISE = 12 * HW_MICROSECOND,
    /* Each renewal costs the origins a cache miss. */
    RENEWAL = PROMISE / 3,
    EARLY_VISITS = 128, /* enough for the few short waits that end an epoch */
    /* One request mostly follows another, so the next visits stay a little longer. */
    EAGER_VISITS = 16,
    POLLS_PER_EAGER_VISIT = 16,
    /* An attending rank answers within these, so reading the clock would only delay that. */
    PATIENT_POLLS = 64,
};

atomic_bool hw_attends;
atomic_uint hw_early_visits;

static bool is_program_serving; /* guarded by the service lane */

static void renew_promise(void) {
    _Atomic uint64_t *until = &hw_arena_members[hw_job.local_rank].attends_until;
    uint64_t next = hw_now() + PROMISE;
    /* The difference wraps if a copy has ended sooner than was promised. */
    if (next - atomic_load_explicit(until, memory_order_relaxed) >= RENEWAL)
        atomic_store_explicit(until, next, memory_order_relaxed);
}

bool hw_attend(bool renews_promise) {
    struct hw_lane *lane = hw_lane_if_open(HW_SERVICE_LANE);
    if (!hw_lock_try(&lane->lock))
        return false;
    static unsigned eager_visits; /* that are left; guarded by the lane */
    bool advanced = false;
    is_program_serving = true;
    for (int polls = eager_visits ? POLLS_PER_EAGER_VISIT : 1; polls && !advanced; polls--)
        advanced = hw_lane_poll_held(lane);
    is_program_serving = false;
    eager_visits = advanced ? EAGER_VISITS : eager_visits - (eager_visits > 0);
    hw_lock_release(&lane->lock);
    if (advanced || renews_promise)
        renew_promise();
    return advanced;
}

void hw_attend_soon(void) {
    if (!atomic_load_explicit(&hw_attends, memory_order_relaxed))
        return;
    renew_promise();
    atomic_store_explicit(&hw_early_visits, EARLY_VISITS, memory_order_relaxed);
}

bool hw_attend_once(void) {
    struct hw_lane *lane = hw_lane_if_open(HW_SERVICE_LANE);
    if (!lane || !hw_lock_try(&lane->lock))
        return false;
    unsigned left = atomic_load_explicit(&hw_early_visits, memory_order_relaxed);
    atomic_store_explicit(&hw_early_visits, left - (left > 0), memory_order_relaxed);
    bool advanced = hw_lane_poll_held(lane);
    hw_lock_release(&lane->lock);
    return advanced;
}

void hw_attend_renew(void) {
    if (is_program_serving)
        renew_promise();
}

void hw_attend_through_copy(size_t size) {
    enum { BYTES_PER_NANOSECOND = 4 }; /* of a slow one */
    uint64_t time = PROMISE + hw_min(size / BYTES_PER_NANOSECOND, HW_MILLISECOND);
    atomic_store_explicit(&hw_arena_members[hw_job.local_rank].attends_until, hw_now() + time,
                          memory_order_relaxed);
}

bool hw_attend_as_helper(void) {
    struct hw_lane *lane = hw_lane_if_open(HW_SERVICE_LANE);
    /* It must look for itself before it sleeps: the holder may be about to leave its wait. */
    hw_lock_take(&lane->lock);
    bool advanced = hw_lane_poll_held(lane);
    hw_lock_release(&lane->lock);
    return advanced;
}

static void end_hush(struct hw_hush *hush) {
    hush->link->bell = hush->bell;
    hush->link = NULL;
    if (!hush->is_answered)
        hw_bell_ring(hush->bell);
}

static enum hw_progress watch(struct hw_task *task) {
    struct hw_hush *hush = HW_CONTAINER_OF(task, struct hw_hush, watch);
    bool looks = ++hush->polls > PATIENT_POLLS || hw_crowded;
    if (hush->link && (hush->is_answered || (looks && !hw_rank_attends(hush->link->local_rank))))
        end_hush(hush);
    return hush->link ? HW_IDLE : HW_FINISHED;
}

void hw_hush_begin(struct hw_hush *hush, struct hw_link *link) {
    static struct hw_bell silent;
    if (hush->link)
        return;
    hush->link = link;
    hush->bell = link->bell;
    link->bell = &silent;
}

bool hw_hush_review(struct hw_hush *hush, bool may_last) {
    if (!hush->link)
        return false;
    hush->is_answered = false;
    if (!may_last || (!hush->watch.is_scheduled && !hw_rank_attends(hush->link->local_rank))) {
        end_hush(hush);
        return false;
    }
    if (!hush->watch.is_scheduled)
        hush->polls = 0;
    hush->watch.advance = watch;
    hush->watch.holds_lane = true;
    hw_task_schedule(HW_CONTAINER_OF(hush->link->port, struct hw_lane, port), &hush->watch);
    return true;
}
