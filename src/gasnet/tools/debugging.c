/* Backtraces and freezing, on errors and on demand. */
#include "gasnet/tools/tools.h"

#include "base/backtrace.h"
#include "base/clock.h"
#include "base/crash.h"

#include <signal.h>
#include <strings.h>

#define OWN_MECHANISM "LIBDW"

#pragma weak gasnett_backtrace_user

volatile int gasnet_frozen;

/* Read once, because signal handlers need them. */
static struct {
    bool backtraces, freezes;
    const gasnett_backtrace_type_t *client; /* to try before Hawser's own mechanism */
} wishes;

static volatile sig_atomic_t thaws;

/* Every name but the client's stands for Hawser's mechanism, which always prints something. */
static bool client_goes_first(void) {
    char list[HW_KIB], *rest = list;
    snprintf(list, sizeof list, "%s",
             gasnett_getenv_withdefault("GASNET_BACKTRACE_TYPE", OWN_MECHANISM));
    const char *first = next_word(&rest);
    return first && &gasnett_backtrace_user && gasnett_backtrace_user.name &&
           gasnett_backtrace_user.fnp && strcasecmp(first, gasnett_backtrace_user.name) == 0;
}

static void read_wishes(void) {
    static bool was_read;
    if (__atomic_exchange_n(&was_read, true, __ATOMIC_RELAXED))
        return;
    wishes.backtraces = gasnett_getenv_yesno_withdefault("GASNET_BACKTRACE", false);
    wishes.freezes = gasnett_getenv_yesno_withdefault("GASNET_FREEZE_ON_ERROR", false);
    wishes.backtraces = wishes.backtraces && gasnett_check_node_list("GASNET_BACKTRACE_NODES");
    wishes.client = client_goes_first() ? &gasnett_backtrace_user : NULL;
}

int gasnett_print_backtrace(int fd) {
    read_wishes();
    if (!wishes.client || wishes.client->fnp(fd) != 0)
        hw_backtrace_print(fd);
    return 0;
}

static int print_backtrace_if_enabled(int fd) {
    read_wishes();
    return wishes.backtraces ? gasnett_print_backtrace(fd) : 1;
}

int (*gasnett_print_backtrace_ifenabled)(int fd) = print_backtrace_if_enabled;

static void thaw(int number) {
    (void)number;
    thaws++;
}

void gasnett_freezeForDebuggerNow(volatile int *flag, const char *flag_name) {
    sig_atomic_t thaws_before = thaws;
    struct sigaction before;
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = thaw, .sa_flags = SA_RESTART}, &before);
    *flag = 1;
    gasnett_console_message(
        "FROZEN", "process %d on %s waits for a debugger. To go on, set %s to 0 or send it SIGCONT",
        getpid(), gasnett_gethostname(), flag_name);
    while (*flag && thaws == thaws_before)
        gasnett_nsleep(50 * HW_MILLISECOND);
    *flag = 0;
    sigaction(SIGCONT, &before, NULL);
}

void gasnett_freezeForDebuggerErr(void) {
    read_wishes();
    if (wishes.freezes)
        gasnett_freezeForDebuggerNow(&gasnet_frozen, "gasnet_frozen");
}

static void backtrace_on_demand(int number) {
    int saved = errno;
    gasnett_console_message("BACKTRACE", "asked for by %s", gasnett_signame_fromval(number));
    gasnett_print_backtrace(STDERR_FILENO);
    errno = saved;
}

static void freeze_on_demand(int number) {
    (void)number;
    int saved = errno;
    gasnett_freezeForDebuggerNow(&gasnet_frozen, "gasnet_frozen");
    errno = saved;
}

static void serve_signal(const char *variable, gasnett_sighandlerfn_t handler) {
    const char *name = gasnett_getenv_withdefault(variable, "");
    if (*name)
        gasnett_reghandler(signal_named(name, variable), handler);
}

void gasnett_ondemand_init(void) {
    read_wishes();
    serve_signal("GASNET_BACKTRACE_SIGNAL", backtrace_on_demand);
    serve_signal("GASNET_FREEZE_SIGNAL", freeze_on_demand);
}

void gasnett_backtrace_init(const char *exe_name) {
    (void)exe_name; /* the kernel knows it */
    gasnett_ondemand_init();
    /* A client may choose its own mechanism after the job has started, and call this again. */
    wishes.client = client_goes_first() ? &gasnett_backtrace_user : NULL;
    hw_crash_epilogue = gasnett_freezeForDebuggerErr;
}
