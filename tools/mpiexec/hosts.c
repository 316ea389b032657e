#include "hosts.h"

#include "base/memory.h"
#include "lines.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SPACES " \t\r\n"

void runs_add(struct runs *list, const char *host, int ranks) {
    if (ranks > MOST_RANKS - list->size)
        quit(USAGE_ERROR, "a job can have at most %d ranks", MOST_RANKS);
    list->size += ranks;
    if (list->count && strcasecmp(list->items[list->count - 1].host, host) == 0) {
        list->items[list->count - 1].ranks += ranks;
        return;
    }
    list->items = hw_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (struct run){host, ranks};
}

/* The name goes into other launchers' command lines, and through them to ssh. */
static void check_name(const char *name, const char *where) {
    bool is_plain = isalnum((unsigned char)*name) || *name == ':';
    for (const char *letter = name; *letter; letter++)
        is_plain &= isalnum((unsigned char)*letter) || strchr(".-_:@", *letter);
    if (strchr(name, '['))
        quit(USAGE_ERROR, "%s: \"%s\" is a range; list each host, as scontrol show hostnames does",
             where, name);
    if (!is_plain)
        quit(USAGE_ERROR, "%s: \"%s\" is no host name", where, name);
}

static bool is_ipv6(const char *name) {
    return inet_pton(AF_INET6, name, &(struct in6_addr){0}) == 1;
}

/* Cuts the host's name off the entry, and leaves in `rest` what follows it and any colon. */
static const char *take_name(char *entry, char **rest, const char *where) {
    char *name = entry + strspn(entry, SPACES), *end = name + strcspn(name, SPACES);
    *rest = end + (*end != '\0');
    char separator = *end;
    *end = '\0';
    if (is_ipv6(name))
        return name;
    *end = separator;

    bool is_bracketed = *name == '[';
    name += is_bracketed;
    end = name + strcspn(name, is_bracketed ? "]" : SPACES ":");
    *rest = end + (*end != '\0');
    *rest += strspn(*rest, SPACES);
    *rest += **rest == ':' && *end != ':';
    *end = '\0';
    if (*name || **rest)
        check_name(name, where);
    return name;
}

/* "name", "name:4", "name 4", "[::1]:4" or "name slots=4 max_slots=8", with any spaces. */
static void add_entry(struct runs *slots, char *entry, const char *where) {
    char *rest;
    const char *name = take_name(entry, &rest, where);
    if (!*name)
        return;

    int count = 0, most = 0;
    for (const char *word; (word = strtok_r(NULL, SPACES "=", &rest));) {
        bool is_count = strcasecmp(word, "slots") == 0 || strcasecmp(word, "cpu") == 0 ||
                        strcasecmp(word, "count") == 0;
        bool is_most = strcasecmp(word, "max_slots") == 0 || strcasecmp(word, "max-slots") == 0;
        if (is_count || is_most)
            word = strtok_r(NULL, SPACES "=", &rest);
        else if (count || !isdigit((unsigned char)*word))
            quit(USAGE_ERROR, "%s: \"%s\" is unexpected; write NAME, NAME:4 or NAME slots=4", where,
                 word);
        *(is_most ? &most : &count) = options_count(where, word ? word : "");
    }
    count = options.ranks_per_host ? options.ranks_per_host : count ? count : most ? most : 1;
    bool repeats = slots->count && strcasecmp(slots->items[slots->count - 1].host, name) == 0;
    if (!repeats || !options.ranks_per_host)
        runs_add(slots, repeats ? name : hw_format("%s", name), count);
}

static void add_entries(struct runs *slots, char *text, const char *where) {
    while (text)
        add_entry(slots, strsep(&text, ","), where);
}

void hosts_add_file(struct runs *slots, const char *path) {
    struct words lines = lines_read("host file", path);
    for (size_t i = 0; i < lines.count; i++) {
        char *where = hw_format("%s, line %zu", path, i + 1), *line = lines.items[i];
        line[strcspn(line, "#")] = '\0';
        add_entries(slots, line, where);
        free(where);
    }
    words_free(&lines);
    if (!slots->count)
        quit(USAGE_ERROR, "the host file %s names no host", path);
}

struct runs hosts_of(const struct program *program) {
    struct runs slots = {0};
    for (size_t i = 0; i < program->host_files.count; i++)
        hosts_add_file(&slots, program->host_files.items[i]);
    for (size_t i = 0; i < program->hosts.count; i++) {
        char *copy = hw_format("%s", program->hosts.items[i]);
        add_entries(&slots, copy, "-host");
        free(copy);
        if (!slots.count)
            quit(USAGE_ERROR, "-host names no host");
    }
    return slots;
}

static bool is_own_address(const char *text) {
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return false;
    bool found = false;
    for (const struct ifaddrs *each = interfaces; each && !found; each = each->ifa_next) {
        char address[NI_MAXHOST];
        found = each->ifa_addr &&
                getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), address, sizeof address,
                            NULL, 0, NI_NUMERICHOST) == 0 &&
                strcasecmp(address, text) == 0;
    }
    freeifaddrs(interfaces);
    return found;
}

/* Equal, or one is the other with a domain. */
static bool is_same_name(const char *a, const char *b) {
    size_t length = hw_min(strlen(a), strlen(b));
    return strncasecmp(a, b, length) == 0 && strchr(".", a[length]) && strchr(".", b[length]);
}

bool hosts_is_this_one(const char *host) {
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own);
    return is_same_name(host, "localhost") || is_same_name(host, own) ||
           strcmp(host, "127.0.0.1") == 0 || is_own_address(host);
}
