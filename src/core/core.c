#include "core/core.h"

#include "base/crash.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "core/deadlock/deadlock.h"
#include "core/protocol.h"
#include "core/region/heap.h"
#include "core/region/helper.h"
#include "core/wait.h"

#include <pthread.h>

static pthread_mutex_t life = PTHREAD_MUTEX_INITIALIZER;
static atomic_int users;

void (*hw_core_before_stop)(void);

/* The transports outlive a stop, so that starting again needs nothing from the other ranks. */
static void start_transports(void) {
    /* A crowded rank posts every receive, and so shows it to ASan. Valgrind runs one thread at a
     * time. */
    hw_crowded = hw_job.host_ranks > hw_job.host_cores || hw_under_asan || hw_under_memcheck;
    hw_wait_share_core(false);
    hw_protocol_start();
    hw_deadlock_start();
    hw_transport_start();
    hw_lane(0);
}

/* The helper thread reads the flag, and must not see it change between a guard and its end. */
static void allow_threads(void) {
    bool had_helper = hw_helper_is_running();
    hw_helper_stop();
    hw_threaded = true;
    if (had_helper)
        hw_helper_start();
}

void hw_core_allow_threads(void) {
    pthread_mutex_lock(&life);
    if (!hw_threaded)
        allow_threads();
    pthread_mutex_unlock(&life);
}

void hw_core_start(bool threaded) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_mutex_lock(&life);
    if (threaded && !hw_threaded)
        allow_threads();
    if (users == 0) {
        hw_settings_load();
        hw_boot_start();
        hw_crash_watch();
        pthread_once(&once, start_transports);
        hw_notice_set_running(true);
    }
    users++;
    pthread_mutex_unlock(&life);
}

static void flush(struct hw_lane *lane) {
    for (struct hw_waiter waiter = hw_waiter(lane);; hw_wait_step(&waiter)) {
        hw_lane_enter(lane);
        bool busy = hw_routes_are_busy(lane);
        hw_lane_leave(lane);
        if (!busy)
            return;
    }
}

void hw_core_stop(void) {
    if (users == 1 && hw_core_before_stop)
        hw_core_before_stop();
    for (int index = 0; index < HW_PROGRAM_LANES; index++)
        if (hw_lane_if_open(index))
            flush(hw_lane(index));
    pthread_mutex_lock(&life);
    if (--users == 0) {
        hw_helper_stop();
        hw_heap_end_sweeper();
        hw_transport_stop();
        hw_boot_finish();
        hw_notice_set_running(false);
    }
    pthread_mutex_unlock(&life);
}

bool hw_core_is_running(void) {
    return users > 0;
}
