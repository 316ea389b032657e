/* A program here holds several scenarios, and its first argument names the one to run. */
#pragma once

#include "../core/job.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "core/region/access.h"
#include "strict/counts.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct scenario {
    const char *name;
    void (*run)(struct hw_team *world, char **arguments);
};

static inline int run_scenario(const struct scenario *scenarios, char **argv) {
    while (strcmp(scenarios->name, argv[1]) != 0)
        scenarios++;
    struct hw_team *world = job_start(false);
    scenarios->run(world, argv + 2);
    return job_finish(world);
}

/* Ranks that must stay out of the library signal through files in the working directory. */
static inline void raise_flag(const char *name) {
    CHECK(close(creat(name, 0600)) == 0);
}

static inline void await_flag(const char *name) {
    while (access(name, F_OK))
        usleep(1000);
}

static inline void send_to(struct hw_team *world, int rank, const void *data, size_t size) {
    send_bytes(world, HW_CHANNEL_PROGRAM, rank, 0, data, size);
}

static inline void receive_from(struct hw_team *world, int rank, void *data, size_t size) {
    CHECK_EQUAL(receive_bytes(world, HW_CHANNEL_PROGRAM, rank, 0, data, size).size, size);
}

/* Each of two ranks opens a region, whose one target is the other's. */
static inline void open_regions(struct hw_team *world, struct hw_region *region, void *base,
                                size_t size) {
    hw_region_open(region, base, size, 1);
    struct hw_card card;
    send_to(world, !world->rank, &region->card, sizeof card);
    receive_from(world, !world->rank, &card, sizeof card);
    hw_target_connect(region->targets, !world->rank, &card);
}

/* All zero under any other libfabric. */
static inline struct strict_counts read_strict_counts(void) {
    void *library = dlopen(hw_settings.libfabric, RTLD_NOW | RTLD_NOLOAD);
    __typeof__(strict_counts) *read = dlsym(library, "strict_counts");
    return read ? read() : (struct strict_counts){0};
}
