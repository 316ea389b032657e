#include "options.h"

#include "base/memory.h"
#include "base/settings.h"
#include "config_file.h"
#include "help.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct options options;

void quit(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("mpiexec: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(status);
}

int options_count(const char *name, const char *text) {
    int count;
    if (!hw_parse_count(text, &count) || count < 1 || count > MOST_RANKS)
        quit(USAGE_ERROR, "%s needs a whole number from 1 to %d, not \"%s\"", name, MOST_RANKS,
             text);
    return count;
}

/* The flag that is being read. */
struct flag {
    const char *typed;
    char name[32];        /* without dashes or a value */
    const char *attached; /* what followed "=", until it is taken */
    char **next;
};

static bool is(const struct flag *flag, const char *names) {
    size_t length = strlen(flag->name);
    for (; *names; names += strspn(names, " ")) {
        size_t span = strcspn(names, " ");
        if (span == length && strncmp(names, flag->name, length) == 0)
            return true;
        names += span;
    }
    return false;
}

static const char *take_value(struct flag *flag) {
    const char *value = flag->attached ? flag->attached : *flag->next++;
    flag->attached = NULL;
    if (!value)
        quit(USAGE_ERROR, "%s needs a value", flag->typed);
    return value;
}

static int take_count(struct flag *flag) {
    return options_count(flag->typed, take_value(flag));
}

/* NAME VALUE, or NAME=VALUE. */
static void take_variable(struct flag *flag, struct program *program) {
    const char *name = take_value(flag);
    if (!*name || *name == '=')
        quit(USAGE_ERROR, "%s needs the name of a variable", flag->typed);
    words_add(&program->variables,
              strchr(name, '=') ? name : hw_format("%s=%s", name, take_value(flag)));
}

static const char *take_errhandler(struct flag *flag) {
    const char *name = take_value(flag);
    if (strcasecmp(name, "mpi_errors_are_fatal") != 0 &&
        strcasecmp(name, "mpi_errors_abort") != 0 && strcasecmp(name, "mpi_errors_return") != 0)
        quit(USAGE_ERROR,
             "%s takes mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return, "
             "not \"%s\"",
             flag->typed, name);
    return name;
}

static bool read_program_flag(struct flag *flag, struct program *program) {
    struct program *subject =
        is(flag, "genv genvnone genvlist gwdir hosts") ? &options.all : program;
    /* Open MPI's flags are for all programs if they come before the first. */
    struct program *scope = program == options.programs ? &options.all : program;
    if (is(flag, "n np c")) {
        program->ranks = take_count(flag);
    } else if (is(flag, "env genv")) {
        take_variable(flag, subject);
    } else if (is(flag, "x")) {
        const char *variable = take_value(flag);
        if (strchr(variable, '='))
            words_add(&scope->variables, variable);
        else
            words_add(&scope->kept, variable);
    } else if (is(flag, "envnone genvnone")) {
        subject->inherits_nothing = true;
    } else if (is(flag, "envlist genvlist")) {
        subject->inherits_nothing = true;
        words_split(&subject->kept, take_value(flag), ", ");
    } else if (is(flag, "wdir wd gwdir")) {
        subject->folder = take_value(flag);
    } else if (is(flag, "path")) {
        program->path = take_value(flag);
    } else if (is(flag, "initial-errhandler")) {
        words_add(&program->variables,
                  hw_format("HAWSER_INITIAL_ERRHANDLER=%s", take_errhandler(flag)));
    } else if (is(flag, "memory-alloc-kinds")) {
        words_add(&scope->variables, hw_format("HAWSER_MEMORY_ALLOC_KINDS=%s", take_value(flag)));
    } else if (is(flag, "host hosts H")) {
        words_add(&subject->hosts, take_value(flag));
    } else if (is(flag, "hostfile machinefile f")) {
        words_add(&scope->host_files, take_value(flag));
    } else {
        return false;
    }
    return true;
}

static bool read_placement_flag(struct flag *flag) {
    if (is(flag, "bind-to")) {
        options_parse_bind_to(take_value(flag));
    } else if (is(flag, "bind-to-none bind-to-core bind-to-socket")) {
        options_parse_bind_to(flag->name + strlen("bind-to-"));
    } else if (is(flag, "map-by")) {
        options_parse_map_by(take_value(flag));
    } else if (is(flag, "byslot bycore bysocket bynode")) {
        options_parse_map_by(flag->name + strlen("by"));
    } else if (is(flag, "rr")) {
        options.alternates_hosts = true;
    } else if (is(flag, "npersocket")) {
        options.binding.ranks_per_object = take_count(flag);
        options.binding.map_by = PACKAGE;
    } else if (is(flag, "cpus-per-proc cpus-per-rank")) {
        options.binding.cores_each = take_count(flag);
    } else if (is(flag, "cpu-set cpu-list")) {
        options.binding.cpu_list = take_value(flag);
    } else if (is(flag, "use-hwthread-cpus")) {
        options.binding.counts_hwthreads = true;
    } else if (is(flag, "report-bindings display-map print-rank-map")) {
        options.binding.is_reported = true;
    } else if (is(flag, "ppn N npernode perhost")) {
        options.ranks_per_host = take_count(flag);
    } else if (is(flag, "pernode")) {
        options.ranks_per_host = 1;
    } else if (is(flag, "via")) {
        options.via = take_value(flag);
    } else if (is(flag, "launcher launcher-exec bootstrap bootstrap-exec iface localhost rmk")) {
        words_add(&options.hydra_flags, hw_format("-%s", flag->name));
        words_add(&options.hydra_flags, take_value(flag));
    } else {
        return false;
    }
    return true;
}

static void take_choice(struct flag *flag, const char *only) {
    const char *value = take_value(flag);
    if (strcasecmp(value, only) != 0)
        quit(USAGE_ERROR, "%s takes only \"%s\", not \"%s\"", flag->typed, only, value);
}

static _Noreturn void answer(const char *text) {
    _Exit(fputs(text, stdout) < 0 || fflush(stdout) != 0);
}

static bool read_job_flag(struct flag *flag) {
    if (is(flag, "l prepend-rank")) {
        options.label = RANK_LABEL;
    } else if (is(flag, "tag-output")) {
        options.label = STREAM_LABEL;
    } else if (is(flag, "output")) {
        take_choice(flag, "tag");
        options.label = STREAM_LABEL;
    } else if (is(flag, "merge-stderr-to-stdout")) {
        options.merges_errors = true;
    } else if (is(flag, "stdin")) {
        const char *value = take_value(flag);
        options.has_no_input = strcasecmp(value, "none") == 0;
        if (!options.has_no_input && strcmp(value, "0") != 0)
            quit(USAGE_ERROR, "%s takes 0 or none, not \"%s\"", flag->typed, value);
    } else if (is(flag, "timeout")) {
        options.timeout_seconds = take_count(flag);
    } else if (is(flag, "kill-after")) {
        options.grace_seconds = take_count(flag);
    } else if (is(flag, "usize")) {
        options.universe_size = take_count(flag);
    } else if (is(flag, "report")) {
        options.report = take_value(flag);
    } else if (is(flag, "keep-mpi")) {
        options.keeps_mpi = true;
    } else if (is(flag, "h help")) {
        answer(help);
    } else if (is(flag, "V version")) {
        answer("mpiexec (Hawser) " HAWSER_VERSION "\n");
    } else {
        return false;
    }
    return true;
}

/* These ask for what Hawser does anyway, or tune another MPI's insides. */
static bool read_needless_flag(struct flag *flag) {
    if (is(flag, "mca gmca omca prtemca pmixmca")) {
        take_value(flag);
        take_value(flag);
    } else if (is(flag, "E prefix demux")) {
        take_value(flag);
    } else {
        return is(flag, "oversubscribe allow-run-as-root envall genvall q quiet noprefix disable-x "
                        "disable-hostname-propagation");
    }
    return true;
}

/* Other launchers have these, and mpiexec cannot do what they ask. */
static _Noreturn void refuse_flag(const struct flag *flag) {
    static const struct {
        const char *names, *advice;
    } foreign[] = {
        {"rankfile rf rank-by", "place ranks with -host, -map-by, -bind-to and -cpu-set"},
        {"output-filename outfile outfile-pattern errfile errfile-pattern",
         "for a file from each rank, run sh -c './program >out.$PMI_RANK'"},
        {"prepend-pattern timestamp-output", "-l and --tag-output label each line"},
        {"disable-auto-cleanup enable-recovery with-ft", "a rank that fails always ends its job"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(foreign); i++)
        if (is(flag, foreign[i].names))
            quit(USAGE_ERROR, "%s is another launcher's flag; %s", flag->typed, foreign[i].advice);
    quit(USAGE_ERROR, "unknown flag %s; mpiexec --help lists the flags", flag->typed);
}

static struct flag flag_at(char **word) {
    const char *text = *word + ((*word)[1] == '-' ? 2 : 1);
    /* A value follows "=", or for the number of ranks may follow at once, as in -n4. */
    int length = (int)strcspn(text, *text == 'n' ? "=0123456789" : "=");
    struct flag flag = {.typed = *word, .next = word + 1};
    snprintf(flag.name, sizeof flag.name, "%.*s", length, text);
    if (text[length])
        flag.attached = text + length + (text[length] == '=');
    return flag;
}

/* Puts the file's words in the flag's place, and returns the first of them. */
static char **expand_config_file(struct flag *flag, char **word) {
    const char *path = take_value(flag);
    if (options.has_config_file || *flag->next)
        quit(USAGE_ERROR, "%s and its file must end the command line", flag->typed);
    options.has_config_file = true;
    size_t at = (size_t)(word - options.arguments.items);
    for (; *word; word++)
        *word = NULL;
    options.arguments.count = at;
    config_file_expand(&options.arguments, path);
    return options.arguments.items + at;
}

/* Returns the word after the flag and its values. */
static char **read_flag(char **word, struct program *program) {
    struct flag flag = flag_at(word);
    if (is(&flag, "configfile app"))
        return expand_config_file(&flag, word);
    if (!read_program_flag(&flag, program) && !read_placement_flag(&flag) &&
        !read_job_flag(&flag) && !read_needless_flag(&flag))
        refuse_flag(&flag);
    if (flag.attached)
        quit(USAGE_ERROR, "-%s takes no value, but got \"%s\"", flag.name, flag.attached);
    return flag.next;
}

/* As in a command that was copied from a typeset page. */
static bool begins_with_long_dash(const char *word) {
    return strstr(word, "\u2013") == word || strstr(word, "\u2014") == word;
}

/* Returns where the next program's words begin, or NULL after the last. */
static char **read_program(char **word, struct program *program) {
    while (*word && **word == '-' && strcmp(*word, "--") != 0)
        word = read_flag(word, program);
    if (*word && begins_with_long_dash(*word))
        quit(USAGE_ERROR, "%s begins with a long dash; type a flag with \"-\"", *word);
    word += *word && strcmp(*word, "--") == 0;
    for (; *word && strcmp(*word, ":") != 0; word++)
        words_add(&program->command, *word);
    if (!program->command.count)
        quit(USAGE_ERROR, "no program to run; try mpiexec -n 2 ./program, or mpiexec --help");
    return *word ? word + 1 : NULL;
}

void options_parse(char **arguments) {
    const char *timeout = getenv("MPIEXEC_TIMEOUT");
    if (timeout && *timeout && strcmp(timeout, "-1") != 0 && strcmp(timeout, "0") != 0)
        options.timeout_seconds = options_count("MPIEXEC_TIMEOUT", timeout);
    for (char **word = arguments; *word; word++)
        words_add(&options.arguments, *word);

    size_t capacity = 0;
    for (char **word = *arguments ? options.arguments.items : arguments; word;) {
        options.programs =
            hw_grow(options.programs, &capacity, ++options.program_count, sizeof *options.programs);
        word = read_program(word, &options.programs[options.program_count - 1]);
    }
}
