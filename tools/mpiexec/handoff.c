#include "handoff.h"

#include "base/memory.h"
#include "base/settings.h"
#include "binding.h"
#include "rank.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Goes before each of the user's words, so that no launcher reads ":" or "-n" as its own. */
#define ESCAPE "+"

static struct words command;

static void add(const char *word) {
    words_add(&command, word);
}

static void add_pair(const char *flag, const char *value) {
    add(flag);
    add(value);
}

static void add_number(const char *flag, int number) {
    if (number)
        add_pair(flag, hw_format("%d", number));
}

static void add_rank_command(void) {
    add_pair(rank_own_path(), HANDOFF_FLAG);
    for (size_t i = 0; i < options.arguments.count; i++)
        add(hw_format(ESCAPE "%s", options.arguments.items[i]));
}

/* "a:2,b:1", or with one name per rank "a,a,b". */
static const char *host_list(const struct runs *placement, bool has_counts) {
    char *list;
    size_t length;
    FILE *text = open_memstream(&list, &length);
    for (size_t i = 0; i < placement->count; i++) {
        const struct run *run = &placement->items[i];
        for (int repeat = 0; repeat < (has_counts ? 1 : run->ranks); repeat++)
            fprintf(text, has_counts ? "%s%s:%d" : "%s%s", i || repeat ? "," : "", run->host,
                    run->ranks);
    }
    fclose(text);
    return list;
}

static enum level bound_level(void) {
    const struct binding *binding = &options.binding;
    return binding->bind_to ? binding->bind_to : binding_is_chosen(binding) ? CORE : MACHINE;
}

static bool spreads_within_hosts(void) {
    return options.binding.map_by && options.binding.map_by != MACHINE;
}

static void write_for_hydra(const struct runs *placement) {
    const struct binding *binding = &options.binding;
    for (size_t i = 0; i < options.hydra_flags.count; i++)
        add(options.hydra_flags.items[i]);
    if (placement->count)
        add_pair("-hosts", host_list(placement, true));
    else
        add_number("-ppn", options.ranks_per_host);
    if (options.label)
        add("-prepend-rank");
    const char *level = level_name(bound_level());
    if (bound_level() != MACHINE)
        add_pair("-bind-to",
                 binding->cores_each ? hw_format("%s:%d", level, binding->cores_each) : level);
    if (spreads_within_hosts())
        add_pair("-map-by", level_name(binding->map_by));
    if (options.timeout_seconds)
        putenv(hw_format("MPIEXEC_TIMEOUT=%d", options.timeout_seconds));
    add_number("-usize", options.universe_size);
    add_number("-n", placement->size);
    add_rank_command();
}

