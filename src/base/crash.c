#include "base/crash.h"

#include "base/backtrace.h"
#include "base/fatal.h"
#include "base/settings.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NAMED(number) [number] = #number

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

void (*hw_crash_epilogue)(void);

const char *hw_signal_name(int number) {
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),   NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),   NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2),  NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGCHLD), NAMED(SIGCONT),  NAMED(SIGSTOP), NAMED(SIGTSTP), NAMED(SIGTTIN),
        NAMED(SIGTTOU), NAMED(SIGURG),   NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGVTALRM),
        NAMED(SIGPROF), NAMED(SIGWINCH), NAMED(SIGIO),   NAMED(SIGPWR),  NAMED(SIGSYS)};
    return (size_t)number < HW_COUNT_OF(names) ? names[number] : NULL;
}

bool hw_signal_is_crash(int number) {
    for (size_t i = 0; i < HW_COUNT_OF(crashes); i++)
        if (crashes[i] == number)
            return true;
    return false;
}

static void report(int number, const siginfo_t *info) {
    char cause[64] = "", line[256];
    if (info->si_code <= 0 && info->si_pid != getpid())
        snprintf(cause, sizeof cause, ", sent by process %d", info->si_pid);
    else if (info->si_code > 0 && info->si_code != SI_KERNEL &&
             (number == SIGSEGV || number == SIGBUS))
        snprintf(cause, sizeof cause, " at address 0x%lx", (uintptr_t)info->si_addr);
    int length = snprintf(line, sizeof line, "%s: crashed with %s (%s)%s\n", hw_fatal_speaker(),
                          hw_signal_name(number), sigdescr_np(number), cause);
    if (write(STDERR_FILENO, line, (size_t)length) > 0)
        hw_backtrace_print(STDERR_FILENO);
}

static void on_crash(int number, siginfo_t *info, void *context) {
    (void)context;
    /* Another thread that crashes meanwhile waits to end with the first. */
    static atomic_flag is_reporting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_reporting))
        pause();
    report(number, info);
    if (hw_crash_epilogue)
        hw_crash_epilogue();
    /* It is blocked here, so it strikes when the faulting context is back in place. */
    signal(number, SIG_DFL);
    raise(number);
}

/* Lets the handler run when the stack itself has overflowed. */
static void give_spare_stack(void) {
    static char spare[64 * HW_KIB];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
}

static void watch(void) {
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < HW_COUNT_OF(crashes); i++)
        sigaddset(&action.sa_mask, crashes[i]);
    for (size_t i = 0; i < HW_COUNT_OF(crashes); i++) {
        struct sigaction present;
        if (sigaction(crashes[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(crashes[i], &action, NULL);
    }
    give_spare_stack();
}

void hw_crash_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (hw_settings.crash_report)
        pthread_once(&once, watch);
}

bool hw_crash_is_unhandled(const struct sigaction *action) {
    return action->sa_handler == SIG_DFL || action->sa_sigaction == on_crash;
}

void hw_crash_unwatch(int number) {
    struct sigaction present;
    if (sigaction(number, NULL, &present) == 0 && present.sa_sigaction == on_crash)
        signal(number, SIG_DFL);
}
