/* `hawser check` runs each section twice on every rank: on one thread, while the core takes no
 * locks, and then on several at once. */
#pragma once

#include "core/team.h"

enum { MOST_THREADS = 256 };

struct worker {
    int thread, threads;
    int rounds;
    struct hw_team *team; /* this thread's own, over all ranks */
    uint64_t random;
};

typedef void section_body(struct worker *worker);

/* primitives.c */
section_body check_heap, check_locks, check_conditions, check_semaphores, check_lifo, check_atomics,
    check_timers;
/* communication.c */
section_body check_hooks, check_completions, check_messages, check_regions, check_collectives;

/* A failure is reported and counted, and the section goes on. */
#define EXPECT(condition) expect(condition, __FILE__, __LINE__, #condition)
void expect(bool holds, const char *file, int line, const char *text);

/* Waits for the rank's other workers. */
void meet_threads(void);

static inline size_t random_below(struct worker *worker, size_t limit) {
    worker->random = hw_mix(worker->random, 0);
    return worker->random % limit;
}
