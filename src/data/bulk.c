/* The C library chooses its method by fixed thresholds. On Zen 5 a string instruction beats that by
 * a third while the data fits the shared cache, and streaming stores do beyond; on Zen 3 the string
 * instruction can be several times slower. So a contest decides. */
#include "data/bulk.h"

#include "base/clock.h"
#include "base/contest.h"
#include "data/copy.h"

enum method { BY_LIBRARY, BY_RIVAL, METHODS };
enum { BEYOND_CACHE = 24 * HW_MIB, PERIOD = 256, WARM_UP = 1 };

static void copy_by(enum method method, void *to, const void *from, size_t size) {
    bool overlaps =
        (uintptr_t)to - (uintptr_t)from < size || (uintptr_t)from - (uintptr_t)to < size;
    if (method == BY_LIBRARY || overlaps)
        memmove(to, from, size);
    else if (size < BEYOND_CACHE)
        hw_copy_by_string(to, from, size);
    else
        hw_copy_streaming(to, from, size);
}

void hw_copy_by_contest(void *to, const void *from, size_t size) {
    static _Thread_local struct hw_contest contests[2];
    struct hw_contest *contest = &contests[size >= BEYOND_CACHE];
    struct hw_turn turn = hw_contest_turn(contest, METHODS, PERIOD, WARM_UP);
    uint64_t start = turn.is_trial ? hw_now() : 0;
    copy_by(turn.method, to, from, size);
    if (turn.is_trial)
        hw_contest_score(contest, METHODS, turn.method, hw_now() - start, size);
}
