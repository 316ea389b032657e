#include "core/region/helper.h"

#include "base/clock.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "core/attend.h"
#include "core/route.h"
#include "core/wait.h"

#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static atomic_bool is_running, should_stop;

/* From Linux 6.12 on, a thread that wakes takes the core from one with a longer time slice. Older
 * kernels ignore this, and favour a thread that has slept by themselves. */
static void ask_for_short_slices(void) {
    /* The kernel's sched_attr, which only recent C libraries declare. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = 100 * HW_MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static bool has_replies_left(struct hw_lane *lane) {
    hw_lock_take(&lane->lock);
    bool has_some = hw_routes_are_busy(lane);
    hw_lock_release(&lane->lock);
    return has_some;
}

static void *serve(void *lane) {
    /* Across nodes the helper more often takes turns with a program that waits, which this slows.
     */
    if (hw_job.node_count == 1)
        ask_for_short_slices();
    for (struct hw_waiter waiter = hw_waiter(lane);
         !atomic_load(&should_stop) || has_replies_left(lane);)
        hw_wait_step_as_helper(&waiter);
    return NULL;
}

void hw_helper_start(void) {
    pthread_mutex_lock(&mutex);
    if (!atomic_exchange(&is_running, true)) {
        atomic_store(&should_stop, false);
        hw_wait_share_core(hw_job.node_count > 1);
        thread = hw_thread_start("hawser-helper", serve, hw_lane(HW_SERVICE_LANE));
        hw_attends = hw_job.node_count == 1;
    }
    pthread_mutex_unlock(&mutex);
}

void hw_helper_stop(void) {
    pthread_mutex_lock(&mutex);
    if (atomic_load(&is_running)) {
        hw_attends = false;
        atomic_store(&should_stop, true);
        hw_bell_ring(hw_lane(HW_SERVICE_LANE)->port.bell);
        pthread_join(thread, NULL);
        hw_wait_share_core(false);
        atomic_store(&is_running, false);
    }
    pthread_mutex_unlock(&mutex);
}

bool hw_helper_is_running(void) {
    return atomic_load(&is_running);
}
