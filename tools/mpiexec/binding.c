#include "binding.h"

#include "base/host.h"
#include "shares.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* On so few CPUs, with a rank for each, it hardly matters which rank gets which. */
enum { FEW_CPUS = 8 };

static struct share *shares;

static void confine_to(const char *list) {
    struct share inherited = topology_own_share(), wanted = {0};
    for (char *text = (char *)list, separator = ','; separator; separator = *text++) {
        bool has_number = isdigit((unsigned char)*text);
        long first = strtol(text, &text, 10),
             last = *text == '-' ? strtol(text + 1, &text, 10) : first;
        if (separator != ',' || !has_number || last < first)
            quit(USAGE_ERROR, "-cpu-set takes a list such as 0-3,8, not \"%s\"", list);
        for (long cpu = first; cpu <= last; cpu++) {
            if (!CPU_ISSET_S(cpu, sizeof inherited.cpus, inherited.cpus))
                quit(USAGE_ERROR, "-cpu-set names CPU %ld, which this process may not use", cpu);
            CPU_SET_S(cpu, sizeof wanted.cpus, wanted.cpus);
        }
    }
    sched_setaffinity(0, sizeof wanted.cpus, wanted.cpus);
}

/* Ends the line with a list such as " 0-3,8". */
static void print_cpus(struct share share) {
    char separator = ' ';
    for (int first = 0, end = 0; first < MOST_CPUS; first = ++end) {
        while (CPU_ISSET_S(end, sizeof share.cpus, share.cpus))
            end++;
        if (end > first) {
            fprintf(stderr, end - first > 1 ? "%c%d-%d" : "%c%d", separator, first, end - 1);
            separator = ',';
        }
    }
    fputc('\n', stderr);
}

void binding_report_own(int rank) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    fprintf(stderr, "mpiexec: rank %d is on %s, on CPUs", rank, host);
    print_cpus(topology_own_share());
}

int binding_ranks_to_fill(void) {
    const struct binding *binding = &options.binding;
    if (binding->cpu_list)
        confine_to(binding->cpu_list);
    struct topology topology = topology_flat();
    if (!topology_discover(&topology))
        quit(EXIT_FAILURE, "counting ranks for each %s needs hwloc, which is not installed",
             level_name(binding->map_by));
    size_t objects = 0;
    for (int i = 0; i < topology.count; i++)
        objects += topology_begins_object(&topology, i, binding->map_by);
    free(topology.cpus);
    return (int)hw_min(objects * (size_t)binding->ranks_per_object, INT_MAX);
}

static void assign(const struct binding *binding, int ranks) {
    bool is_chosen = binding_is_chosen(binding);
    struct topology topology = topology_flat();
    /* Under a quota the job is one of many on the host, and cannot see the others' claims. */
    if (is_chosen || (ranks > 1 && ranks <= topology.count && hw_host_cores() == topology.count)) {
        bool is_obvious = !is_chosen && ranks == topology.count && ranks <= FEW_CPUS;
        bool is_known = (is_obvious || topology_discover(&topology)) && topology.count;
        shares = is_known ? shares_assign(&topology, binding, ranks) : NULL;
        if (is_chosen && !shares)
            fprintf(stderr, "mpiexec: warning: the ranks stay unbound, because %s\n",
                    is_known ? "another job has bound its own to these cores"
                             : "hwloc is not installed");
    }
    free(topology.cpus);
}

void binding_prepare(int ranks) {
    const struct binding *binding = &options.binding;
    if (binding->cpu_list)
        confine_to(binding->cpu_list);
    if (binding->bind_to != MACHINE)
        assign(binding, ranks);
    for (int rank = 0; binding->is_reported && rank < ranks; rank++) {
        fprintf(stderr, "mpiexec: rank %d is %s CPUs", rank, shares ? "bound to" : "unbound, on");
        print_cpus(shares ? shares[rank] : topology_own_share());
    }
}

void binding_apply(int rank) {
    if (shares)
        sched_setaffinity(0, sizeof shares[rank].cpus, shares[rank].cpus);
}
