/* A hash map from 64-bit keys to non-null pointers. All zero is an empty map. Not thread-safe. */
#pragma once

#include "base/compiler.h"

struct hw_map_entry {
    uint64_t key;
    void *value; /* NULL in a vacant entry */
};

struct hw_map {
    struct hw_map_entry *entries; /* open addressing, linear probing, at most half full */
    size_t capacity, count;
};

static inline size_t hw_map_home(const struct hw_map *map, uint64_t key) {
    return key * 0x9e3779b97f4a7c15U >> (64 - __builtin_ctzl(map->capacity));
}

/* The entry that holds the key, or else the vacant one where it belongs. */
static inline struct hw_map_entry *hw_map_probe(const struct hw_map *map, uint64_t key) {
    size_t at = hw_map_home(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static inline void *hw_map_find(const struct hw_map *map, uint64_t key) {
    return map->count ? hw_map_probe(map, key)->value : NULL;
}

void hw_map_grow(struct hw_map *map);

/* The same as hw_map_probe, with room for one more key. */
static inline struct hw_map_entry *hw_map_place(struct hw_map *map, uint64_t key) {
    if (HW_UNLIKELY(2 * map->count >= map->capacity))
        hw_map_grow(map);
    return hw_map_probe(map, key);
}

/* Adds the key unless it is there, and returns its value. */
static inline void *hw_map_add(struct hw_map *map, uint64_t key, void *value) {
    struct hw_map_entry *entry = hw_map_place(map, key);
    if (!entry->value) {
        *entry = (struct hw_map_entry){key, value};
        map->count++;
    }
    return entry->value;
}

/* Adds the key or replaces its value. */
void hw_map_set(struct hw_map *map, uint64_t key, void *value);
/* Returns the value that the key had, or NULL. */
void *hw_map_remove(struct hw_map *map, uint64_t key);
/* Leaves an empty map that holds no memory. */
void hw_map_clear(struct hw_map *map);
