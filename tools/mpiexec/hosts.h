/* Reads host lists and host files. */
#pragma once

#include "options.h"

/* Consecutive slots, or ranks, on one host. */
struct run {
    const char *host;
    int ranks;
};

struct runs {
    struct run *items;
    size_t count, capacity;
    int size; /* the sum of their ranks */
};

void runs_add(struct runs *list, const char *host, int ranks);

/* The slots that a program's flags name. */
struct runs hosts_of(const struct program *program);
void hosts_add_file(struct runs *slots, const char *path);

/* Judged without asking a name server. */
bool hosts_is_this_one(const char *host);
