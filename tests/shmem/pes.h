/* Who is who in a test. */
#pragma once

#include "support/check.h"
#include "support/random.h"

#include <shmem.h>
#include <string.h>

enum { MAX_PES = 16 };

static int me, pes, next, previous;

static inline void meet_pes(void) {
    me = shmem_my_pe();
    pes = shmem_n_pes();
    next = (me + 1) % pes;
    previous = (me + pes - 1) % pes;
    CHECK(pes <= MAX_PES);
}
