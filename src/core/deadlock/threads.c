/* What the kernel says about this process's threads. In doubt, a thread may still communicate.
 *
 * A thread is parked if it sleeps on a futex with no time limit, and only this process could wake
 * it. That is how OpenMP's idle workers, a join and a wait on a condition all look. */
#include "base/crash.h"
#include "base/process.h"
#include "base/text.h"
#include "core/deadlock/deadlock.h"

#include <dirent.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct text {
    char bytes[4 * HW_KIB];
};

static void read_about(pid_t thread, const char *file, struct text *text) {
    hw_text_read(text->bytes, sizeof text->bytes, "/proc/self/task/%d/%s", thread, file);
}

static const char *field(const struct text *status, const char *label) {
    const char *found = strstr(status->bytes, label);
    return found ? found + strlen(label) : "";
}

bool hw_process_is_traced(void) {
    struct text status;
    read_about(gettid(), "status", &status);
    return atoi(field(&status, "\nTracerPid:")) != 0;
}

/* These end no wait, or else hw_deadlock_excuse counts their work. */
static bool is_hawsers(const struct text *status) {
    static const char *const names[] = {"hawser-courier\n", "hawser-file\n", "hawser-library\n",
                                        "hawser-sweeper\n"};
    for (size_t i = 0; i < HW_COUNT_OF(names); i++)
        if (strncmp(field(status, "Name:\t"), names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

static bool is_parked(pid_t thread) {
    struct text call;
    read_about(thread, "syscall", &call);
    enum { NUMBER, ADDRESS, OPERATION, VALUE, TIME_LIMIT, WORDS };
    unsigned long words[WORDS];
    char *next = call.bytes;
    for (int i = 0; i < WORDS; i++)
        words[i] = strtoul(next, &next, 0);
    int command = (int)words[OPERATION] & FUTEX_CMD_MASK;
    if (words[NUMBER] != SYS_futex || !words[ADDRESS] || words[TIME_LIMIT] ||
        (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
        return false;
    /* A join lacks the flag, since the kernel ends it. */
    return (words[OPERATION] & FUTEX_PRIVATE_FLAG) || hw_memory_is_private(words[ADDRESS]);
}

/* Python's handlers leave all work to its main thread, and so to the end of that thread's call. */
static bool is_pythons(const void *handler) {
    extern void Py_Initialize(void) __attribute__((weak)); /* NOLINT: Python's name */
    return Py_Initialize &&
           strcmp(hw_site_of(handler).object, hw_site_of(Py_Initialize).object) == 0;
}

/* A handler could wake a parked thread, by sem_post. One for a crash has no reason to. */
static bool handles_signals(bool main_thread_waits) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!hw_signal_is_crash(number) && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
            !(main_thread_waits && is_pythons(action.sa_handler)))
            return true;
    }
    return false;
}

static bool is_harmless(pid_t thread, bool may_be_signalled, uint64_t *hash) {
    struct text status;
    read_about(thread, "status", &status);
    char state = *field(&status, "\nState:\t");
    if (is_hawsers(&status) || state == 'Z')
        return true;
    /* The count shows whether it has run between two snapshots. */
    const char *sleeps = field(&status, "\nvoluntary_ctxt_switches:");
    *hash += hw_mix((uint64_t)thread, strtoul(sleeps, NULL, 10));
    return state == 'S' && *sleeps && is_parked(thread) && !may_be_signalled;
}

static bool is_among(pid_t thread, const pid_t *threads, int count) {
    for (int i = 0; i < count; i++)
        if (threads[i] == thread)
            return true;
    return false;
}

bool hw_other_threads_are_parked(const pid_t *sleepers, int count, uint64_t *hash) {
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return false;
    bool may_be_signalled = handles_signals(is_among(getpid(), sleepers, count));
    bool are_parked = true;
    int sleepers_seen = 0;
    for (const struct dirent *entry; are_parked && (entry = readdir(threads));) {
        pid_t thread = atoi(entry->d_name);
        if (is_among(thread, sleepers, count))
            sleepers_seen++;
        else if (thread)
            are_parked = is_harmless(thread, may_be_signalled, hash);
    }
    closedir(threads);
    return are_parked && sleepers_seen == count;
}
