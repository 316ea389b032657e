#include "boot/store.h"

#include "base/fatal.h"
#include "base/memory.h"

#include <search.h>
#include <string.h>

struct pair {
    const char *key; /* follows the value */
    size_t size;
    char value[];
};

static int compare(const void *a, const void *b) {
    return strcmp(((const struct pair *)a)->key, ((const struct pair *)b)->key);
}

void hw_store_put(struct hw_store *store, const char *key, const void *value, size_t size) {
    size_t key_size = strlen(key) + 1;
    struct pair *pair = hw_allocate(sizeof *pair + size + key_size);
    pair->key = memcpy(pair->value + size, key, key_size);
    pair->size = size;
    if (size)
        memcpy(pair->value, value, size);

    struct pair **place = tsearch(pair, &store->tree, compare);
    if (!place)
        hw_fatal("out of memory");
    if (*place != pair)
        free(*place);
    *place = pair;
}

const void *hw_store_get(const struct hw_store *store, const char *key, size_t *size) {
    struct pair **place = tfind(&(struct pair){.key = key}, &store->tree, compare);
    if (!place)
        return NULL;
    *size = (*place)->size;
    return (*place)->value;
}

void hw_store_clear(struct hw_store *store) {
    tdestroy(store->tree, free);
    store->tree = NULL;
}
