#include "core/region/helper.h"

#include "base/thread.h"
#include "boot/boot.h"
#include "core/route.h"
#include "core/wait.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static atomic_bool is_running, should_stop;

static void *serve(void *lane) {
    for (struct hw_waiter waiter = hw_waiter(lane);
         !atomic_load(&should_stop) || hw_routes_are_busy(lane);)
        hw_wait_step(&waiter);
    return NULL;
}

void hw_helper_start(void) {
    pthread_mutex_lock(&mutex);
    if (!atomic_exchange(&is_running, true)) {
        atomic_store(&should_stop, false);
        hw_wait_share_core(hw_job.node_count > 1);
        thread = hw_thread_start("hawser-helper", serve, hw_lane(HW_SERVICE_LANE));
    }
    pthread_mutex_unlock(&mutex);
}

void hw_helper_stop(void) {
    pthread_mutex_lock(&mutex);
    if (atomic_load(&is_running)) {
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
