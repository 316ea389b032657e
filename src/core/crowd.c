#include "core/crowd.h"

#include "base/clock.h"
#include "boot/boot.h"
#include "core/wait.h"
#include "transport/shm/arena.h"

#include <sched.h>

enum {
    YIELDS_PER_SPREAD = 64,
    /* The scheduler may have had a reason, such as another job, so it is not overruled often. */
    TIME_BETWEEN_MOVES = 10 * HW_MILLISECOND,
    /* A rank stays away from a stranger for longer each time that it is soon met again. */
    SHORTEST_ABSENCE = HW_MILLISECOND,
    LONGEST_ABSENCE = 256 * HW_MILLISECOND,
    ABSENCE_GROWTH = 4,
    SOON = 2 * TIME_BETWEEN_MOVES,
    /* A yield is lost if a stranger keeps the core for about a time slice. A rank that computes for
     * that long looks like one now and then, and a process that never waits does in every few. */
    LOST_YIELD = 600 * HW_MICROSECOND,
    /* Across nodes, waiters yield from the start, for the helper's sake. If that finds nobody, the
     * next few polls follow each other directly. */
    EMPTY_YIELD = HW_MICROSECOND,
    TIME_ALONE = 5 * HW_MICROSECOND,
    SUSPICION_PER_LOSS = 4,
    CERTAINTY = 3 * SUSPICION_PER_LOSS,
    /* Each further loss doubles the time until the next try. */
    SHORTEST_ABSTINENCE = 4 * HW_MILLISECOND,
    LONGEST_ABSTINENCE = 256 * HW_MILLISECOND,
};

static _Thread_local struct {
    unsigned count, suspicion;
    uint64_t abstinence, resume_at, alone_until;
    uint64_t absence, absent_until, spread_at;
} yields;

static int nth_cpu(const cpu_set_t *cpus, int index) {
    int cpu = 0;
    while (!CPU_ISSET(cpu, cpus) || index-- > 0)
        cpu++;
    return cpu;
}

/* False unless this thread may use several cores, and ranks outnumber those. */
static bool find_shared_cpus(cpu_set_t *allowed) {
    return sched_getaffinity(0, sizeof *allowed, allowed) == 0 && CPU_COUNT(allowed) > 1 &&
           CPU_COUNT(allowed) < hw_job.local_size;
}

/* The thread stays free to run on the others. */
static void move_to(const cpu_set_t *wanted, const cpu_set_t *allowed) {
    sched_setaffinity(0, sizeof *wanted, wanted);
    sched_setaffinity(0, sizeof *allowed, allowed);
}

/* When ranks outnumber cores, a round lasts until every rank of the fullest core has had a turn.
 * The scheduler seldom evens out ranks that only yield, so each moves itself to a core of its own
 * choosing from time to time. Neighbours choose different cores, so that one can answer while the
 * other still runs. */
static HW_COLD void spread(uint64_t now) {
    cpu_set_t allowed;
    if (now < hw_max(yields.spread_at, yields.absent_until) || !find_shared_cpus(&allowed))
        return;
    int home = nth_cpu(&allowed, hw_job.local_rank % CPU_COUNT(&allowed));
    if (home == sched_getcpu())
        return;
    cpu_set_t only_home;
    CPU_ZERO(&only_home);
    CPU_SET(home, &only_home);
    move_to(&only_home, &allowed);
    yields.spread_at = now + TIME_BETWEEN_MOVES;
}

/* One rank beside a stranger holds up every round for a time slice. A fuller core costs it only
 * some switches. */
static void leave_core(uint64_t now) {
    yields.absence = now < yields.absent_until + SOON
                         ? hw_min(ABSENCE_GROWTH * yields.absence, LONGEST_ABSENCE)
                         : SHORTEST_ABSENCE;
    yields.absent_until = hw_max(now, yields.resume_at) + yields.absence;
    cpu_set_t allowed;
    if (!find_shared_cpus(&allowed))
        return;
    cpu_set_t others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    move_to(&others, &allowed);
}

static HW_COLD void note_loss(uint64_t now) {
    yields.suspicion = (unsigned)hw_min(yields.suspicion + SUSPICION_PER_LOSS, CERTAINTY);
    if (yields.suspicion == CERTAINTY) {
        yields.abstinence =
            hw_min(hw_max(2 * yields.abstinence, SHORTEST_ABSTINENCE), LONGEST_ABSTINENCE);
        yields.resume_at = now + yields.abstinence;
    }
    if (hw_crowded)
        leave_core(now);
}

/* Yields, and returns the time after. Ranks that compute in turn make a yield long too, but then
 * the core passes straight from each to the next. Relaxed throughout: it only tunes. */
static uint64_t yield_among_ranks(uint64_t now, bool *is_lost) {
    atomic_store_explicit(&hw_arena_own_core()->released_at, now, memory_order_relaxed);
    sched_yield();
    uint64_t after = hw_now();
    struct hw_arena_core *core = hw_arena_own_core();
    uint64_t released_at = atomic_load_explicit(&core->released_at, memory_order_relaxed);
    atomic_store_explicit(&core->released_at, 0, memory_order_relaxed);
    if (released_at >= now && after >= released_at + LOST_YIELD)
        atomic_store_explicit(&core->lost_at, after, memory_order_relaxed);
    *is_lost = after - now >= LOST_YIELD &&
               atomic_load_explicit(&core->lost_at, memory_order_relaxed) > now;
    return after;
}

void hw_crowd_yield(uint64_t now) {
    if (now < yields.alone_until)
        return;
    if (hw_crowded && ++yields.count % YIELDS_PER_SPREAD == 0)
        spread(now);
    bool is_lost;
    uint64_t after = yield_among_ranks(now, &is_lost);
    if (hw_job.node_count > 1 && !hw_crowded && after - now < EMPTY_YIELD)
        yields.alone_until = after + TIME_ALONE;
    if (is_lost)
        note_loss(after);
    else if (yields.suspicion > 0 && --yields.suspicion == 0)
        yields.abstinence = 0;
}

bool hw_crowd_yielding_pays(uint64_t now) {
    return now >= yields.resume_at;
}