/* Unlike the others, Open MPI's launchers pass on only the variables that are named. */
static void export_environment(void) {
    for (char **variable = environ; *variable; variable++) {
        size_t length =
            strspn(*variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
        if ((*variable)[length] == '=' && strncmp(*variable, "HOSTNAME=", length + 1) != 0)
            add_pair("-x", hw_format("%.*s", (int)length, *variable));
    }
}

static bool returns_to_a_host(const struct runs *placement) {
    for (size_t i = 0; i < placement->count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcasecmp(placement->items[i].host, placement->items[earlier].host) == 0)
                return true;
    return false;
}

static void write_for_open_mpi(const struct runs *placement) {
    const struct binding *binding = &options.binding;
    add("--allow-run-as-root");
    add_pair("--bind-to", level_name(bound_level()));
    /* Otherwise all the ranks of a host would be numbered in a row. */
    bool is_sequential = returns_to_a_host(placement);
    const char *map_by = is_sequential            ? "seq"
                         : spreads_within_hosts() ? level_name(binding->map_by)
                                                  : "slot";
    const char *cores = binding->cores_each ? hw_format(":PE=%d", binding->cores_each) : "";
    add_pair("--map-by", hw_format("%s%s:OVERSUBSCRIBE", map_by, cores));
    if (options.label && strcmp(command.items[0], "prterun") == 0)
        add_pair("--output", "tag");
    else if (options.label)
        add("--tag-output");
    add_number("--timeout", options.timeout_seconds);
    if (placement->count)
        add_pair("--host", host_list(placement, !is_sequential));
    export_environment();
    add_number("-n", placement->size);
    add_rank_command();
}

static void write_for_slurm(const struct runs *placement) {
    static const char *const cpu_binds[] = {
        [HWTHREAD] = "threads", [CORE] = "cores", [L1CACHE] = "cores",   [L2CACHE] = "cores",
        [L3CACHE] = "ldoms",    [NUMA] = "ldoms", [PACKAGE] = "sockets", [MACHINE] = "none"};
    /* A site that has chosen its protocol knows best; pmi2 is in every Slurm. */
    if (!getenv("SLURM_MPI_TYPE"))
        add("--mpi=pmi2");
    add_pair("--kill-on-bad-exit=1", "--export=ALL");
    if (placement->count) {
        add_pair("--nodelist", host_list(placement, false));
        add("--distribution=arbitrary");
    } else {
        add_number("--ntasks-per-node", options.ranks_per_host);
        if (options.alternates_hosts)
            add("--distribution=cyclic");
        if (placement->size < placement_slurm_nodes())
            add_pair("--nodes", hw_format("1-%d", placement->size));
    }
    if (options.label)
        add("--label");
    if (binding_is_chosen(&options.binding))
        add(hw_format("--cpu-bind=%s", cpu_binds[bound_level()]));
    add_number("--cpus-per-task", options.binding.cores_each);
    if (options.timeout_seconds)
        add(hw_format("--time=0:%d", options.timeout_seconds));
    add("--input=0");
    add_number("--ntasks", placement->size);
    add_rank_command();
}

static const struct launcher {
    const char *name, *program;
    void (*write_command)(const struct runs *);
} launchers[] = {
    {"srun", "srun", write_for_slurm},          {"hydra", "mpiexec.hydra", write_for_hydra},
    {"prterun", "prterun", write_for_open_mpi}, {"openmpi", "mpiexec.openmpi", write_for_open_mpi},
    {"openmpi", "orterun", write_for_open_mpi},
};

static bool suits(const struct launcher *launcher) {
    if (options.via)
        return strcasecmp(options.via, launcher->name) == 0;
    if (options.hydra_flags.count)
        return launcher->write_command == write_for_hydra;
    return launcher->write_command != write_for_slurm || getenv("SLURM_JOB_ID");
}

void handoff_start(const struct runs *placement) {
    if (options.binding.cpu_list)
        quit(USAGE_ERROR, "-cpu-set works only for a job on this host");
    if (options.binding.ranks_per_object)
        quit(USAGE_ERROR, "for a job on other hosts, count ranks per node: use -ppn N -map-by %s",
             level_name(options.binding.map_by));
    for (const struct launcher *each = launchers; each < launchers + HW_COUNT_OF(launchers);
         each++) {
        if (!suits(each))
            continue;
        command = (struct words){0};
        add(each->program);
        each->write_command(placement);
        /* Last, because the commands depend on whether this is inside another job. */
        rank_forget_outer_job();
        execvp(each->program, command.items);
        if (errno != ENOENT)
            quit(CANNOT_EXECUTE, "cannot run %s: %m", each->program);
    }
    if (!command.count)
        quit(USAGE_ERROR, "-via takes hydra, prterun, openmpi or srun, not \"%s\"", options.via);
    if (options.via || options.hydra_flags.count)
        quit(NOT_FOUND, "the flags ask for %s, which is not on PATH", command.items[0]);
    quit(NOT_FOUND,
         "a job on other hosts needs a launcher that reaches them, and none is on PATH. Install "
         "mpiexec.hydra (the package mpich) or Open MPI's launcher (openmpi-bin) on every "
         "host, or run inside a Slurm allocation");
}

static int rank_from_launcher(void) {
    static const char *const variables[] = {"PMI_RANK", "PMIX_RANK", "SLURM_PROCID"};
    int rank;
    for (size_t i = 0; i < HW_COUNT_OF(variables); i++)
        if (hw_variable_count(variables[i], &rank))
            return rank;
    quit(USAGE_ERROR, HANDOFF_FLAG " is for launchers, and none has given this process a rank");
}

void handoff_become_rank(char **arguments) {
    for (char **word = arguments; *word; word++)
        *word += **word == *ESCAPE;
    options_parse(arguments);

    int rank = rank_from_launcher();
    size_t index = 0;
    for (int end = 0; index + 1 < options.program_count; index++) {
        end += options.programs[index].ranks ? options.programs[index].ranks : 1;
        if (rank < end)
            break;
    }
    if (index)
        putenv(hw_format("HAWSER_APPNUM=%zu", index));
    if (options.binding.is_reported)
        binding_report_own(rank);
    const char *reason;
    int status = rank_execute(&options.programs[index], &reason);
    quit(status, "rank %d: %s", rank, reason);
}
