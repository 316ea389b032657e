/* Messages and fatal errors. */
#include "gasnet/tools/tools.h"

#include "base/crash.h"
#include "base/memory.h"

#include <signal.h>

enum { LONGEST_MESSAGE = 8 * HW_KIB };

const char *gasnett_procid_str;
int tools_rank;

void tools_join_job(int rank) {
    static char name[32];
    snprintf(name, sizeof name, "proc %d", rank);
    gasnett_procid_str = name;
    tools_rank = rank;

    for (int number = 1; number < SIGRTMIN; number++)
        if (!signal_may_be_caught(number))
            hw_crash_unwatch(number);
    gasnett_backtrace_init(NULL);
    logs_open();
    if (gasnett_getenv_yesno_withdefault("GASNET_FREEZE", false))
        gasnett_freezeForDebuggerNow(&gasnet_frozen, "gasnet_frozen");
}

char *gasnett_build_loc_str(const char *function, const char *file, int line) {
    if (!function || !*function)
        return hw_format("%s:%d", file, line);
    return hw_format("%s%s at %s:%d", function, strchr(function, '(') ? "" : "()", file, line);
}

/* It allocates nothing, since the heap may be what has gone wrong. */
void gasnett_console_messageVA(const char *function, const char *file, int line, int rank,
                               const char *prefix, const char *format, va_list arguments) {
    if (rank >= 0 && rank != tools_rank)
        return;
    char text[LONGEST_MESSAGE], who[64] = "", place[HW_KIB] = "";
    char whole[sizeof text + sizeof who + 2 * sizeof place];
    vsnprintf(text, sizeof text, format, arguments);
    if (rank < 0 && gasnett_procid_str)
        snprintf(who, sizeof who, " (%s)", gasnett_procid_str);
    if (file)
        snprintf(place, sizeof place, "in %s at %s:%d: ", function ? function : "?", file, line);
    bool ends_line = *text && text[strlen(text) - 1] == '\n';
    snprintf(whole, sizeof whole, "*** %.256s%s: %s%s%s", prefix, who, place, text,
             ends_line ? "" : "\n");
    fflush(stdout);
    gasnett_unused_result(write(STDERR_FILENO, whole, strlen(whole)));
}

void gasnett_console_message(const char *prefix, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gasnett_console_messageVA(NULL, NULL, 0, -1, prefix, format, arguments);
    va_end(arguments);
}

void gasnett_console0_message(const char *prefix, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gasnett_console_messageVA(NULL, NULL, 0, 0, prefix, format, arguments);
    va_end(arguments);
}

void gasnett_error_abort(void) {
    /* A bad value in one of the variables that are read here leads here again. */
    static _Thread_local bool is_aborting;
    if (!is_aborting) {
        is_aborting = true;
        hw_crash_epilogue = NULL;
        if (gasnett_print_backtrace_ifenabled(STDERR_FILENO) == 0)
            hw_crash_unwatch(SIGABRT);
        gasnett_freezeForDebuggerErr();
    }
    abort();
}

void gasnett_fatalerror_(const char *function, const char *file, int line, const char *format,
                         ...) {
    va_list arguments;
    va_start(arguments, format);
    gasnett_console_messageVA(function, file, line, -1, "FATAL ERROR", format, arguments);
    va_end(arguments);
    gasnett_error_abort();
}

void gasnett_check_result_(const char *function, const char *file, int line, const char *call,
                           int result, int wants_zero) {
    if ((result == 0) != wants_zero)
        gasnett_fatalerror_(function, file, line, "Assertion failure: %s returned %d (%s)", call,
                            result, strerror(result > 0 ? result : errno));
}
