#include "base/map.h"

#include "base/memory.h"

enum { FIRST_CAPACITY = 16 };

void hw_map_grow(struct hw_map *map) {
    struct hw_map old = *map;
    map->capacity = hw_max(FIRST_CAPACITY, 2 * old.capacity);
    map->entries = hw_allocate_zeroed(map->capacity, sizeof *map->entries);
    for (size_t at = 0; at < old.capacity; at++)
        if (old.entries[at].value)
            *hw_map_probe(map, old.entries[at].key) = old.entries[at];
    free(old.entries);
}

void hw_map_set(struct hw_map *map, uint64_t key, void *value) {
    struct hw_map_entry *entry = hw_map_place(map, key);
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
    map->count--;

    /* Entries that had probed past this one must not be hidden behind the gap. */
    size_t mask = map->capacity - 1, gap = (size_t)(entry - map->entries);
    for (size_t at = (gap + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - hw_map_home(map, map->entries[at].key)) & mask) >= ((at - gap) & mask)) {
            map->entries[gap] = map->entries[at];
            gap = at;
        }
    }
    map->entries[gap].value = NULL;
    return value;
}

void hw_map_clear(struct hw_map *map) {
    free(map->entries);
    *map = (struct hw_map){0};
}
