/* The report that HAWSER_REPORT asks for.
 *
 *   report.c       leads the program's calls through observers, which are otherwise never entered
 *   tally.c        what the observers and the events count, for each thread
 *   repeat.c       the same at less cost, for a call like an earlier one
 *   collective.c   whom the data of a collective is for
 *   summary.c      a rank's figures as tables, and their sum over the job
 *   findings.c     what stands out in them
 *   document.c     the JSON, alone or inside page.html
 *   file.c         where that goes
 *
 * A face lists its calls as OBSERVED(result, function, name, (parameters), (arguments), note), and
 * expands the list twice: with HW_OBSERVER at file scope, and with HW_OBSERVE in a function. The
 * note is a statement that tells tally.h what the arguments move. */
#pragma once

#include "base/settings.h"
#include "report/tally.h"

#define HW_OBSERVER(result, function, name, parameters, arguments, note)                 \
    static int number_of_##function;                                                     \
    static result observed_##function parameters {                                       \
        __attribute__((cleanup(hw_call_end), unused)) struct hw_call_tally *outer_call = \
            hw_call_begin(number_of_##function);                                         \
        note;                                                                            \
        return (function)arguments; /* NOLINT(bugprone-macro-parentheses) */             \
    }

#define HW_OBSERVE(result, function, name, ...) \
    number_of_##function =                      \
        hw_report_observe(name, (uintptr_t)(function), (uintptr_t)observed_##function);

/* Returns the call's number in the tallies. */
int hw_report_observe(const char *name, uintptr_t function, uintptr_t observer);

/* Whether this job is to have a report. The core has started. */
bool hw_report_is_wanted(void);

/* For each face, whenever it has started. `observe` is called at most once. */
void hw_report_start(void (*observe)(void));
