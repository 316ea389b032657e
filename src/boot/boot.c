#include "boot/boot.h"

#include "base/fatal.h"
#include "base/settings.h"
#include "base/spelling.h"
#include "boot/detect.h"
#include "boot/keeper.h"
#include "boot/nodes.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_KEY = 32 };

struct hw_job hw_job;
void (*hw_boot_before_abort)(void);

static const struct hw_launcher *launcher;
static pid_t member; /* the process that found the launcher; its forked children are no ranks */
static struct hw_placement placement;
static int first_generation = -1;
static enum { OUTSIDE, STARTED, LEAVING_AT_EXIT } state;
static pthread_mutex_t exchange_lock = PTHREAD_MUTEX_INITIALIZER;

static void find_launcher(void) {
    hw_settings_load();
    if (member == getpid())
        return;
    launcher = member ? &hw_alone : hw_detect_launcher();
    member = getpid();
    state = OUTSIDE;
}

void hw_boot_fork(int ranks) {
    if (ranks < 2 || hw_job.size)
        return;
    find_launcher();
    if (launcher != &hw_alone)
        return;

    fflush(NULL); /* or every rank would write it again */
    struct hw_plan plan = hw_plan_for("hawser", ranks);
    struct hw_role role = hw_keeper_fork(&plan);
    if (role.rank == HW_FRONT)
        _exit(hw_keeper_wait(&plan));
    launcher = hw_pmi_adopt(role.socket, role.rank, ranks);
    member = getpid();
}

/* A job that fails kills its ranks, and what they had printed into a buffer would be lost. */
static void write_output_by_lines(void) {
    size_t buffer = __fbufsize(stdout);
    bool program_chose = buffer != 0 && buffer != (size_t)getpagesize();
    if (!program_chose) {
        setlinebuf(stdout);
        fflush(stdout);
    }
}

/* As an exit handler, this runs while the launcher's library is intact. As a destructor, it runs
 * once more for a program that finalizes in an exit handler of its own. */
__attribute__((destructor)) static void leave_at_exit(void) {
    if (state == LEAVING_AT_EXIT && member == getpid()) {
        state = OUTSIDE;
        launcher->leave();
    }
}

static void join(void) {
    launcher->join(&placement);
    if (!placement.can_rejoin)
        atexit(leave_at_exit);
    hw_job.rank = placement.rank;
    hw_job.size = placement.size;
    hw_job.program = placement.program > 0 ? placement.program : 0;
    if (launcher != &hw_alone && hw_settings.program)
        hw_job.program = hw_settings.program;
    hw_job.universe_size =
        placement.universe_size > placement.size ? placement.universe_size : placement.size;
    hw_fatal_join_job(hw_job.rank, hw_boot_abort);

    if (!placement.hosts)
        placement.hosts = hw_nodes_exchange_hosts();
    hw_nodes_place(&placement);
    free(placement.hosts);
    if (hw_job.size > 1)
        write_output_by_lines();
}

void hw_boot_start(void) {
    find_launcher();
    HW_ASSERT(state != STARTED);
    if (state == OUTSIDE)
        join();
    else
        placement.generation++;
    if (first_generation < 0) {
        first_generation = placement.generation;
        /* One warning serves the job, unless its programs were given different variables. */
        if (hw_job.rank == 0 || hw_job.program > 0)
            hw_spelling_check_settings();
    }
    state = STARTED;
}

void hw_boot_finish(void) {
    HW_ASSERT(state == STARTED);
    if (placement.can_rejoin && member == getpid())
        launcher->leave();
    state = placement.can_rejoin ? OUTSIDE : LEAVING_AT_EXIT;
}

/* Hydra drops what is still in a rank's pipes when it hears of an abort, such as the reason. */
static void let_launcher_read(int file) {
    enum { MOST_MILLISECONDS = 500 };
    struct stat about;
    if (fstat(file, &about) != 0 || !S_ISFIFO(about.st_mode))
        return;
    for (int unread, waited = 0;
         waited < MOST_MILLISECONDS && ioctl(file, FIONREAD, &unread) == 0 && unread; waited++)
        poll(NULL, 0, 1);
}

void hw_boot_abort(int status) {
    status = hw_exit_status(status);
    if (hw_boot_before_abort)
        hw_boot_before_abort();
    fflush(stdout);
    if (member == getpid() && launcher->abort) {
        for (int file = STDOUT_FILENO; file <= STDERR_FILENO && !placement.can_rejoin; file++)
            let_launcher_read(file);
        launcher->abort(status);
    }
    _exit(status);
}

/* A slow rank may still be reading the keys of the last start, so each start has its own. */
struct key {
    char text[LONGEST_KEY + 16];
};

static struct key key_of_start(int generation, const char *word) {
    HW_ASSERT(strlen(word) <= LONGEST_KEY && !strpbrk(word, " =\n"));
    struct key key;
    snprintf(key.text, sizeof key.text, "hw%d.%s", generation, word);
    return key;
}

void hw_boot_put(const char *key, const void *value, size_t size) {
    pthread_mutex_lock(&exchange_lock);
    launcher->put(key_of_start(placement.generation, key).text, value, size);
    pthread_mutex_unlock(&exchange_lock);
}

void hw_boot_fence(void) {
    pthread_mutex_lock(&exchange_lock);
    if (launcher->fence)
        launcher->fence();
    pthread_mutex_unlock(&exchange_lock);
}

static size_t get(int generation, int rank, const char *key, void *value, size_t capacity) {
    pthread_mutex_lock(&exchange_lock);
    size_t size = launcher->get(rank, key_of_start(generation, key).text, value, capacity);
    pthread_mutex_unlock(&exchange_lock);
    HW_ASSERT(size <= capacity);
    return size;
}

size_t hw_boot_get(int rank, const char *key, void *value, size_t capacity) {
    return get(placement.generation, rank, key, value, capacity);
}

size_t hw_boot_get_first(int rank, const char *key, void *value, size_t capacity) {
    return get(first_generation, rank, key, value, capacity);
}
