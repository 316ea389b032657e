#include "command.h"

#include "boot/boot.h"
#include "coll/coll.h"
#include "core/core.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BAD_USAGE = 2 };

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"info", info_command, "list the settings, the counters and this machine's fast paths"},
    {"check", check_command, "test the runtime on this machine"},
    {"status", status_command, "show what each rank of a running job is doing"},
};

void refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("hawser: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("; try --help\n", stderr);
    va_end(arguments);
    exit(BAD_USAGE);
}

_Noreturn static void print_version(void) {
    puts("Hawser " HAWSER_VERSION);
    exit(EXIT_SUCCESS);
}

void handle_other_option(int option, char **argv, const char *usage) {
    if (option == 'V')
        print_version();
    if (option == ':')
        refuse("%s needs a value", argv[optind - 1]);
    if (option != 'h' && strncmp(argv[optind - 1], "--", 2) == 0)
        refuse("%s has no option %s", argv[0], argv[optind - 1]);
    if (option != 'h')
        refuse("%s has no option -%c", argv[0], optopt);
    fputs(usage, stdout);
    exit(EXIT_SUCCESS);
}

struct hw_team *join_job(int ranks) {
    hw_boot_fork(ranks);
    hw_core_start(false);
    return hw_team_create_world(hw_team_id_named("hawser", 0, true));
}

void leave_job(struct hw_team *world) {
    fflush(stdout);
    hw_coll_barrier(world);
    hw_team_destroy(world);
    hw_core_stop();
}

static void print_usage(FILE *out) {
    fputs("usage: hawser COMMAND [OPTION...]\n       hawser --help | --version\n\n"
          "Inspects and tests Hawser, a runtime for MPI, OpenSHMEM and GASNet.\n\n",
          out);
    for (size_t i = 0; i < HW_COUNT_OF(commands); i++)
        fprintf(out, "  %-8s%s\n", commands[i].name, commands[i].summary);
    fputs("\nEach command has its own --help.\n", out);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return BAD_USAGE;
    }
    for (size_t i = 0; i < HW_COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    const char *word = argv[1] + strspn(argv[1], "-");
    if (strcmp(word, "version") == 0 || strcmp(word, "V") == 0)
        print_version();
    if (strcmp(word, "help") != 0 && strcmp(word, "h") != 0)
        refuse("there is no command \"%s\"", argv[1]);
    print_usage(stdout);
    return EXIT_SUCCESS;
}
