#include "base/events.h"

atomic_uint hw_events_wanted;

static hw_event_listener *_Atomic the_listener;

void hw_events_listen(hw_event_listener *listener, unsigned wanted) {
    the_listener = listener;
    hw_events_wanted = wanted;
}

void hw_event_announce(enum hw_event event, int64_t first, int64_t second, int64_t third) {
    hw_event_listener *listener = the_listener;
    if (listener)
        listener(event, (const int64_t[HW_EVENT_VALUES]){first, second, third});
}
