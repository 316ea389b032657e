/* The courier is a thread that looks after an endpoint whose lanes do not: because they sleep, or
 * because the program is computing. It waits on the endpoint's descriptor, sorts what comes into
 * the mailboxes and rings the lane's bell. So a sleeper needs only that bell, which the ranks of
 * its own node ring too. It runs no handler, and while the lanes poll it only glances at them. */
#include "base/clock.h"
#include "base/fatal.h"
#include "base/thread.h"
#include "transport/ofi/endpoint.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    REMINDER = 500 * HW_MICROSECOND,
    /* In milliseconds. Lanes that have not polled between two glances count as away. */
    GLANCE = 5,
    BLIND_PAUSE = 1, /* between polls of an endpoint that has no descriptor */
    HEALTH_INTERVAL = 500,
    DRAINS_PER_TURN = 16,
};

static struct {
    int nudge;
    pid_t process;
    pthread_t thread;
    atomic_bool should_end;
    uint64_t checked_at, rounds_seen[HW_ENDPOINTS];
} courier;

static void set_reminder(struct hw_endpoint *endpoint) {
    timerfd_settime(endpoint->reminder, 0, &(struct itimerspec){.it_value.tv_nsec = REMINDER},
                    NULL);
}

void hw_courier_remind(struct hw_endpoint *endpoint) {
    /* Stored before the clock is read, so a timer that is not yet due will find it. */
    atomic_store(&endpoint->wants_push, true);
    uint64_t now = hw_now();
    /* Putting the timer off costs far less than a wake-up, and harms no other stream if there is
     * none. One that keeps being refused needs the courier all the same. */
    const struct hw_stream *first =
        HW_CONTAINER_OF(endpoint->waiting.next, struct hw_stream, waiting_node);
    bool may_put_off = endpoint->waiting.next == endpoint->waiting.previous && first->is_held;
    if (endpoint->reminder_due > now + (may_put_off ? REMINDER / 4 : 0))
        return;
    endpoint->reminder_due = now + REMINDER;
    set_reminder(endpoint);
}

void hw_ofi_note_sleep(int lane, bool is_asleep) {
    struct hw_endpoint *endpoint = hw_endpoint_of(lane);
    /* The courier clears the flag and then reads the count, so one of the two sees the other. */
    atomic_fetch_add(&endpoint->sleepers, is_asleep ? 1 : -1);
    if (is_asleep && !atomic_exchange(&endpoint->is_watched, true))
        eventfd_write(courier.nudge, 1);
}

static bool needs_watching(struct hw_endpoint *endpoint, uint64_t *round_seen, bool has_rested) {
    uint64_t round = atomic_load_explicit(&endpoint->round, memory_order_relaxed);
    bool was_watched = atomic_exchange(&endpoint->is_watched, false);
    bool is_away = round == *round_seen && (was_watched || has_rested);
    *round_seen = round;
    if (!is_away && !atomic_load(&endpoint->sleepers))
        return false;
    atomic_store(&endpoint->is_watched, true);
    return true;
}

/* Returns how many milliseconds may pass before the next turn. */
static int serve(struct hw_endpoint *endpoint, struct pollfd *watch) {
    /* Whoever holds it may be about to sleep. */
    if (!hw_endpoint_try_lock(endpoint))
        return BLIND_PAUSE;
    /* A peer's RDMA completes nothing here, but goes faster with a lane that polls for it. */
    if (watch->revents)
        endpoint->lanes_to_wake |= 1U << (endpoint == hw_endpoint_of(0) ? 0 : HW_SERVICE_LANE);
    int pause = 0;
    for (int turn = 0; turn < DRAINS_PER_TURN && !pause; turn++) {
        bool found = hw_endpoint_drain(endpoint, -1);
        hw_endpoint_push(endpoint);
        if (found)
            continue;
        if (hw_endpoint_may_sleep(endpoint)) {
            watch->fd = endpoint->descriptor;
            pause = HEALTH_INTERVAL;
        } else if (endpoint->descriptor < 0) {
            pause = BLIND_PAUSE;
        }
    }
    hw_endpoint_unlock(endpoint);
    return pause;
}

