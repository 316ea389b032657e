#include "boot/supervise.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "boot/pmi_server.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Ranks often fail together, and the one that prints the reason may not be the first. */
    LAST_WORDS_MILLISECONDS = 100,
    TERM_TO_KILL_MILLISECONDS = 400,
    TIMED_OUT = 124, /* the status that timeout(1) gives */
};

#define NEVER UINT64_MAX

static const struct hw_plan *plan;
static struct hw_ward *wards;
static int ranks_alive;
static int first_to_leave = -1; /* a rank that has ended without failing the job */
static int stop_signal;         /* the first one by which the user asked the job to stop */

static struct hw_verdict verdict;
static bool is_failing, has_sent_term;
static bool rests_on_abort; /* the verdict is a rank's abort with the status of a fatal error */
static uint64_t timeout_at = NEVER, terminate_at = NEVER, kill_at = NEVER;

static uint64_t in_milliseconds(uint64_t count) {
    return hw_now() + count * HW_MILLISECOND;
}

static void terminate_within(uint64_t milliseconds) {
    terminate_at = hw_min(terminate_at, in_milliseconds(milliseconds));
    kill_at = hw_min(kill_at, in_milliseconds(milliseconds + TERM_TO_KILL_MILLISECONDS));
}

void hw_supervise_fail(int status, const char *format, ...) {
    if (is_failing)
        return;
    is_failing = true;
    /* After a signal, the ranks that handle it keep their time to save their work. */
    if (!stop_signal)
        terminate_within(LAST_WORDS_MILLISECONDS);
    if (verdict.status)
        return;

    verdict.status = hw_exit_status(status);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict.reason, sizeof verdict.reason, format, arguments);
    va_end(arguments);
}

void hw_supervise_abort(int rank, int status) {
    rests_on_abort |= !is_failing && !verdict.status && status == EXIT_FAILURE;
    hw_supervise_fail(status, "rank %d aborted the job with status %d", rank, status);
}

/* Only children are signalled, because nobody else can reap them and so reuse their numbers. */
static int signal_children(int number) {
    int count = 0;
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && hw_process_of(process).parent == getpid())
            count += kill(process, number) == 0;
    }
    if (processes)
        closedir(processes);
    return count;
}

void hw_kill_descendants(void) {
    /* The children of each child that dies become ours. */
    for (int killed; (killed = signal_children(SIGKILL));)
        while (killed--)
            TEMP_FAILURE_RETRY(wait(NULL));
}

static void signal_ranks(int number) {
    for (int rank = 0; rank < plan->size; rank++)
        if (wards[rank].process)
            kill(wards[rank].process, number);
}

/* A dying rank closes its sockets before it can be reaped, so a peer that finds it gone may abort
 * first. The kill is the cause, and gives the status. */
static void withdraw_abort_after_kill(int number) {
    bool is_from_outside =
        number == SIGTERM ? !has_sent_term : number == SIGKILL || hw_signal_asks_to_stop(number);
    if (is_from_outside && rests_on_abort) {
        verdict.status = 0;
        is_failing = rests_on_abort = false;
    }
}

static void judge(int rank, int outcome) {
    int status = WEXITSTATUS(outcome);
    if (WIFSIGNALED(outcome)) {
        int number = WTERMSIG(outcome);
        const char *name = sigabbrev_np(number);
        withdraw_abort_after_kill(number);
        hw_supervise_fail(128 + number, "rank %d was killed by signal %d (SIG%s: %s)%s", rank,
                          number, name ? name : "RT", strsignal(number),
                          number == SIGKILL ? ", which the kernel also sends when memory runs out"
                                            : "");
    } else if (wards[rank].is_started) {
        hw_supervise_fail(status ? status : EXIT_FAILURE,
                          "rank %d exited with status %d without finalizing", rank, status);
    } else if (status && !wards[rank].starts) {
        hw_supervise_fail(status, "rank %d exited with status %d", rank, status);
    } else {
        /* Nobody depends on it any more, and the others may still be writing results. */
        first_to_leave = first_to_leave < 0 ? rank : first_to_leave;
        if (status && !verdict.status && !is_failing) {
            verdict.status = status;
            snprintf(verdict.reason, sizeof verdict.reason, "rank %d exited with status %d", rank,
                     status);
        }
    }
}

