/* A thread that runs a file's chores in the order given, while the program computes. It starts with
 * the first chore. */
#pragma once

#include "base/list.h"

#include <pthread.h>

#pragma GCC visibility push(hidden)

struct chore {
    void (*run)(struct chore *chore); /* may free the chore */
    struct hw_list queued;
};

struct background {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct hw_list queue;
    pthread_t thread;
    bool has_thread, should_end;
};

void background_init(struct background *background);
void background_add(struct background *background, struct chore *chore);
/* Returns when all chores are done and the thread has gone. More may be added afterwards. */
void background_finish(struct background *background);

#pragma GCC visibility pop
