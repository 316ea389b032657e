/* How this process was started, for MPI_INFO_ENV and MPI_Info_create_env. */
#include "base/settings.h"
#include "base/text.h"
#include "boot/boot.h"
#include "mpi/object/info.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The words of a command line, each with its terminator, as far as an info value can hold them. */
struct command_line {
    char words[2 * MPI_MAX_INFO_VAL];
    size_t length;
};

static void read_command_line(struct command_line *line, int argc, char *const *argv) {
    size_t capacity = sizeof line->words - 1;
    for (int i = 0; argv && i < argc && line->length < capacity; i++)
        line->length += copy_text(line->words + line->length, argv[i], capacity - line->length) + 1;
    if (!line->length)
        line->length = hw_text_read(line->words, sizeof line->words, "/proc/self/cmdline");
}

static void set_if_known(struct info *info, const char *key, const char *value) {
    char shortened[MPI_MAX_INFO_VAL];
    if (value && copy_text(shortened, value, sizeof shortened) > 0)
        info_set(info, key, shortened);
}

/* Without `argv`, it reads the command line from the system. */
static void describe_process(struct info *info, int argc, char *const *argv) {
    struct command_line line = {0};
    read_command_line(&line, argc, argv);
    size_t arguments_at = hw_min(strlen(line.words) + 1, line.length);
    for (size_t at = arguments_at; at + 1 < line.length; at++)
        if (line.words[at] == '\0')
            line.words[at] = ' ';
    set_if_known(info, "command", line.words);
    set_if_known(info, "argv", line.words + arguments_at);

    struct utsname host = {0};
    uname(&host);
    set_if_known(info, "host", host.nodename);
    set_if_known(info, "arch", host.machine);
    char folder[MPI_MAX_INFO_VAL];
    set_if_known(info, "wdir", getcwd(folder, sizeof folder));
    hw_settings_load();
    info_set(info, "mpi_initial_errhandler", errhandler_initial_name());
    set_if_known(info, "mpi_memory_alloc_kinds", hw_settings.memory_alloc_kinds);
}

void environment_describe(void) {
    struct info info = {0};
    describe_process(&info, 0, NULL);
    info_set_number(&info, "maxprocs", hw_job.size);
    info_merge_into_environment(&info);
    info_clear(&info);
}

void environment_note_thread_level(int level) {
    struct info info = {0};
    info_set(&info, "thread_level", thread_level_name(level));
    info_merge_into_environment(&info);
    info_clear(&info);
}

int PMPI_Info_create_env(int argc, char **argv, MPI_Info *handle) {
    REQUIRE_POINTER(NULL, handle);
    struct info info = {0};
    describe_process(&info, argc, argv);
    *handle = info_hand_over(&info);
    return MPI_SUCCESS;
}
