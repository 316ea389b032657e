#include "gasnet/tools/tools.h"

#include "base/crash.h"
#include "base/settings.h"

#include <signal.h>
#include <strings.h>

const char *gasnett_signame_fromval(int number) {
    return hw_signal_name(number);
}

int signal_named(const char *text, const char *variable) {
    int number;
    if (hw_parse_count(text, &number) && hw_signal_name(number))
        return number;
    char word[16] = "";
    sscanf(text, "%15s", word);
    for (number = 1; number < SIGRTMIN; number++) {
        const char *name = hw_signal_name(number);
        if (name && (strcasecmp(word, name) == 0 || strcasecmp(word, name + strlen("SIG")) == 0))
            return number;
    }
    gasnett_fatalerror_nopos("%s has \"%s\", but wants a signal such as SIGUSR1", variable, text);
}

bool signal_may_be_caught(int number) {
    static const char variable[] = "GASNET_NO_CATCH_SIGNAL";
    char list[HW_KIB], *rest = list;
    snprintf(list, sizeof list, "%s", gasnett_getenv_withdefault(variable, ""));
    for (const char *word; (word = next_word(&rest));)
        if (strcmp(word, "*") == 0 || signal_named(word, variable) == number)
            return false;
    return true;
}

gasnett_sighandlerfn_t gasnett_reghandler(int number, gasnett_sighandlerfn_t handler) {
    /* The caller could not put the crash handler back, or call it, by this type. */
    hw_crash_unwatch(number);
    gasnett_sighandlerfn_t before = signal(number, handler);
    if (before == SIG_ERR)
        gasnett_fatalerror_nopos("cannot handle signal %d: %s", number, strerror(errno));
    return before;
}

void gasnett_registerSignalHandlers(gasnett_sighandlerfn_t handler) {
    static const int endings[] = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,  SIGSEGV, SIGSYS,
                                  SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    for (size_t i = 0; i < HW_COUNT_OF(endings); i++)
        if (signal_may_be_caught(endings[i]))
            gasnett_reghandler(endings[i], handler);
}

int gasnett_raise(int number) {
    return raise(number);
}

static int change_mask(int how, int number) {
    sigset_t one, before;
    sigemptyset(&one);
    if (sigaddset(&one, number) || pthread_sigmask(how, &one, &before))
        return -1;
    return sigismember(&before, number);
}

int gasnett_blocksig(int number) {
    return change_mask(SIG_BLOCK, number);
}

int gasnett_unblocksig(int number) {
    return change_mask(SIG_UNBLOCK, number);
}
