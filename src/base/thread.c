#include "base/thread.h"

#include "base/checker.h"
#include "base/fatal.h"

#include <string.h>
#include <sys/prctl.h>

/* Returns those that were blocked before. */
static sigset_t block_signals(void) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    return previous;
}

int hw_thread_try(pthread_t *thread, const char *name, void *(*run)(void *argument),
                  void *argument) {
    /* The thread inherits the mask, so no signal can reach it even as it starts. */
    sigset_t previous = block_signals();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    /* The C library keeps a smaller stack for reuse, which Memcheck takes for a possible leak. */
    if (hw_under_memcheck)
        pthread_attr_setstacksize(&attributes, 48 * HW_MIB);
    int error = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!error)
        pthread_setname_np(*thread, name);
    return error;
}

pthread_t hw_thread_start(const char *name, void *(*run)(void *argument), void *argument) {
    pthread_t thread;
    int error = hw_thread_try(&thread, name, run, argument);
    if (error)
        hw_fatal("cannot start the thread %s: %s (see ulimit -u and ulimit -v)", name,
                 strerror(error));
    return thread;
}

struct hw_thread_traits hw_thread_begin_library_start(void) {
    struct hw_thread_traits own = {.blocked = block_signals()};
    prctl(PR_GET_NAME, own.name);
    prctl(PR_SET_NAME, "hawser-library");
    return own;
}

void hw_thread_end_library_start(const struct hw_thread_traits *own) {
    prctl(PR_SET_NAME, own->name);
    pthread_sigmask(SIG_SETMASK, &own->blocked, NULL);
}
