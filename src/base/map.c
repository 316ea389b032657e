#include "base/map.h"

#include "base/memory.h"

enum { FIRST_CAPACITY = 16 };

void hw_map_reserve(struct hw_map *map, size_t count) {
    if (2 * count <= map->capacity)
        return;
    struct hw_map old = *map;
    for (map->capacity = FIRST_CAPACITY; map->capacity < 2 * count;)
        map->capacity *= 2;
    map->entries = hw_allocate_zeroed(map->capacity, sizeof *map->entries);
    for (size_t at = 0; at < old.capacity; at++)
        if (old.entries[at].value)
            *hw_map_probe(map, old.entries[at].key) = old.entries[at];
    free(old.entries);
}

void hw_map_set(struct hw_map *map, uint64_t key, void *value) {
    hw_map_reserve(map, map->count + 1);
    struct hw_map_entry *entry = hw_map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct hw_map_entry){key, value};
}

void *hw_map_remove(struct hw_map *map, uint64_t key) {
    if (!map->count)
        return NULL;
    struct hw_map_entry *entry = hw_map_probe(map, key);
    void *value = entry->value;
    if (!value)
        return NULL;
    entry->value = NULL;
    map->count--;

    /* Entries that had probed past this one must not be hidden behind the gap. */
    size_t mask = map->capacity - 1;
    for (size_t at = (size_t)(entry - map->entries) + 1; map->entries[at & mask].value; at++) {
        struct hw_map_entry moved = map->entries[at & mask];
        map->entries[at & mask].value = NULL;
        *hw_map_probe(map, moved.key) = moved;
    }
    return value;
}

void hw_map_clear(struct hw_map *map) {
    free(map->entries);
    *map = (struct hw_map){0};
}
