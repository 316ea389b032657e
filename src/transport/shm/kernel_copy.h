/* Copies between the private memory of two ranks on one node, done by the kernel. */
#pragma once

#include "base/compiler.h"

/* Lets the job's other ranks copy from and to this one. */
void hw_kernel_copy_start(void);

/* Whether it is worth trying. Settings, ptrace rules and seccomp filters can each forbid it.
 * Ask only about a rank that this one has heard from, and so has started. */
bool hw_kernel_copy_allowed(int local_rank);

/* False if the kernel refuses, now or from now on. A part may have been copied by then. */
HW_MUST_USE bool hw_kernel_read(int local_rank, void *to, uint64_t from, size_t size);
HW_MUST_USE bool hw_kernel_write(int local_rank, uint64_t to, const void *from, size_t size);
