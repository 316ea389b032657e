#pragma once

#include <pthread.h>
#include <signal.h>

/* Starts a thread of Hawser's own, which takes no signal. The name has up to 15 characters. */
pthread_t hw_thread_start(const char *name, void *(*run)(void *argument), void *argument);
/* The same for a thread that can be done without. Returns 0 or an error number. */
int hw_thread_try(pthread_t *thread, const char *name, void *(*run)(void *argument),
                  void *argument);

/* What a new thread inherits. */
struct hw_thread_traits {
    char name[16];
    sigset_t blocked;
};

/* Threads that PMIx or libfabric start between these calls take no signal, and are named
 * "hawser-library" to tell them from the program's. The caller is like that only meanwhile. */
struct hw_thread_traits hw_thread_begin_library_start(void);
void hw_thread_end_library_start(const struct hw_thread_traits *own);
