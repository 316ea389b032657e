/* Waiting on slots when ranks outnumber cores. A rank that yields is back only after all others of
 * its core have had a turn. So it first lingers, if what it waits for is about to happen on another
 * core. Relaxed throughout: it only tunes. */
#include "coll/slots.h"

#include "base/clock.h"
#include "core/wait.h"

#include <sched.h>

enum {
    LINGERING = 2 * HW_MICROSECOND, /* a little more than a switch takes */
    /* After so many yields the others are doing something else, for which they need the core. */
    HOPEFUL_YIELDS = 4,
};

static int cpu_of(const struct hw_slots *slots, int rank) {
    return atomic_load_explicit(&slots->shared->boards[rank].cpu, memory_order_relaxed);
}

static bool is_running(const struct hw_slots *slots, int rank) {
    return !atomic_load_explicit(&slots->shared->boards[rank].has_yielded, memory_order_relaxed);
}

/* Where all wait for all, the ranks that have posted would only pass the core on. */
static bool nobody_needs(int cpu, struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    if (!call->has_posted || hw_kind_may_run_ahead(call->call->kind) || call->call->neighbors)
        return false;
    for (int rank = call->awaited; rank < slots->size; rank++)
        if (rank != slots->rank && cpu_of(slots, rank) == cpu && !hw_slots_has_posted(slots, rank))
            return false;
    return true;
}

static bool is_worth_lingering(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    int cpu = sched_getcpu();
    if (cpu_of(slots, slots->rank) != cpu)
        atomic_store_explicit(&slots->own->cpu, cpu, memory_order_relaxed);
    return cpu_of(slots, call->awaited) != cpu &&
           (is_running(slots, call->awaited) || nobody_needs(cpu, call));
}

void hw_slots_run_in_crowd(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    struct hw_waiter waiter = hw_waiter(slots->team->lane);
    uint64_t linger_until = 0;
    unsigned yields = 0;
    for (enum hw_progress progress; (progress = hw_slots_advance(call)) != HW_FINISHED;) {
        if (progress == HW_ADVANCED) {
            hw_waiter_refresh(&waiter);
            linger_until = yields = 0;
        }
        if (yields < HOPEFUL_YIELDS && is_worth_lingering(call)) {
            uint64_t now = hw_now();
            linger_until = linger_until ? linger_until : now + LINGERING;
            if (now < linger_until) {
                hw_cpu_relax();
                continue;
            }
        }
        atomic_store_explicit(&slots->own->has_yielded, true, memory_order_relaxed);
        hw_wait_step_for(&waiter, (struct hw_awaited){HW_AWAITS_COLLECTIVE, .team = slots->team});
        atomic_store_explicit(&slots->own->has_yielded, false, memory_order_relaxed);
        linger_until = 0;
        yields++;
    }
}
