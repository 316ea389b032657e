/* What the rest of the face, and the tools' own files, need of the tools. */
#pragma once

#include "base/compiler.h"

#include <gasnet_tools.h>

/* Call it once the core runs. From then on messages name the rank, and the variables for freezing,
 * backtraces, signals, traces and statistics take effect. */
void tools_join_job(int rank);

/* 0 outside a job. */
extern int tools_rank;

void logs_open(void);
/* Adds the counters to the statistics file. exit() does this by itself. */
void logs_finish(void);

/* The number of "SIGSEGV", "segv" or "11", which the variable holds. Anything else is fatal. */
int signal_named(const char *text, const char *variable);
/* Whether GASNET_NO_CATCH_SIGNAL leaves the signal to GASNet. */
bool signal_may_be_caught(int number);

/* Cuts the next word out of a list that commas or spaces divide. NULL at the end. */
static inline char *next_word(char **list) {
    return strtok_r(NULL, ", \t\r\n", list);
}
