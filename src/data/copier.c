#include "data/copier.h"

#include "base/clock.h"

#include <string.h>

enum method {
    BY_LIBRARY, /* memcpy, whose string instruction can write lines without reading them */
    BY_VECTORS,
    BY_STREAMING,
    METHODS
};

enum { PERIOD = 2048, WARM_UP = 64 };

static void copy_by(enum method method, void *to, const void *from, size_t size) {
    if (method == BY_LIBRARY)
        memcpy(to, from, size);
    else if (method == BY_VECTORS)
        hw_copy(to, from, size);
    else
        hw_copy_streaming(to, from, size);
}

static HW_COLD uint64_t time_copy(enum method method, void *to, const void *from, size_t size) {
    hw_drain_stores();
    uint64_t start = hw_now();
    copy_by(method, to, from, size);
    hw_drain_stores();
    uint64_t time = hw_now() - start;
    /* Streaming also slows the reader, who then fetches from memory. */
    return method == BY_STREAMING ? time + time / 4 : time;
}

void hw_copier_run(struct hw_contest *contest, void *to, const void *from, size_t size,
                   bool is_for_peer) {
    unsigned methods = is_for_peer ? METHODS : BY_STREAMING;
    struct hw_turn turn = hw_contest_turn(contest, methods, PERIOD, WARM_UP);
    if (turn.is_trial)
        hw_contest_score(contest, methods, turn.method, time_copy(turn.method, to, from, size),
                         size);
    else
        copy_by(turn.method, to, from, size);
}
