#include "core/wait.h"

#include "base/clock.h"
#include "base/events.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "core/attend.h"
#include "core/budget.h"
#include "core/crowd.h"
#include "core/deadlock/deadlock.h"
#include "transport/shm/arena.h"

enum {
    /* Some microseconds, which is longer than a running peer takes to answer. */
    POLLS_BEFORE_YIELD = 1024,
    /* A wait for a message that is on its way ends before it looks at the service lane. */
    POLLS_BEFORE_ATTENDING = 32,
    POLLS_PER_PROMISE = 32,
    /* Threads visit each other's lanes this seldom, in case nobody else is there. */
    POLLS_PER_SWEEP = 512,
    /* From arming the bell to sleeping: time for news that was sent without ringing to arrive. */
    GRACE = 5 * HW_MICROSECOND,
    LONGEST_SLEEP = 100 * HW_MILLISECOND,
    LONGEST_UNANNOUNCED_SLEEP = HW_MILLISECOND,
    /* The helper's, across nodes, where a poll alone takes a good part of this grace. */
    HELPER_GRACE = HW_MICROSECOND,
    RECENTLY = 100 * HW_MICROSECOND,
    HELPER_SHORTEST_SLEEP = 10 * HW_MILLISECOND,
};

bool hw_crowded;

/* Relaxed throughout: it only tunes. */
static atomic_uint polls_before_yield = POLLS_BEFORE_YIELD;

static _Atomic uint64_t yielded_at;
static atomic_int sleepers, nappers; /* the program's threads, announced and not */

static _Thread_local unsigned polls_since_sweep;
static _Thread_local int polls_until_notice;

static HW_NOINLINE bool sweep_other_lanes(const struct hw_lane *own, bool is_due) {
    if (own->port.lane == HW_SERVICE_LANE)
        return false;
    if (hw_threaded && !is_due && ++polls_since_sweep < POLLS_PER_SWEEP)
        return false;
    polls_since_sweep = 0;
    bool advanced = false;
    for (int index = 0; index < HW_PROGRAM_LANES; index++) {
        struct hw_lane *lane = hw_lane_if_open(index);
        if (lane && lane != own)
            advanced |= hw_lane_poll(lane, NULL);
    }
    return advanced;
}

HW_INLINE bool has_other_lanes(void) {
    return atomic_load_explicit(&hw_program_lanes_open, memory_order_relaxed) > 1;
}

void hw_wait_share_core(bool shares) {
    atomic_store_explicit(&polls_before_yield, shares || hw_crowded ? 0 : POLLS_BEFORE_YIELD,
                          memory_order_relaxed);
}

HW_INLINE unsigned spin_limit(void) {
    return atomic_load_explicit(&polls_before_yield, memory_order_relaxed);
}

/* Each sleep is a fraction of the wait so far, which bounds what a missed wake-up can cost. */
static uint64_t sleep_limit(const struct hw_waiter *waiter, uint64_t waited) {
    return hw_min(waited / 4 + GRACE,
                  waiter->is_unannounced ? LONGEST_UNANNOUNCED_SLEEP : LONGEST_SLEEP);
}

static void sleep_counted(struct hw_waiter *waiter, uint64_t waited, uint64_t limit) {
    struct hw_port *port = &waiter->lane->port;
    atomic_int *count = waiter->is_unannounced ? &nappers : &sleepers;
    *count += port->lane != HW_SERVICE_LANE;
    bool is_long = waiter->serial && port->lane != HW_SERVICE_LANE;
    is_long |= waited >= HW_LONG_WAIT;
    if (is_long ? hw_deadlock_sleep(waiter, limit) : hw_port_sleep(port, waiter->ticket, limit)) {
        waiter->ticket = 0;
        /* Over TCP, polls move a peer's RDMA transfers without showing it. */
        if (hw_job.node_count > 1)
            waiter->idle_polls = 0;
    }
    *count -= port->lane != HW_SERVICE_LANE;
}

static void yield_at(uint64_t now) {
    atomic_store_explicit(&yielded_at, now, memory_order_relaxed);
    hw_crowd_yield(now);
}

/* A thread that yields to a program that computes loses the core for milliseconds, where one that
 * sleeps gets it back when woken. So the helper stays awake only while the program waits. */
static void rest_helper(struct hw_waiter *waiter, uint64_t now) {
    uint64_t waited = now - waiter->idle_since;
    bool program_waits = sleepers || nappers ||
                         now < atomic_load_explicit(&yielded_at, memory_order_relaxed) + RECENTLY;
    if (program_waits && hw_crowd_yielding_pays(now) && !hw_rank_attends(hw_job.local_rank) &&
        waited < (uint64_t)hw_settings.spin_microseconds * HW_MICROSECOND) {
        hw_crowd_yield(now);
        return;
    }
    if (!waiter->ticket) {
        waiter->ticket = hw_bell_arm(waiter->lane->port.bell);
        waiter->armed_at = now;
    } else if (now - waiter->armed_at >= HELPER_GRACE) {
        sleep_counted(waiter, waited, hw_max(sleep_limit(waiter, waited), HELPER_SHORTEST_SLEEP));
    }
}

