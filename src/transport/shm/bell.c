#include "transport/shm/bell.h"

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void hw_bell_wake(struct hw_bell *bell) {
    /* Of several ringers, the one that disarms the bell makes the system call. */
    unsigned word = atomic_load(&bell->word);
    if ((word & HW_BELL_ARMED) && atomic_compare_exchange_strong(&bell->word, &word, word + 1))
        syscall(SYS_futex, &bell->word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

unsigned hw_bell_arm(struct hw_bell *bell) {
    return atomic_fetch_or(&bell->word, HW_BELL_ARMED) | HW_BELL_ARMED;
}

bool hw_bell_sleep(struct hw_bell *bell, unsigned ticket, uint64_t nanoseconds) {
    struct timespec limit = {(time_t)(nanoseconds / HW_SECOND), (long)(nanoseconds % HW_SECOND)};
    syscall(SYS_futex, &bell->word, FUTEX_WAIT, ticket, &limit, NULL, 0);
    return atomic_load(&bell->word) != ticket;
}
