/* The command line, in MPICH's and Open MPI's spellings. What it holds lives until exit. */
#pragma once

#include "words.h"

enum { USAGE_ERROR = 2, CANNOT_EXECUTE = 126, NOT_FOUND = 127, MOST_RANKS = 1 << 24 };

/* Says why, and exits. */
_Noreturn void quit(int status, const char *format, ...) HW_PRINTF(2);

enum level { NO_LEVEL, HWTHREAD, CORE, L1CACHE, L2CACHE, L3CACHE, NUMA, PACKAGE, MACHINE };

struct binding {
    enum level bind_to;   /* NO_LEVEL divides all cores among the ranks; MACHINE does not bind */
    enum level map_by;    /* consecutive ranks go to different ones of these */
    int cores_each;       /* 0 unless asked for */
    int ranks_per_object; /* so many in a row go to each of `map_by`; 0 unless asked for */
    bool counts_hwthreads, is_reported;
    const char *cpu_list;
};

static inline bool binding_is_chosen(const struct binding *binding) {
    return binding->bind_to || binding->cores_each ||
           (binding->map_by && binding->map_by != MACHINE);
}

struct program {
    int ranks; /* 0 unless given */
    struct words command;
    struct words variables; /* NAME=VALUE */
    struct words kept;      /* with `inherits_nothing`, the names that are passed on even so */
    bool inherits_nothing;
    const char *folder, *path;
    struct words hosts, host_files;
};

enum label { NO_LABEL, RANK_LABEL, STREAM_LABEL };

struct options {
    struct words arguments; /* as typed, with any -configfile expanded */
    bool has_config_file;
    struct program *programs;
    size_t program_count;
    struct program all; /* what was asked for every program */
    struct binding binding;
    enum label label;
    int ranks_per_host, universe_size, timeout_seconds, grace_seconds;
    bool alternates_hosts, keeps_mpi, has_no_input, merges_errors;
    const char *via, *report;
    struct words hydra_flags;
};

extern struct options options;

void options_parse(char **arguments);
void options_parse_bind_to(const char *text);
void options_parse_map_by(const char *text);
/* Parses a number of 1 or more, for the flag or field that is named. */
int options_count(const char *name, const char *text);
const char *level_name(enum level level);
