#include "boot/detect.h"

#include "base/fatal.h"
#include "base/process.h"
#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Variables in which launchers tell each process how many they started. */
static const struct {
    const char *variable, *advice;
} job_sizes[] = {
    {"PMI_SIZE", "A wrapper may have closed the launcher's socket, PMI_FD: have it pass that on"},
    {"OMPI_COMM_WORLD_SIZE", "This Open MPI launcher offers no PMIx: use version 4 or later"},
    {"MV2_COMM_WORLD_SIZE", "Use MVAPICH's mpiexec.hydra, not mpirun_rsh"},
    {"MPI_LOCALNRANKS", "Run Hydra without -pmi-port"},
    {"FLUX_JOB_SIZE", "Use flux run -o pmi=simple"},
    {"SLURM_STEP_NUM_TASKS", "Use srun --mpi=pmi2 or srun --mpi=pmix"},
};

/* A program that a rank starts inherits the variables that make it look like that rank. So a rank
 * holds an empty file in memory, named after those variables, which its descendants can see. */
static const char *badge(void) {
    static const char *const variables[] = {"PMI_FD", "PMI_RANK", "PMIX_NAMESPACE", "PMIX_RANK",
                                            "SLURM_STEP_ID"};
    static char name[64];
    uint64_t hash = 0;
    for (size_t i = 0; i < HW_COUNT_OF(variables); i++)
        for (const char *letter = getenv(variables[i]); letter && *letter; letter++)
            hash = hw_mix(hash, i << 8 | (unsigned char)*letter);
    snprintf(name, sizeof name, "hawser-rank-%016lx", hash);
    return name;
}

static bool descends_from_rank(void) {
    char path[HW_PROCESS_PATH_SIZE];
    for (pid_t process = getppid(); process; process = hw_process_of(process).parent)
        if (hw_process_find_memfd(process, badge(), path))
            return true;
    return false;
}

static void refuse_unreachable_job(void) {
    for (size_t i = 0; i < HW_COUNT_OF(job_sizes); i++) {
        int size;
        if (hw_variable_count(job_sizes[i].variable, &size) && size > 1 && !descends_from_rank())
            hw_fatal("%s says that this is one of %d processes, but the launcher offers neither "
                     "PMI-1 nor PMIx. %s. If each should be a job of its own, set HAWSER_ALONE=yes",
                     job_sizes[i].variable, size, job_sizes[i].advice);
    }
}

const struct hw_launcher *hw_detect_launcher(void) {
    if (hw_settings.alone)
        return &hw_alone;
    const struct hw_launcher *launcher = hw_pmi_find();
    if (!launcher && getenv("PMIX_NAMESPACE") && !descends_from_rank())
        launcher = &hw_pmix;
    if (!launcher) {
        refuse_unreachable_job();
        return &hw_alone;
    }
    memfd_create(badge(), MFD_CLOEXEC);
    return launcher;
}
