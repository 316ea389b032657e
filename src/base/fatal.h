/* Messages to the user, and ways to stop. Each message is one write to standard error. */
#pragma once

#include "base/compiler.h"

/* From now on, messages name this rank and a fatal error ends the job through `end_job`. */
void hw_fatal_join_job(int rank, void (*end_job)(int status));
/* How messages begin: "hawser", or in a job "hawser: rank 3". */
const char *hw_fatal_speaker(void);

HW_COLD void hw_warn(const char *format, ...) HW_PRINTF(1);

/* Says why, then ends the job with status 1. The format may use %m. */
_Noreturn HW_COLD void hw_fatal(const char *format, ...) HW_PRINTF(1);
/* Says why, then aborts: for a fault where the stack and a core file help. */
_Noreturn HW_COLD void hw_abort(const char *format, ...) HW_PRINTF(1);

_Noreturn HW_COLD void hw_assertion_failed(const char *file, int line, const char *condition);

/* For Hawser's own invariants, never for users' input. Always on. */
#define HW_ASSERT(condition) \
    (HW_LIKELY(condition) ? (void)0 : hw_assertion_failed(__FILE__, __LINE__, #condition))
