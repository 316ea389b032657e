/* Which transports and fast paths work here. Each rank tries them on the next rank of its node. */
#include "command.h"

#include "base/settings.h"
#include "base/ticks.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "coll/region.h"
#include "data/vector.h"
#include "transport/ofi/ofi.h"
#include "transport/shm/kernel_copy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void row(const char *name, const char *finding) {
    if (hw_job.rank == 0)
        printf("  %-22s%s\n", name, finding);
}

static int count_ranks(struct hw_team *world, int32_t holds_here) {
    int32_t count;
    hw_coll_allreduce(world, &count, &holds_here, 1, HW_OP_SUM, HW_INT32);
    return count;
}

/* Collective. For a path between the ranks of one node. */
static void path_row(struct hw_team *world, const char *name, const char *setting, bool is_on,
                     bool works, const char *obstacle) {
    int tried = count_ranks(world, hw_job.local_size > 1);
    int working = count_ranks(world, hw_job.local_size > 1 && works);
    char finding[256] = "yes";
    if (!is_on)
        snprintf(finding, sizeof finding, "no: %s turns it off", setting);
    else if (!tried)
        snprintf(finding, sizeof finding, "not tried: no two ranks share a node");
    else if (!working)
        snprintf(finding, sizeof finding, "no: %s", obstacle);
    else if (working < tried)
        snprintf(finding, sizeof finding, "for %d of %d ranks; for the rest %s", working, tried,
                 obstacle);
    row(name, finding);
}

static bool maps_region_of(struct hw_team *world, int rank) {
    struct hw_refusal refusal;
    void *memory = hw_mappable_allocate(HW_CACHE_LINE, 0, hw_job.host_ranks, &refusal);
    struct hw_region region;
    hw_coll_region_create(&region, world, memory, memory ? HW_CACHE_LINE : 0);
    bool is_mapped = hw_target_map(&region.targets[rank]);
    hw_coll_region_destroy(&region, world);
    if (memory)
        hw_mappable_free(memory);
    return is_mapped;
}

static void report_transports(struct hw_team *world, bool tries_network) {
    if (hw_job.rank == 0)
        printf("Transports, for %d rank%s on %d node%s\n", hw_job.size, hw_job.size > 1 ? "s" : "",
               hw_job.node_count, hw_job.node_count > 1 ? "s" : "");
    row("shared memory",
        count_ranks(world, hw_job.local_size > 1) ? "in use" : "in use within each rank only");
    row("libfabric", hw_job.node_count > 1 ? "in use" : "not needed on one node");
    if (hw_job.rank != 0 || (hw_job.node_count == 1 && !tries_network))
        return;
    char *choice = hw_ofi_describe();
    for (char *line, *rest = choice; (line = strtok_r(NULL, "\n", &rest));)
        row("", line);
    free(choice);
}

static const char *vector_kernels(void) {
#if defined(__x86_64__)
    static const char *const names[] = {[HW_VECTOR_BASE] = "SSE2",
                                        [HW_VECTOR_AVX2] = "AVX2",
                                        [HW_VECTOR_AVX512] = "AVX2 and AVX-512"};
    return names[hw_vector_level];
#else
    return "NEON";
#endif
}

void report_paths(struct hw_team *world, bool tries_network) {
    report_transports(world, tries_network);
    if (hw_job.rank == 0)
        puts("\nFast paths");
    int neighbor = (hw_job.local_rank + 1) % hw_job.local_size;
    /* These two need only the shared memory without which the job would not have started. */
    path_row(world, "rings", "HAWSER_RINGS", hw_settings.rings > 0, true, "");
    path_row(world, "shared collectives", "HAWSER_SHARED_COLLECTIVES",
             hw_settings.shared_collectives, true, "");
    path_row(world, "mapped regions", "HAWSER_MAPPED_REGIONS", hw_settings.mapped_regions,
             maps_region_of(world, hw_job.local_ranks[neighbor]),
             "there is no address space for a peer's memory");
    path_row(world, "kernel copy", "HAWSER_KERNEL_COPY", hw_settings.kernel_copy,
             hw_kernel_copy_allowed(neighbor),
             "the kernel refuses process_vm_readv (see seccomp and Yama's ptrace_scope)");
    row("spinning waits",
        count_ranks(world, hw_job.host_ranks > hw_job.host_cores) ? "no: ranks outnumber cores"
        : hw_settings.spin_microseconds                           ? "yes"
                                        : "no: HAWSER_SPIN_MICROSECONDS turns it off");
    row("vector kernels", vector_kernels());
    row("cycle counter",
        hw_ticks_calibrate().has_counter ? "yes" : "no: the kernel does not trust it");
}
