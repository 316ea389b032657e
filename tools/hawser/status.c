/* `hawser status` reads the ranks' notices out of their arena, which it opens through /proc. So it
 * needs nothing from the ranks, and the kernel lets only their owner and root do it. */
#include "command.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/settings.h"
#include "base/text.h"
#include "core/deadlock/listing.h"

#include <fcntl.h>
#include <getopt.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "usage: hawser status [PID]\n\n"
    "Shows what each rank of a running job on this host is doing, and for how long.\n"
    "PID is a rank, or a process that started ranks, such as mpiexec. Without it, all your\n"
    "jobs are shown.\n";

enum {
    /* A wait that has ended, or polling that has stopped, still shows for this long. */
    WAIT_LINGERS = 50 * HW_MILLISECOND,
    POLLING_LINGERS = 250 * HW_MILLISECOND,
    MOST_READS = 5,
};

/* A job has one on each node. */
struct arena {
    int descriptor;
    ino_t inode;
};

static struct arena *arenas;
static size_t arena_count, arena_capacity;

static bool descends_from(pid_t pid, pid_t ancestor) {
    while (pid != ancestor && pid > 0)
        pid = hw_process_of(pid).parent;
    return pid == ancestor;
}

static bool is_mine(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    struct stat about;
    return stat(path, &about) == 0 && about.st_uid == geteuid();
}

static void add_arena_of(pid_t pid) {
    char path[HW_PROCESS_PATH_SIZE];
    struct stat about;
    if (!hw_process_find_memfd(pid, "hawser", path) || stat(path, &about))
        return;
    for (size_t i = 0; i < arena_count; i++)
        if (arenas[i].inode == about.st_ino)
            return;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    arenas = hw_grow(arenas, &arena_capacity, arena_count + 1, sizeof *arenas);
    arenas[arena_count++] = (struct arena){descriptor, about.st_ino};
}

static void find_arenas(pid_t chosen) {
    glob_t found = {0};
    glob("/proc/[0-9]*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        pid_t pid = atoi(basename(found.gl_pathv[i]));
        if (chosen ? descends_from(pid, chosen) : is_mine(pid))
            add_arena_of(pid);
    }
    globfree(&found);
}

/* A rank may be writing its notice. Two equal copies show that it was not. */
static bool read_member(int descriptor, int local_rank, struct hw_arena_member *member) {
    struct hw_arena_member again;
    for (int reads = 0; reads < MOST_READS; reads++) {
        if (!hw_arena_read_member(descriptor, local_rank, member) ||
            !hw_arena_read_member(descriptor, local_rank, &again))
            return false;
        if (memcmp(member->notice, again.notice, sizeof again.notice) == 0)
            break;
    }
    return true;
}

struct row {
    const struct hw_notice *notice;
    pid_t pid;
    uint64_t now;
    bool is_stopped;
};

static void begin_row(const struct row *row, uint64_t since) {
    double seconds = row->now > since ? (double)(row->now - since) / HW_SECOND : 0;
    printf("%6d %8d %9.1f s  %s", row->notice->rank, row->pid, seconds,
           row->is_stopped ? "(stopped) " : "");
}

static bool print_waits(const struct row *row, uint64_t *last_seen) {
    bool has_some = false;
    for (int i = 0; i < HW_NOTICED_WAITS; i++) {
        const struct hw_activity *wait = &row->notice->waits[i];
        *last_seen = hw_max(*last_seen, wait->seen_at);
        if (!wait->is_asleep && wait->seen_at + WAIT_LINGERS < row->now)
            continue;
        has_some = true;
        begin_row(row, wait->since);
        fputs("waiting in ", stdout);
        hw_listing_print_activity(stdout, wait);
        putchar('\n');
    }
    return has_some;
}

static void print_rank(const struct hw_arena_member *member, uint64_t now) {
    const struct hw_notice *notice = (const struct hw_notice *)member->notice;
    struct hw_process process = hw_process_of(member->pid);
    bool has_exited = !process.state || process.state == 'Z';
    struct row row = {notice, member->pid, now, !has_exited && strchr("tT", process.state)};
    const struct hw_activity *polling = &notice->polling;
    uint64_t last_seen = hw_max(notice->changed_at, polling->seen_at);
    if (has_exited || notice->has_finalized) {
        begin_row(&row, notice->changed_at);
        puts(has_exited ? "exited" : "finalized");
        return;
    }
    bool waits = print_waits(&row, &last_seen);
    if (polling->seen_at + POLLING_LINGERS >= now && *polling->call.object) {
        begin_row(&row, polling->since);
        fputs("polling with ", stdout);
        hw_listing_print_activity(stdout, polling);
        putchar('\n');
    } else if (!waits) {
        begin_row(&row, last_seen);
        puts("computing, or in calls that return at once");
    }
}

static void print_heading(const struct hw_arena_member *first) {
    struct hw_process process = hw_process_of(first->pid);
    hw_text_print(stdout, process.state ? process.name : "?", sizeof process.name);
    int size = ((const struct hw_notice *)first->notice)->job_size;
    printf(": a job of %d rank%s\n%6s %8s %11s  %s\n", size, size == 1 ? "" : "s", "RANK", "PID",
           "FOR", "DOING");
}

/* Returns whether some rank has started. */
static bool print_arena(int descriptor, bool follows_another) {
    bool has_heading = false;
    struct hw_arena_member member;
    for (int local = 0; read_member(descriptor, local, &member); local++) {
        uint64_t now = hw_now();
        if (((const struct hw_notice *)member.notice)->format != HW_NOTICE_FORMAT)
            continue;
        if (!has_heading && follows_another)
            putchar('\n');
        if (!has_heading)
            print_heading(&member);
        has_heading = true;
        print_rank(&member, now);
    }
    return has_heading;
}

static pid_t parse_pid(const char *text) {
    int pid;
    if (!hw_parse_count(text, &pid) || !pid)
        refuse("status wants a process id, not \"%s\"", text);
    return pid;
}

static void explain_absence(pid_t chosen) {
    if (arena_count)
        fputs(
            "hawser: a job is there, but it is still starting, or runs another version of Hawser\n",
            stderr);
    else if (!chosen)
        fputs("hawser: you have no running job on this host\n", stderr);
    else if (!hw_process_of(chosen).state)
        fprintf(stderr, "hawser: there is no process %d\n", chosen);
    else if (!is_mine(chosen) && geteuid() != 0)
        fprintf(stderr, "hawser: process %d is another user's; only its owner may see its job\n",
                chosen);
    else
        fprintf(stderr, "hawser: neither process %d nor any that it started is a running rank\n",
                chosen);
}

int status_command(int argc, char **argv) {
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'V'}, {0}};
    int option = getopt_long(argc, argv, ":hV", options, NULL);
    if (option != -1)
        handle_other_option(option, argv, usage);
    if (argc - optind > 1)
        refuse("status takes one process id");
    pid_t chosen = optind < argc ? parse_pid(argv[optind]) : 0;

    find_arenas(chosen);
    bool has_shown = false;
    for (size_t i = 0; i < arena_count; i++)
        has_shown |= print_arena(arenas[i].descriptor, has_shown);
    if (!has_shown)
        explain_absence(chosen);
    return has_shown ? EXIT_SUCCESS : EXIT_FAILURE;
}