static HW_NOINLINE void rest(struct hw_waiter *waiter) {
    uint64_t now = hw_now();
    if (waiter->idle_polls <= POLLS_BEFORE_YIELD) {
        waiter->idle_polls = POLLS_BEFORE_YIELD + 1;
        waiter->idle_since = now;
        waiter->ticket = 0;
    }
    if (waiter->lane->port.lane == HW_SERVICE_LANE) {
        rest_helper(waiter, now);
        return;
    }
    if (has_other_lanes() && sweep_other_lanes(waiter->lane, true))
        waiter->idle_since = now;

    struct hw_bell *bell = waiter->lane->port.bell;
    uint64_t waited = now - waiter->idle_since;
    if (waited < (uint64_t)hw_settings.spin_microseconds * HW_MICROSECOND &&
        hw_crowd_yielding_pays(now)) {
        yield_at(now);
    } else if (!waiter->ticket) {
        hw_budget_note_sleep(waiter->lane);
        waiter->ticket = hw_bell_arm(bell);
        waiter->armed_at = now;
    } else if (now - waiter->armed_at >= GRACE) {
        sleep_counted(waiter, waited, sleep_limit(waiter, waited));
    }
}

HW_INLINE bool attend(const struct hw_waiter *waiter) {
    unsigned polls = waiter->idle_polls;
    /* Acquire pairs with the start of the helper, which opened the lane. */
    if (HW_LIKELY(!atomic_load_explicit(&hw_attends, memory_order_acquire)))
        return false;
    if (polls < POLLS_BEFORE_ATTENDING)
        return hw_attend_early();
    return hw_attend(polls % POLLS_PER_PROMISE == 0 || polls >= spin_limit());
}

HW_INLINE void step(struct hw_waiter *waiter) {
    if (hw_lane_poll(waiter->lane, waiter->until))
        waiter->idle_polls = 0;
    else if (attend(waiter))
        waiter->idle_polls = POLLS_BEFORE_ATTENDING + 1;
    else if (HW_LIKELY(waiter->idle_polls < spin_limit()))
        waiter->idle_polls++;
    else
        rest(waiter);
    if (HW_UNLIKELY(has_other_lanes()))
        sweep_other_lanes(waiter->lane, false);
}

/* Reading the clock would lengthen a short wait, so one that spins is timed only from its first
 * microsecond or so on, and then only every so many polls. */
static HW_NOINLINE void timed_step(struct hw_waiter *waiter) {
    enum { FIRST_POLLS = 256, POLLS_PER_READING = 64, POLLS_PER_ADVANCE = 32 };
    if (waiter->untimed_polls < FIRST_POLLS && waiter->idle_polls < spin_limit() &&
        hw_job.node_count == 1) {
        step(waiter);
        waiter->untimed_polls += waiter->idle_polls ? 1 : POLLS_PER_ADVANCE;
        return;
    }
    uint64_t start = waiter->timed_at ? waiter->timed_at : hw_now();
    step(waiter);
    waiter->timed_at = hw_now();
    waiter->untimed_polls = FIRST_POLLS - POLLS_PER_READING;
    if (waiter->lane->port.lane != HW_SERVICE_LANE)
        hw_event_announce(HW_EVENT_WAITED, (int64_t)(waiter->timed_at - start), 0, 0);
}

HW_INLINE void observed_step(struct hw_waiter *waiter) {
    if (hw_event_is_wanted(HW_EVENT_WAITED))
        timed_step(waiter);
    else
        step(waiter);
}

void hw_wait_step(struct hw_waiter *waiter) {
    observed_step(waiter);
}

void hw_wait_step_as_helper(struct hw_waiter *waiter) {
    if (hw_attend_as_helper())
        waiter->idle_polls = 0;
    else if (waiter->idle_polls < spin_limit() &&
             (waiter->idle_polls % POLLS_PER_PROMISE || !hw_rank_attends(hw_job.local_rank)))
        waiter->idle_polls++;
    else
        rest(waiter);
}

void hw_wait_pending(struct hw_lane *lane, const struct hw_completion *completion) {
    struct hw_waiter waiter = {.lane = lane, .until = completion};
    do
        observed_step(&waiter);
    while (!hw_completion_is_done(completion));
    hw_checker_note_order();
}

void hw_poll(struct hw_lane *lane) {
    bool advanced = hw_lane_poll(lane, NULL);
    if (HW_UNLIKELY(has_other_lanes()))
        advanced |= sweep_other_lanes(lane, false);
    if (!advanced && HW_UNLIKELY(--polls_until_notice < 0))
        polls_until_notice = hw_notice_polls();
    if (HW_UNLIKELY(!spin_limit()) && !advanced)
        yield_at(hw_now());
}

void hw_wake_rank(int local_rank) {
    hw_bell_ring(&hw_arena_members[local_rank].bell);
}

void hw_wake_unannounced(void) {
    if (nappers)
        hw_wake_threads();
}

void hw_wake_threads(void) {
    hw_bell_ring(hw_lane(0)->port.bell);
}
