/* Pins ranks to CPUs, always inside the set that mpiexec inherited. */
#pragma once

/* How many ranks fill this host under -map-by ppr:N:LEVEL. */
int binding_ranks_to_fill(void);

/* Before the ranks exist. */
void binding_prepare(int ranks);
/* In a rank. */
void binding_apply(int rank);
/* In a rank that another launcher has placed: prints its host and its CPUs. */
void binding_report_own(int rank);
