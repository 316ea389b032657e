#include "core/region/helper.h"

#include "base/fatal.h"
#include "core/route.h"
#include "core/wait.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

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
        /* The thread inherits the mask, so no signal can reach it even as it starts. */
        sigset_t all, previous;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &previous);
        int error = pthread_create(&thread, NULL, serve, hw_lane(HW_SERVICE_LANE));
        pthread_sigmask(SIG_SETMASK, &previous, NULL);
        if (error)
            hw_fatal("cannot start the thread that serves remote accesses: %s", strerror(error));
        pthread_setname_np(thread, "hawser-helper");
    }
    pthread_mutex_unlock(&mutex);
}

void hw_helper_stop(void) {
    pthread_mutex_lock(&mutex);
    if (atomic_load(&is_running)) {
        atomic_store(&should_stop, true);
        hw_bell_ring(hw_lane(HW_SERVICE_LANE)->port.bell);
        pthread_join(thread, NULL);
        atomic_store(&is_running, false);
    }
    pthread_mutex_unlock(&mutex);
}

bool hw_helper_is_running(void) {
    return atomic_load(&is_running);
}