static void push_late(struct hw_endpoint *endpoint) {
    uint64_t expiries;
    if (read(endpoint->reminder, &expiries, sizeof expiries) < 0 || !endpoint->wants_push)
        return;
    if (!hw_endpoint_try_lock(endpoint)) {
        set_reminder(endpoint);
        return;
    }
    hw_endpoint_push(endpoint);
    /* What is still waiting needs a connection, or a buffer. */
    if (!hw_list_is_empty(&endpoint->waiting))
        hw_endpoint_drain(endpoint, -1);
    hw_endpoint_unlock(endpoint);
}

static void check_health(void) {
    if (hw_now() - courier.checked_at < (uint64_t)HEALTH_INTERVAL * HW_MILLISECOND)
        return;
    courier.checked_at = hw_now();
    if (hw_network.is_tcp)
        hw_health_check_descriptors();
    for (int index = 0; index < HW_ENDPOINTS; index++) {
        struct hw_endpoint *endpoint = &hw_network.endpoints[index];
        hw_endpoint_lock(endpoint);
        hw_health_check(endpoint, false);
        hw_endpoint_unlock(endpoint);
    }
}

static void *run(void *unused) {
    enum { REMINDERS = HW_ENDPOINTS, NUDGE = REMINDERS + HW_ENDPOINTS, WATCHES };
    struct pollfd watches[WATCHES] = {[NUDGE] = {courier.nudge, POLLIN, 0}};
    for (int index = 0; index < HW_ENDPOINTS; index++) {
        watches[index].events = POLLIN;
        watches[REMINDERS + index] =
            (struct pollfd){hw_network.endpoints[index].reminder, POLLIN, 0};
    }
    for (uint64_t glanced_at = 0; !courier.should_end;) {
        uint64_t now = hw_now();
        bool has_rested = now - glanced_at >= REMINDER / 2;
        glanced_at = now;
        int pause = HEALTH_INTERVAL;
        for (int index = 0; index < HW_ENDPOINTS; index++) {
            struct hw_endpoint *endpoint = &hw_network.endpoints[index];
            watches[index].fd = -1;
            int limit = needs_watching(endpoint, &courier.rounds_seen[index], has_rested)
                            ? serve(endpoint, &watches[index])
                            : GLANCE;
            pause = limit < pause ? limit : pause;
        }
        poll(watches, WATCHES, pause);
        uint64_t count;
        if (watches[NUDGE].revents)
            eventfd_read(courier.nudge, &count);
        for (int index = 0; index < HW_ENDPOINTS; index++)
            if (watches[REMINDERS + index].revents)
                push_late(&hw_network.endpoints[index]);
        check_health();
    }
    return unused;
}

static int opened(int descriptor) {
    if (descriptor < 0)
        hw_fatal("cannot open the descriptors that the network needs: %m (see ulimit -n)");
    return descriptor;
}

void hw_courier_start(void) {
    for (int index = 0; index < HW_ENDPOINTS; index++)
        hw_network.endpoints[index].reminder =
            opened(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    courier.nudge = opened(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    courier.process = getpid();
    courier.checked_at = hw_now();
    courier.thread = hw_thread_start("hawser-courier", run, NULL);
}

/* libfabric's destructor runs after this one, and no thread may be inside it then. The exiting
 * thread may itself hold a lock, if a signal handler has called exit(). */
__attribute__((destructor)) static void lock_out_threads(void) {
    if (courier.process != getpid())
        return;
    /* Memcheck takes a thread that still runs for a possible leak. */
    if (hw_under_memcheck) {
        courier.should_end = true;
        eventfd_write(courier.nudge, 1);
        pthread_timedjoin_np(courier.thread, NULL, &(struct timespec){time(NULL) + 10, 0});
    }
    uint64_t deadline = hw_now() + HW_SECOND;
    for (int index = 0; index < HW_ENDPOINTS; index++)
        while (!hw_lock_seize(&hw_network.endpoints[index].lock) && hw_now() < deadline)
            sched_yield();
}
