#include "base/fatal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char speaker[32] = "hawser";
static void (*end_whole_job)(int status);

void hw_fatal_join_job(int rank, void (*end_job)(int status)) {
    snprintf(speaker, sizeof speaker, "hawser: rank %d", rank);
    end_whole_job = end_job;
}

const char *hw_fatal_speaker(void) {
    return speaker;
}

static void say(const char *severity, const char *format, va_list arguments) {
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    dprintf(STDERR_FILENO, "%s: %s: %s\n", speaker, severity, text);
}

void hw_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("warning", format, arguments);
    va_end(arguments);
}

void hw_fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("error", format, arguments);
    va_end(arguments);

    fflush(stdout);
    if (end_whole_job)
        end_whole_job(EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}

void hw_abort(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("error", format, arguments);
    va_end(arguments);
    abort();
}

void hw_assertion_failed(const char *file, int line, const char *condition) {
    dprintf(STDERR_FILENO, "%s: internal error: %s:%d: %s\n", speaker, file, line, condition);
    abort();
}
