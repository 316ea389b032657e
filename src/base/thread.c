#include "base/thread.h"

#include "base/fatal.h"

#include <signal.h>
#include <string.h>

pthread_t hw_thread_start(const char *name, void *(*run)(void *argument), void *argument) {
    /* The thread inherits the mask, so no signal can reach it even as it starts. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        hw_fatal("cannot start the thread %s: %s", name, strerror(error));
    pthread_setname_np(thread, name);
    return thread;
}
