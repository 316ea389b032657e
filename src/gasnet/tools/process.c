/* Facts about the host and the program, and control of the process. */
#include "gasnet/tools/tools.h"

#include <sys/resource.h>
#include <sys/utsname.h>

static struct utsname host;
static char executable[PATH_MAX];
static int argument_count;
static char **arguments;
static void (*exit_handler)(int status);

/* The C library gives constructors the program's arguments. */
__attribute__((constructor)) static void note_arguments(int argc, char **argv) {
    argument_count = argc;
    arguments = argv;
}

void gasnett_argv_from_system(int **argc, char ****argv) {
    *argc = &argument_count;
    *argv = &arguments;
}

static void learn_names(void) {
    uname(&host);
    for (char *letter = host.nodename; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    gasnett_unused_result(readlink("/proc/self/exe", executable, sizeof executable - 1));
}

static pthread_once_t names_once = PTHREAD_ONCE_INIT;

const char *gasnett_gethostname(void) {
    pthread_once(&names_once, learn_names);
    return host.nodename;
}

const char *gasnett_exe_name(void) {
    pthread_once(&names_once, learn_names);
    return executable;
}

void gasnett_qualify_path(char *absolute, const char *program) {
    char candidate[PATH_MAX];
    const char *folder = strchr(program, '/') ? NULL : getenv("PATH");
    while (folder) {
        int length = (int)strcspn(folder, ":");
        snprintf(candidate, sizeof candidate, "%.*s%s%s", length, folder, length ? "/" : "",
                 program);
        if (access(candidate, X_OK) == 0 && realpath(candidate, absolute))
            return;
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    if (*program != '/' && getcwd(candidate, sizeof candidate) &&
        snprintf(absolute, PATH_MAX, "%s/%s", candidate, program) < PATH_MAX)
        return;
    snprintf(absolute, PATH_MAX, "%s", program);
}

int gasnett_cpu_count(void) {
    return (int)MAX(sysconf(_SC_NPROCESSORS_ONLN), 0);
}

uint64_t gasnett_getPhysMemSz(int failure_is_fatal) {
    long pages = sysconf(_SC_PHYS_PAGES);
    if (pages <= 0 && failure_is_fatal)
        gasnett_fatalerror_nopos("cannot tell how much memory this host has");
    return (uint64_t)MAX(pages, 0) * (uint64_t)getpagesize();
}

const char *gasnett_performance_warning_str(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return "        This Hawser was built with a sanitizer.\n";
#else
    return "";
#endif
}

const char *gasnett_release_version_str(void) {
    return GASNETT_RELEASE_;
}

uint64_t gasnett_release_version(void) {
    return GASNET_RELEASE_VERSION_MAJOR * (uint64_t)1000000 + GASNET_RELEASE_VERSION_MINOR * 10000 +
           GASNET_RELEASE_VERSION_PATCH;
}

int gasnett_set_affinity(int rank) {
    int count = gasnett_cpu_count();
    if (rank < 0 || count == 0)
        return -1;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(rank % count, &one);
    return sched_setaffinity(0, sizeof one, &one);
}

int gasnett_maximize_rlimit(int resource, const char *name) {
    char variable[128];
    snprintf(variable, sizeof variable, "GASNET_MAXIMIZE_%s", name);
    if (!gasnett_getenv_yesno_withdefault(variable, true))
        return true;
    struct rlimit limit;
    if (getrlimit(resource, &limit))
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(resource, &limit) == 0;
}

int gasnett_maximize_rlimits(void) {
    return gasnett_maximize_rlimit(RLIMIT_CPU, "RLIMIT_CPU") &
           gasnett_maximize_rlimit(RLIMIT_DATA, "RLIMIT_DATA") &
           gasnett_maximize_rlimit(RLIMIT_RSS, "RLIMIT_RSS") &
           gasnett_maximize_rlimit(RLIMIT_STACK, "RLIMIT_STACK") &
           gasnett_maximize_rlimit(RLIMIT_AS, "RLIMIT_AS");
}

void gasnett_filesystem_sync(void) {
    if (gasnett_getenv_yesno_withdefault("GASNET_FS_SYNC", false))
        sync();
}

void gasnett_flush_streams(void) {
    fflush(NULL);
    gasnett_filesystem_sync();
}

/* By descriptor, so that a second call, or a later printf, finds streams that still exist. */
void gasnett_close_streams(void) {
    fflush(NULL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
}

void gasnett_killmyprocess(int status) {
    _exit(status);
}

static void call_exit_handler(int status, void *unused) {
    (void)unused;
    if (exit_handler)
        exit_handler(status);
}

static void register_exit_call(void) {
    on_exit(call_exit_handler, NULL);
}

void gasnett_registerExitHandler(void (*handler)(int status)) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    exit_handler = handler;
    pthread_once(&once, register_exit_call);
}
