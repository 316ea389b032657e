#include "base/events.h"

#include "base/lock.h"

atomic_uint hw_events_wanted;
_Thread_local unsigned hw_events_muted;

static hw_event_listener *_Atomic listeners[HW_LISTENERS];

void hw_events_listen(enum hw_listener who, hw_event_listener *hear, unsigned wanted) {
    static struct hw_lock lock;
    unsigned shift = who * HW_EVENTS, all = (1U << HW_EVENTS) - 1;
    hw_lock_take(&lock);
    listeners[who] = hear;
    hw_events_wanted = (hw_events_wanted & ~(all << shift)) | wanted << shift;
    hw_lock_release(&lock);
}

void hw_event_announce(enum hw_event event, int64_t first, int64_t second, int64_t third) {
    for (enum hw_listener who = 0; who < HW_LISTENERS; who++) {
        hw_event_listener *hear = hw_event_is_wanted_by(who, event) ? listeners[who] : NULL;
        if (hear) /* a thread may see the bit before the listener */
            hear(event, (const int64_t[HW_EVENT_VALUES]){first, second, third});
    }
}
