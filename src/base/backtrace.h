/* Backtraces with function names and source lines. */
#pragma once

#include "base/compiler.h"

/* Prints the calling thread's stack, or in a signal handler the interrupted one. It works even
 * there, with a heap that is corrupt or locked. */
void hw_backtrace_print(int fd);

/* Prints the given code addresses in the same way, one to a line. */
void hw_backtrace_print_addresses(int fd, void *const *addresses, int count);
