/* Turns a process into a rank: its environment, its folder, then its program. */
#pragma once

#include "options.h"

/* The path of this mpiexec, without symbolic links. */
const char *rank_own_path(void);

/* For a job that starts here: drops what an outer launcher told this process. */
void rank_forget_outer_job(void);

/* Returns only if it fails, with the job's status and a reason. */
int rank_execute(const struct program *program, const char **reason);
