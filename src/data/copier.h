/* Copies into or out of memory that another core uses, by the fastest method.
 *
 * Which that is differs severalfold between processors, and between near and distant cores of one.
 * A virtual machine hides the distance and changes it. So the caller keeps a contest for each
 * direction to each peer. */
#pragma once

#include "base/contest.h"
#include "data/copy.h"

/* Below this a string instruction's start-up, or a streaming copy's fence, is never won back. */
enum { HW_COPIER_MIN = 2 * HW_KIB };

void hw_copier_run(struct hw_contest *contest, void *to, const void *from, size_t size,
                   bool is_for_peer);

/* `is_for_peer` says that another core reads the copy, so it need not stay in this one's cache. */
HW_INLINE void hw_copier_copy(struct hw_contest *contest, void *to, const void *from, size_t size,
                              bool is_for_peer) {
    if (size < HW_COPIER_MIN)
        hw_copy(to, from, size);
    else
        hw_copier_run(contest, to, from, size, is_for_peer);
}
