/* Has code that is already linked call stand-ins in place of some functions, by changing the
 * dynamic linker's data. That fails, with errno set, if the system forbids making it writable. */
#pragma once

#include "base/compiler.h"

/* Changes the slots in which the library that holds `inside` has the function's address. */
bool hw_divert_in_library(const void *inside, const void *function, const void *stand_in);

/* For the whole process and for good. The commit changes those slots in every loaded object. For
 * whatever is bound from then on, it also changes the symbol table of the library that holds
 * `inside`, the functions and their stand-ins. So an alias such as PMPI_Send follows, a profiler's
 * own MPI_Send stays, and the library's calls to itself remain direct.
 *
 * One thread at a time adds and commits. */
void hw_divert_add(uintptr_t function, uintptr_t stand_in);
HW_MUST_USE bool hw_divert_commit(const void *inside);

/* Where the function's symbol now leads: to its stand-in, or else to itself. */
const void *hw_divert_follow(const void *function);
