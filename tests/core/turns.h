/* Two ranks of one host take turns by signals, so that each knows when the other is out of the
 * library. */
#pragma once

#include "job.h"

#include <signal.h>
#include <unistd.h>

enum { SKIPPED = 77 };

static pid_t partner;
static sigset_t turn_signal;

static inline void turns_start(struct hw_team *pair) {
    sigemptyset(&turn_signal);
    sigaddset(&turn_signal, SIGUSR1);
    sigprocmask(SIG_BLOCK, &turn_signal, NULL);
    pid_t self = getpid();
    send_bytes(pair, HW_CHANNEL_COLLECTIVE, 1 - pair->rank, 0, &self, sizeof self);
    receive_bytes(pair, HW_CHANNEL_COLLECTIVE, 1 - pair->rank, 0, &partner, sizeof partner);
}

static inline void turn_give(int note) {
    CHECK_EQUAL(sigqueue(partner, SIGUSR1, (union sigval){.sival_int = note}), 0);
}

/* Returns the partner's note. */
static inline int turn_await(void) {
    siginfo_t info;
    CHECK_EQUAL(sigwaitinfo(&turn_signal, &info), SIGUSR1);
    return info.si_value.sival_int;
}
