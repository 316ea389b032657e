/* `hawser info`, which also writes the manual's page of settings and counters. */
#include "command.h"

#include "base/counters.h"
#include "base/settings.h"
#include "boot/boot.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: [mpiexec ...] hawser info [--markdown]\n"
    "Lists each setting with its value, default and help; the counters; and the transports and\n"
    "fast paths that work here. Without a launcher it tries them between two ranks of its own.\n\n"
    "  --markdown   print only the settings and counters, as a page of the manual\n";

static const char *const counter_kinds[] = {
    [HW_COUNTER_IS_LEVEL] = "level", [HW_COUNTER_IS_TOTAL] = "total"};

static void print_size(size_t size) {
    static const char *const units[] = {"", "K", "M", "G", "T"};
    size_t unit = 0;
    for (; size && size % HW_KIB == 0 && unit + 1 < HW_COUNT_OF(units); unit++)
        size /= HW_KIB;
    printf("%zu%s", size, units[unit]);
}

static const char *or_none(const char *text) {
    return *text ? text : "none";
}

static void print_value(const struct hw_setting *setting) {
    switch (setting->kind) {
    case HW_SETTING_SWITCH:
        fputs(*(bool *)setting->value ? "yes" : "no", stdout);
        break;
    case HW_SETTING_COUNT:
        printf("%d", *(int *)setting->value);
        break;
    case HW_SETTING_SIZE:
        print_size(*(size_t *)setting->value);
        break;
    case HW_SETTING_TEXT:
        fputs(or_none(*(const char **)setting->value), stdout);
        break;
    }
}

static void print_lists(void) {
    puts("Hawser " HAWSER_VERSION "\n\nSettings");
    for (const struct hw_setting *setting = hw_setting_list;
         setting < hw_setting_list + hw_setting_count; setting++) {
        printf("  %s = ", setting->name);
        print_value(setting);
        printf(" (default %s)\n      %s\n", or_none(setting->fallback), setting->help);
    }
    puts("\nCounters");
    for (const struct hw_counter_info *counter = hw_counter_list;
         counter < hw_counter_list + HW_COUNTER_COUNT; counter++)
        printf("  %s (%s)\n      %s\n", counter->name, counter_kinds[counter->kind], counter->help);
    putchar('\n');
}

static void print_page(void) {
    static const char *const kinds[] = {[HW_SETTING_SWITCH] = "switch",
                                        [HW_SETTING_COUNT] = "count",
                                        [HW_SETTING_SIZE] = "size",
                                        [HW_SETTING_TEXT] = "text"};
    puts("<!-- Made from src/base/settings.def and counters.def by `make settings-page`. -->\n"
         "# Settings and counters\n\n"
         "## Settings\n\n"
         "Settings are environment variables. A switch takes `yes` or `no` (or `on`, `off`, `1`, "
         "`0`),\n"
         "and a size takes `4096`, `64K` or `1.5G`, in any letter case. A bad value stops the job "
         "with\n"
         "its cause, and a misspelt name gets a warning. `hawser info` shows the values in "
         "force.\n\n"
         "| Name | Kind | Default | Meaning |\n|---|---|---|---|");
    for (const struct hw_setting *setting = hw_setting_list;
         setting < hw_setting_list + hw_setting_count; setting++)
        printf("| `%s` | %s | %s | %s |\n", setting->name, kinds[setting->kind],
               or_none(setting->fallback), setting->help);
    puts("\n## Counters\n\n"
         "Each rank keeps these at all times. A level rises and falls; a total only rises. MPI_T "
         "shows\n"
         "them as performance variables, and `GASNET_STATSFILE` writes them out.\n\n"
         "| Name | Kind | Meaning |\n|---|---|---|");
    for (const struct hw_counter_info *counter = hw_counter_list;
         counter < hw_counter_list + HW_COUNTER_COUNT; counter++)
        printf("| `%s` | %s | %s |\n", counter->name, counter_kinds[counter->kind], counter->help);
}

int info_command(int argc, char **argv) {
    static const struct option options[] = {{"markdown", no_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'},
                                            {0}};
    bool wants_page = false;
    for (int option; (option = getopt_long(argc, argv, ":hV", options, NULL)) != -1;) {
        if (option != 'm')
            handle_other_option(option, argv, usage);
        wants_page = true;
    }
    if (optind < argc)
        refuse("info takes no argument such as \"%s\"", argv[optind]);
    if (wants_page) {
        print_page();
        return EXIT_SUCCESS;
    }

    struct hw_team *world = join_job(2);
    if (world->rank == 0)
        print_lists();
    report_paths(world, true);
    leave_job(world);
    return EXIT_SUCCESS;
}
