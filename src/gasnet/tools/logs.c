/* The trace and statistics files. */
#include "gasnet/tools/tools.h"

#include "base/clock.h"
#include "base/counters.h"

static struct log {
    const char *file_variable, *ranks_variable, *mask_variable;
    FILE *file;
    char mask[32];
} logs[] = {
    [GASNETT_TRACE_] = {"GASNET_TRACEFILE", "GASNET_TRACENODES", "GASNET_TRACEMASK", NULL, ""},
    [GASNETT_STATS_] = {"GASNET_STATSFILE", "GASNET_STATSNODES", "GASNET_STATSMASK", NULL, ""},
};

static uint64_t opened_at;

/* Each % in the name stands for the rank. */
static FILE *open_file(const char *name, const char *variable) {
    if (strcmp(name, "stdout") == 0)
        return stdout;
    if (strcmp(name, "stderr") == 0 || strcmp(name, "-") == 0)
        return stderr;
    char path[PATH_MAX + 16] = "";
    for (int length = 0; *name && length < PATH_MAX; name++)
        length += *name == '%' ? sprintf(path + length, "%d", tools_rank)
                               : sprintf(path + length, "%c", *name);
    /* Ranks may share a file, so none of them empties it. */
    FILE *file = fopen(path, "ae");
    if (!file)
        gasnett_fatalerror_nopos("cannot write %s, which %s names: %s", path, variable,
                                 strerror(errno));
    return file;
}

void logs_open(void) {
    opened_at = hw_now();
    for (enum gasnett_log_ kind = GASNETT_TRACE_; kind <= GASNETT_STATS_; kind++) {
        struct log *log = &logs[kind];
        const char *name = gasnett_getenv_withdefault(log->file_variable, "");
        if (log->file || !*name || !gasnett_check_node_list(log->ranks_variable))
            continue;
        gasnett_log_set_mask_(kind, gasnett_getenv_withdefault(log->mask_variable, "H"));
        log->file = open_file(name, log->file_variable);
    }
    if (logs[GASNETT_STATS_].file)
        atexit(logs_finish);
}

void logs_finish(void) {
    gasnett_log_counters_(false);
    logs[GASNETT_STATS_].file = NULL;
}

const char *gasnett_log_mask_(enum gasnett_log_ log) {
    return logs[log].mask;
}

void gasnett_log_set_mask_(enum gasnett_log_ log, const char *mask) {
    char upper[sizeof logs->mask] = "";
    for (size_t i = 0; mask[i] && i + 1 < sizeof upper; i++)
        upper[i] = (char)toupper((unsigned char)mask[i]);
    memcpy(logs[log].mask, upper, sizeof upper);
}

int gasnett_log_wants_(enum gasnett_log_ log, char category) {
    const char *mask = logs[log].mask;
    bool is_exclusion = *mask == '^';
    return logs[log].file && (category == 'U' || (strchr(mask, category) != NULL) != is_exclusion);
}

void gasnett_log_print_(enum gasnett_log_ log, char category, const char *format, ...) {
    if (!gasnett_log_wants_(log, category))
        return;
    FILE *file = logs[log].file;
    uint64_t age = hw_now() - opened_at;
    va_list arguments;
    va_start(arguments, format);
    flockfile(file);
    fprintf(file, "%d %" PRIu64 ".%06" PRIu64 "s> (%c) ", tools_rank, age / HW_SECOND,
            age % HW_SECOND / HW_MICROSECOND, category);
    vfprintf(file, format, arguments);
    if (!*format || format[strlen(format) - 1] != '\n')
        fputc('\n', file);
    fflush(file);
    funlockfile(file);
    va_end(arguments);
}

/* Other faces read the same counters, so a reset only moves this file's zero. */
void gasnett_log_counters_(int reset) {
    static int64_t zero[HW_COUNTER_COUNT];
    FILE *file = logs[GASNETT_STATS_].file;
    if (!file)
        return;
    flockfile(file);
    for (enum hw_counter counter = 0; counter < HW_COUNTER_COUNT; counter++) {
        int64_t value = hw_counter_read(counter);
        GASNETT_STATS_PRINTF_FORCE("%s = %" PRId64, hw_counter_list[counter].name,
                                   value - zero[counter]);
        if (reset && hw_counter_list[counter].kind == HW_COUNTER_IS_TOTAL)
            zero[counter] = value;
    }
    funlockfile(file);
}
