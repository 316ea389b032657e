/* The values of -bind-to and -map-by, such as "core:2", "socket:PE=4" and "ppr:2:node". */
#include "base/memory.h"
#include "options.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *name;
    enum level level;
} levels[] = {{"hwthread", HWTHREAD}, {"core", CORE},    {"l1cache", L1CACHE}, {"l2cache", L2CACHE},
              {"l3cache", L3CACHE},   {"numa", NUMA},    {"socket", PACKAGE},  {"package", PACKAGE},
              {"none", MACHINE},      {"slot", MACHINE}, {"node", MACHINE},    {"board", MACHINE}};

const char *level_name(enum level level) {
    size_t i = 0;
    while (levels[i].level != level)
        i++;
    return levels[i].name;
}

static enum level parse_level(const char *flag, const char *name) {
    for (size_t i = 0; i < HW_COUNT_OF(levels); i++)
        if (strcasecmp(name, levels[i].name) == 0)
            return levels[i].level;
    quit(USAGE_ERROR,
         "%s takes none, hwthread, core, l1cache, l2cache, l3cache, numa or socket, not \"%s\"",
         flag, name);
}

static void parse_modifiers(const char *flag, char *rest) {
    while (rest) {
        const char *word = strsep(&rest, ":,");
        if (isdigit((unsigned char)*word))
            options.binding.cores_each = options_count(flag, word);
        else if (strncasecmp(word, "pe=", strlen("pe=")) == 0)
            options.binding.cores_each = options_count("PE", word + strlen("pe="));
        else if (strcasecmp(word, "hwtcpus") == 0)
            options.binding.counts_hwthreads = true;
        else if (strcasecmp(word, "oversubscribe") != 0 &&
                 strcasecmp(word, "overload-allowed") != 0 &&
                 strcasecmp(word, "if-supported") != 0 && strcasecmp(word, "span") != 0)
            quit(USAGE_ERROR, "%s has no modifier \"%s\"", flag, word);
    }
}

void options_parse_bind_to(const char *text) {
    char *copy = hw_format("%s", text), *rest = copy;
    options.binding.bind_to = parse_level("-bind-to", strsep(&rest, ":"));
    parse_modifiers("-bind-to", rest);
    free(copy);
}

void options_parse_map_by(const char *text) {
    char *copy = hw_format("%s", text), *rest = copy;
    const char *name = strsep(&rest, ":");
    if (strcasecmp(name, "ppr") == 0) {
        int ranks = options_count("ppr", rest ? strsep(&rest, ":") : "");
        if (!rest)
            quit(USAGE_ERROR, "-map-by ppr needs a count and a level, as in ppr:4:node");
        enum level level = parse_level("-map-by", strsep(&rest, ":"));
        if (level == MACHINE) {
            options.ranks_per_host = ranks;
        } else if (level <= CORE && ranks > 1) {
            quit(USAGE_ERROR, "-map-by ppr puts at most one rank on each %s", level_name(level));
        } else {
            options.binding.map_by = level;
            options.binding.ranks_per_object = ranks;
        }
    } else if (strcasecmp(name, "node") == 0) {
        options.alternates_hosts = true;
    } else if (*name) {
        options.binding.map_by = parse_level("-map-by", name);
    }
    parse_modifiers("-map-by", rest);
    free(copy);
}
