/* A crash names the rank and the signal and prints a backtrace. The signal then takes its usual
 * course, so the exit status and any core file are what they would have been. */
#pragma once

#include "base/compiler.h"

#include <signal.h>

/* Watches the signals that nobody handles or ignores. A handler set later replaces this one. */
void hw_crash_watch(void);
/* Stops watching one signal. */
void hw_crash_unwatch(int number);

/* If set, called in the signal handler after the report. */
extern void (*hw_crash_epilogue)(void);

/* "SIGSEGV", or NULL. */
const char *hw_signal_name(int number);

/* Whether it is one of the signals that are watched. */
bool hw_signal_is_crash(int number);

/* Whether a signal with this action would only end the process, with or without the report. */
bool hw_crash_is_unhandled(const struct sigaction *action);
