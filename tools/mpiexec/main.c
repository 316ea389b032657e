/* mpiexec. boot/keeper.h describes its processes.
 *
 *   options.c, levels.c, config_file.c   the command line
 *   hosts.c, placement.c                 the hosts that it names, and how many ranks each gets
 *   handoff.c                            a job on other hosts
 *   binding.c, shares.c, topology.c      the CPUs of a job on this host
 *   output.c, rank.c, report.c           its output, the start of each program, and --report */
#include "base/memory.h"
#include "binding.h"
#include "boot/keeper.h"
#include "boot/pmi_line.h"
#include "handoff.h"
#include "output.h"
#include "rank.h"
#include "report.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void open_standard_files(void) {
    if (options.has_no_input)
        close(STDIN_FILENO);
    /* Otherwise a pipe or a socket would take the number of a closed one. */
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    if (options.merges_errors)
        dup2(STDOUT_FILENO, STDERR_FILENO);
}

static int *number_programs(int size) {
    int *programs = hw_allocate_zeroed((size_t)size, sizeof *programs), *next = programs;
    for (size_t i = 0; i < options.program_count; i++)
        for (int count = options.programs[i].ranks; count; count--)
            *next++ = (int)i;
    return programs;
}

static _Noreturn void become_rank(const struct hw_plan *plan, struct hw_role role) {
    output_attach(role.rank);
    binding_apply(role.rank);
    fcntl(role.socket, F_SETFD, 0);
    putenv(hw_format("PMI_FD=%d", role.socket));
    putenv(hw_format("PMI_RANK=%d", role.rank));
    putenv(hw_format("PMI_SIZE=%d", plan->size));
    putenv(hw_format("MPI_LOCALRANKID=%d", role.rank));
    putenv(hw_format("MPI_LOCALNRANKS=%d", plan->size));

    const char *reason;
    int status = rank_execute(&options.programs[plan->programs[role.rank]], &reason);
    /* The keeper says it, so that it is said once. */
    hw_pmi_send(role.socket, "cmd=abort exitcode=%d message=%.*s", status,
                (int)hw_min(strcspn(reason, "\n"), HW_PMI_LINE - 64), reason);
    _exit(status);
}

static int run_here(int size) {
    struct hw_plan plan = hw_plan_for("mpiexec", size);
    plan.universe_size = options.universe_size;
    plan.timeout_seconds = options.timeout_seconds;
    plan.grace_seconds = options.grace_seconds ? options.grace_seconds : plan.grace_seconds;
    plan.after_forks = output_close;
    plan.before_verdict = output_drain;

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if ((rlim_t)size > files.rlim_max)
        quit(EXIT_FAILURE, "%d ranks need more open files than the limit of %lu (see ulimit -Hn)",
             size, files.rlim_max);
    output_prepare(size);
    binding_prepare(size);
    plan.programs = number_programs(size);
    rank_forget_outer_job();

    struct hw_role role = hw_keeper_fork(&plan);
    if (role.rank != HW_FRONT) {
        setrlimit(RLIMIT_NOFILE, &files);
        become_rank(&plan, role);
    }
    output_forward(hw_keeper_descriptor());
    int status = hw_keeper_wait(&plan);
    report_check(status);
    return status ? status : output_was_lost();
}

int main(int argc, char **argv) {
    setlinebuf(stderr);
    if (argc > 1 && strcmp(argv[1], HANDOFF_FLAG) == 0)
        handoff_become_rank(argv + 2);
    options_parse(argv + 1);
    open_standard_files();
    report_prepare();

    struct runs placement = placement_make();
    if (options.via || !placement_is_here(&placement))
        handoff_start(&placement);
    /* Nothing is buffered, and all that was allocated was meant to last until now. */
    _exit(run_here(placement.size));
}