static void bury(pid_t process, int outcome) {
    for (int rank = 0; rank < plan->size; rank++) {
        if (wards[rank].process != process)
            continue;
        wards[rank].process = 0;
        if (wards[rank].socket >= 0)
            hw_pmi_server_serve(rank); /* its last request may be an abort */
        judge(rank, outcome);
        if (--ranks_alive == 0)
            terminate_within((uint64_t)plan->grace_seconds * 1000);
    }
}

/* Returns whether any child is left. */
static bool reap(void) {
    int outcome;
    pid_t process;
    while ((process = waitpid(-1, &outcome, WNOHANG)) > 0)
        bury(process, outcome);
    return process == 0;
}

bool hw_signal_asks_to_stop(int number) {
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static void hear_front(int front) {
    struct hw_signal_note note;
    if (read(front, &note, sizeof note) != sizeof note) {
        kill_at = 0;
        return;
    }
    if (!note.ranks_have_it)
        signal_ranks(note.number);
    if (hw_signal_asks_to_stop(note.number) && !stop_signal) {
        stop_signal = note.number;
        /* The signal may have reached a rank first, and looked like that rank's own failure. */
        if (verdict.status == 128 + stop_signal)
            terminate_at = kill_at = NEVER;
        terminate_within((uint64_t)plan->grace_seconds * 1000);
    }
}

static void act_on_time(void) {
    uint64_t now = hw_now();
    if (now >= timeout_at) {
        timeout_at = NEVER;
        hw_supervise_fail(TIMED_OUT, "the job ran past its time limit of %d s",
                          plan->timeout_seconds);
    }
    if (now >= terminate_at) {
        terminate_at = NEVER;
        if (stop_signal && ranks_alive)
            hw_supervise_fail(128 + stop_signal, "the job was ended %d s after SIG%s",
                              plan->grace_seconds, sigabbrev_np(stop_signal));
        if (!is_failing && !verdict.status)
            snprintf(verdict.reason, sizeof verdict.reason,
                     "ended processes that were still running %d s after the last rank",
                     plan->grace_seconds);
        has_sent_term = true;
        signal_children(SIGTERM);
    }
}

static int milliseconds_to_wait(void) {
    uint64_t next = hw_min(timeout_at, hw_min(terminate_at, kill_at)), now = hw_now();
    return next <= now ? 0 : (int)hw_min((next - now) / HW_MILLISECOND + 1, INT_MAX);
}

static void refuse_hopeless_fence(void) {
    if (first_to_leave >= 0 && hw_pmi_server_has_open_fence())
        hw_supervise_fail(EXIT_FAILURE, "rank %d exited, but other ranks wait for it to initialize",
                          first_to_leave);
}

static void watch(int front) {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    int deaths = signalfd(-1, &child_signal, 0);

    size_t size = (size_t)plan->size;
    struct pollfd *watched = hw_allocate_zeroed(size + 2, sizeof *watched);
    watched[size] = (struct pollfd){.fd = front, .events = POLLIN};
    watched[size + 1] = (struct pollfd){.fd = deaths, .events = POLLIN};
    for (bool has_children = reap(); has_children && hw_now() < kill_at;) {
        for (size_t rank = 0; rank < size; rank++)
            watched[rank] = (struct pollfd){.fd = wards[rank].socket, .events = POLLIN};
        poll(watched, size + 2, milliseconds_to_wait());

        for (size_t rank = 0; rank < size; rank++)
            if (watched[rank].revents)
                hw_pmi_server_serve((int)rank);
        if (watched[size].revents)
            hear_front(front);
        struct signalfd_siginfo death;
        if (watched[size + 1].revents && read(deaths, &death, sizeof death) > 0)
            has_children = reap();
        refuse_hopeless_fence();
        act_on_time();
    }
    free(watched);
}

void hw_supervise(const struct hw_plan *job_plan, struct hw_ward *job_wards, int front) {
    plan = job_plan;
    wards = job_wards;
    for (int rank = 0; rank < plan->size; rank++)
        ranks_alive += wards[rank].process != 0;
    timeout_at =
        plan->timeout_seconds ? in_milliseconds((uint64_t)plan->timeout_seconds * 1000) : NEVER;
    hw_pmi_server_start(plan, wards);

    watch(front);
    if (reap()) {
        signal_ranks(SIGKILL);
        hw_kill_descendants();
    }
    send(front, &verdict, sizeof verdict, MSG_NOSIGNAL);
    _exit(verdict.status);
}
