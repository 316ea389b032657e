#include "boot/keeper.h"

#include "base/fatal.h"
#include "base/memory.h"
#include "boot/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_GRACE_SECONDS = 2 };

/* What the ranks must inherit as the caller had it. */
struct inheritance {
    sigset_t blocked;
    struct sigaction on_child;
    struct rlimit open_files;
};

static pid_t keeper;
static int to_keeper;
static int seconds_to_give_up;
static volatile sig_atomic_t stop_signal;

struct hw_plan hw_plan_for(const char *speaker, int size) {
    return (struct hw_plan){
        .speaker = speaker, .size = size, .grace_seconds = DEFAULT_GRACE_SECONDS};
}

static void become_rank(int rank, pid_t parent, const struct inheritance *inherited) {
    /* In case the front and the keeper are killed together. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);

    int nothing = rank ? open("/dev/null", O_RDONLY) : -1;
    if (nothing > STDIN_FILENO) {
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
    setrlimit(RLIMIT_NOFILE, &inherited->open_files);
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->blocked, NULL);
}

/* Returns only in the ranks. */
static struct hw_role keep(const struct hw_plan *plan, const struct inheritance *inherited,
                           int front) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    rlim_t most_files = inherited->open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most_files, most_files});

    pid_t self = getpid();
    struct hw_ward *wards = hw_allocate_zeroed((size_t)plan->size, sizeof *wards);
    for (int rank = 0; rank < plan->size; rank++)
        wards[rank].socket = -1;
    for (int rank = 0; rank < plan->size; rank++) {
        int ends[2];
        pid_t process = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
        if (process < 0) {
            hw_supervise_fail(EXIT_FAILURE, "cannot start rank %d: %m (see ulimit -n and -u)",
                              rank);
            break;
        }
        wards[rank].socket = ends[0];
        if (process == 0) {
            for (int earlier = 0; earlier <= rank; earlier++)
                close(wards[earlier].socket);
            close(front);
            free(wards);
            become_rank(rank, self, inherited);
            return (struct hw_role){.rank = rank, .socket = ends[1]};
        }
        wards[rank].process = process;
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        close(ends[1]);
    }

    /* Whoever kills mpiexec by its name or its process group leaves the keeper to clean up. */
    prctl(PR_SET_NAME, "hawser-keeper");
    setsid();
    if (plan->after_forks)
        plan->after_forks();
    hw_supervise(plan, wards, front);
}

/* The job is over by now, and only a reader that takes no output can be holding the front. */
static void give_up(int number) {
    (void)number;
    _exit(128 + stop_signal);
}

static void pass_on(int number, siginfo_t *origin, void *context) {
    (void)context;
    int saved = errno;
    bool is_from_keyboard = origin->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    struct hw_signal_note note;
    memset(&note, 0, sizeof note);
    note.number = number;
    note.ranks_have_it = is_from_keyboard;
    send(to_keeper, &note, sizeof note, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (hw_signal_asks_to_stop(number) && !stop_signal) {
        stop_signal = number;
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
        alarm((unsigned)seconds_to_give_up);
    }
    errno = saved;
}

static void pass_signals_on(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    const struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < HW_COUNT_OF(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        /* nohup must keep working. */
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

struct hw_role hw_keeper_fork(const struct hw_plan *plan) {
    struct inheritance inherited;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited.blocked);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
    getrlimit(RLIMIT_NOFILE, &inherited.open_files);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int ends[2];
    keeper = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
    if (keeper < 0)
        hw_fatal("cannot start the job: %m (see ulimit -n and -u)");
    close(ends[keeper ? 1 : 0]);
    if (!keeper)
        return keep(plan, &inherited, ends[1]);

    to_keeper = ends[0];
    seconds_to_give_up = plan->grace_seconds + 1;
    pass_signals_on();
    sigprocmask(SIG_SETMASK, &inherited.blocked, NULL);
    return (struct hw_role){.rank = HW_FRONT};
}

int hw_keeper_descriptor(void) {
    return to_keeper;
}

int hw_keeper_wait(const struct hw_plan *plan) {
    struct hw_verdict verdict;
    int outcome = 0;
    TEMP_FAILURE_RETRY(waitpid(keeper, &outcome, 0));
    /* A note that the keeper never read shows as one error, ahead of the verdict. */
    ssize_t count = read(to_keeper, &verdict, sizeof verdict);
    if (count < 0)
        count = read(to_keeper, &verdict, sizeof verdict);
    if (count != sizeof verdict) {
        verdict.status = WIFSIGNALED(outcome) ? 128 + WTERMSIG(outcome) : EXIT_FAILURE;
        snprintf(verdict.reason, sizeof verdict.reason, "the job's keeper process was killed");
        hw_kill_descendants();
    }
    /* As in a shell, a reader that has seen enough is nothing to report. */
    bool has_message = *verdict.reason && verdict.status != 128 + SIGPIPE;
    if (plan->before_verdict)
        plan->before_verdict(has_message);
    if (has_message)
        dprintf(STDERR_FILENO, "%s: %s\n", plan->speaker, verdict.reason);
    return verdict.status;
}
