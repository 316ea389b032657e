/* The last rank crashes in the way that the argument names. test_crashes.py reads the output. */
#include "boot/boot.h"
#include "core/core.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HANDLED = 42 };

static char *volatile nowhere = (char *)16;

static HW_NOINLINE void store_wildly(void) {
    *nowhere = 1;
}

static HW_NOINLINE int overflow_stack(const volatile char *outer) {
    volatile char frame[512] = {*outer};
    return nowhere ? overflow_stack(frame) + frame[1] : 0;
}

static void *free_twice(void *unused) {
    void *volatile block = malloc(4000), *volatile fence = malloc(4000);
    free(block);
    free(block); /* NOLINT: the C library aborts here, with its heap locked */
    free(fence);
    return unused;
}

static void handle(int number) {
    (void)number;
    _exit(HANDLED);
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "";
    if (strcmp(how, "handled-before") == 0)
        signal(SIGSEGV, handle);
    hw_core_start(false);
    if (strcmp(how, "handled-after") == 0)
        signal(SIGSEGV, handle);
    while (hw_job.rank < hw_job.size - 1)
        pause();

    pthread_t thread;
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "overflow") == 0)
        return overflow_stack(how);
    if (strcmp(how, "heap") == 0 && pthread_create(&thread, NULL, free_twice, NULL) == 0)
        return pthread_join(thread, NULL);
    store_wildly();
    return 0;
}
