/* Moments that a tool may want to hear of. While none does, an event costs one test of a bit. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

/* Beside each: its values. Those of messages concern the program's own, not the collectives'. */
enum hw_event {
    HW_EVENT_EARLY_MESSAGE, /* source, tag, bytes */
    HW_EVENT_RENDEZVOUS,    /* peer, tag, bytes */
    HW_EVENT_PEER_PAUSED,   /* peer, bytes of early messages */
    HW_EVENT_COLLECTIVE,    /* kind, ranks, nanoseconds */
    HW_EVENT_PILE_GREW,     /* none; there are more early messages, of any channel */
    HW_EVENT_WAITED,        /* nanoseconds */
    HW_EVENTS
};

enum { HW_EVENT_VALUES = 3 };

/* Any thread may call it, under any lock. So it takes only locks that nothing nests in. */
typedef void hw_event_listener(enum hw_event event, const int64_t values[HW_EVENT_VALUES]);

enum hw_listener { HW_LISTENER_TOOL, HW_LISTENER_REPORT, HW_LISTENERS };

/* `wanted` has a bit for each event. */
void hw_events_listen(enum hw_listener who, hw_event_listener *hear, unsigned wanted);

/* Each listener has HW_EVENTS bits in these. */
extern atomic_uint hw_events_wanted;
extern _Thread_local unsigned hw_events_muted;

/* Until its next call, this thread acts as if the listener did not want these events. */
HW_INLINE void hw_events_mute(enum hw_listener who, unsigned events) {
    hw_events_muted = events << who * HW_EVENTS;
}

HW_INLINE bool hw_events_include(unsigned bits) {
    /* Relaxed: a thread that is not ordered after the tool's call may miss an event. */
    unsigned wanted = atomic_load_explicit(&hw_events_wanted, memory_order_relaxed) & bits;
    return HW_UNLIKELY(wanted) && wanted & ~hw_events_muted;
}

HW_INLINE bool hw_event_is_wanted_by(enum hw_listener who, enum hw_event event) {
    return hw_events_include(1U << event << who * HW_EVENTS);
}

HW_INLINE bool hw_event_is_wanted(enum hw_event event) {
    _Static_assert(HW_LISTENERS == 2, "a bit for each listener");
    return HW_UNLIKELY(hw_events_include((1U | 1U << HW_EVENTS) << event));
}

HW_COLD void hw_event_announce(enum hw_event event, int64_t first, int64_t second, int64_t third);

HW_INLINE void hw_event_raise(enum hw_event event, int64_t first, int64_t second, int64_t third) {
    if (hw_event_is_wanted(event))
        hw_event_announce(event, first, second, third);
}
