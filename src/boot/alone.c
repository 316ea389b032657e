/* A job of one rank, with no launcher. */
#include "base/fatal.h"
#include "boot/launcher.h"
#include "boot/store.h"

#include <string.h>

static struct hw_store store;

static void join(struct hw_placement *placement) {
    *placement = (struct hw_placement){.size = 1, .universe_size = 1, .can_rejoin = true};
}

static void leave(void) {
    hw_store_clear(&store);
}

static void put(const char *key, const void *value, size_t size) {
    hw_store_put(&store, key, value, size);
}

static size_t get(int rank, const char *key, void *value, size_t capacity) {
    size_t size = 0;
    const void *stored = hw_store_get(&store, key, &size);
    HW_ASSERT(rank == 0 && stored);
    if (size && size <= capacity)
        memcpy(value, stored, size);
    return size;
}

const struct hw_launcher hw_alone = {.join = join, .leave = leave, .put = put, .get = get};
