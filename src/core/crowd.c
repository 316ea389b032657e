#include "core/crowd.h"

#include "base/clock.h"
#include "boot/boot.h"

#include <sched.h>

/* The scheduler may have had a reason, such as another job, so it is not overruled often. */
enum { TIME_BETWEEN_MOVES = 10 * HW_MILLISECOND };

static int nth_cpu(const cpu_set_t *cpus, int index) {
    int cpu = 0;
    while (!CPU_ISSET(cpu, cpus) || index-- > 0)
        cpu++;
    return cpu;
}

void hw_crowd_spread(void) {
    static _Thread_local uint64_t moved_at;
    uint64_t now = hw_now();
    cpu_set_t allowed;
    if (now - moved_at < TIME_BETWEEN_MOVES || sched_getaffinity(0, sizeof allowed, &allowed) ||
        CPU_COUNT(&allowed) >= hw_job.local_size)
        return;
    int home = nth_cpu(&allowed, hw_job.local_rank * CPU_COUNT(&allowed) / hw_job.local_size);
    if (home == sched_getcpu())
        return;
    cpu_set_t only_home;
    CPU_ZERO(&only_home);
    CPU_SET(home, &only_home);
    sched_setaffinity(0, sizeof only_home, &only_home);
    sched_setaffinity(0, sizeof allowed, &allowed);
    moved_at = now;
}
