/* Hands a job on several hosts to an installed launcher.
 *
 * That launcher only places processes and serves PMI. Each process is this mpiexec again, with the
 * user's own command line, so flags for the environment and the programs work alike under all. */
#pragma once

#include "placement.h"

/* The first argument of the mpiexec that the other launcher starts. */
#define HANDOFF_FLAG "--as-rank"

_Noreturn void handoff_start(const struct runs *placement);
/* In each of those processes; the arguments are the ones after HANDOFF_FLAG. */
_Noreturn void handoff_become_rank(char **arguments);
