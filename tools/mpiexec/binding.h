/* Pins ranks to CPUs, always inside the set that mpiexec inherited. */
#pragma once

/* Before the ranks exist. */
void binding_prepare(int ranks);
/* In a rank. */
void binding_apply(int rank);
