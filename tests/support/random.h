/* Seeded random numbers and byte patterns, the same on every rank and machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t bits = (*state ^ *state >> 32) * 0xd6e8feb86659fd93U;
    return bits ^ bits >> 32;
}

static inline size_t random_below(uint64_t *state, size_t limit) {
    return random_next(state) % limit;
}

/* Below 2^max_bits, with small sizes as likely as large ones. */
static inline size_t random_size(uint64_t *state, unsigned max_bits) {
    return random_below(state, (size_t)1 << random_below(state, max_bits + 1));
}

static inline unsigned char pattern_byte(uint64_t seed, size_t at) {
    return (unsigned char)((seed + 1) * 167 + at * 13 + (at >> 8) * 7 + (at >> 16));
}

static inline void pattern_fill(void *data, size_t size, uint64_t seed) {
    for (size_t at = 0; at < size; at++)
        ((unsigned char *)data)[at] = pattern_byte(seed, at);
}

static inline bool pattern_holds(const void *data, size_t size, uint64_t seed) {
    for (size_t at = 0; at < size; at++)
        if (((const unsigned char *)data)[at] != pattern_byte(seed, at))
            return false;
    return true;
}
