/* Timers, facts about the host, and control of the process and its signals. */
#pragma once

#include "annotations.h"

#include <sched.h>
#include <stdint.h>

GASNETT_BEGIN_EXTERNC

typedef uint64_t gasnett_tick_t;
#define GASNETT_TICK_MIN ((gasnett_tick_t)0)
#define GASNETT_TICK_MAX ((gasnett_tick_t)-1)

gasnett_tick_t gasnett_ticks_now(void);
uint64_t gasnett_ticks_to_ns(gasnett_tick_t ticks);
#define gasnett_ticks_to_us(ticks) (gasnett_ticks_to_ns(ticks) / 1000)
double gasnett_tick_granularityus(void);
double gasnett_tick_overheadus(void);
uint64_t gasnett_gettimeofday_us(void);
int gasnett_nsleep(uint64_t nanoseconds);

const char *gasnett_gethostname(void);
int gasnett_cpu_count(void);
uint64_t gasnett_getPhysMemSz(int failure_is_fatal);
#define gasnett_isLittleEndian() (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
const char *gasnett_performance_warning_str(void);
const char *gasnett_release_version_str(void);
uint64_t gasnett_release_version(void);

const char *gasnett_exe_name(void);
/* Points both at the program's own arguments, for a library that was not given them. */
void gasnett_argv_from_system(int **argc, char ****argv);
/* Writes the absolute path of a program, found as a shell would, into PATH_MAX bytes. */
void gasnett_qualify_path(char *absolute, const char *program);

int gasnett_set_affinity(int rank);
#define gasnett_sched_yield() ((void)sched_yield())
int gasnett_maximize_rlimits(void);
int gasnett_maximize_rlimit(int resource, const char *name);

void gasnett_flush_streams(void);
void gasnett_close_streams(void);
/* Writes the file systems' caches out, if GASNET_FS_SYNC is set. */
void gasnett_filesystem_sync(void);
GASNETT_NORETURN void gasnett_killmyprocess(int status);
/* exit() calls the function with its status. It replaces the last one, and may be NULL. */
void gasnett_registerExitHandler(void (*handler)(int status));

typedef void (*gasnett_sighandlerfn_t)(int);
gasnett_sighandlerfn_t gasnett_reghandler(int number, gasnett_sighandlerfn_t handler);
/* For every signal that would end the process, but those in GASNET_NO_CATCH_SIGNAL. */
void gasnett_registerSignalHandlers(gasnett_sighandlerfn_t handler);
/* "SIGSEGV", or NULL. */
const char *gasnett_signame_fromval(int number);
int gasnett_raise(int number);
/* For the calling thread. Each returns whether the signal was blocked before, or -1. */
int gasnett_blocksig(int number);
int gasnett_unblocksig(int number);

GASNETT_END_EXTERNC
