#include "mpi/io/coverage.h"

#include "base/memory.h"
#include "data/layout.h"

enum { WORD_BITS = 64, BATCH = 256 };

#define ALL_BITS UINT64_MAX

/* The bit after the last is always there, and clear. */
struct coverage coverage_create(struct extent extent) {
    size_t words = (extent.end - extent.start) / WORD_BITS + 1;
    return (struct coverage){extent, hw_allocate_zeroed(words, sizeof(uint64_t))};
}

static void set_bits(uint64_t *bits, size_t from, size_t count) {
    size_t first = from / WORD_BITS, last = (from + count) / WORD_BITS;
    uint64_t head = ALL_BITS << from % WORD_BITS, tail = ~(ALL_BITS << (from + count) % WORD_BITS);
    if (first == last) {
        bits[first] |= head & tail;
        return;
    }
    bits[first] |= head;
    for (size_t word = first + 1; word < last; word++)
        bits[word] = ALL_BITS;
    bits[last] |= tail;
}

void coverage_add(struct coverage *coverage, const struct hw_buffer *place) {
    struct iovec blocks[BATCH];
    for (size_t done = 0; done < place->size;) {
        size_t count = BATCH;
        done += hw_buffer_blocks(place, done, place->size - done, blocks, &count);
        for (size_t i = 0; i < count; i++)
            set_bits(coverage->bits, (uintptr_t)blocks[i].iov_base - coverage->extent.start,
                     blocks[i].iov_len);
    }
}

/* The first bit from `from` on that has the value, or `size` if none before that has. */
static size_t find_bit(const uint64_t *bits, size_t from, size_t size, bool value) {
    uint64_t flip = value ? 0 : ALL_BITS;
    size_t word = from / WORD_BITS;
    uint64_t found = (bits[word] ^ flip) & ALL_BITS << from % WORD_BITS;
    while (!found && word < size / WORD_BITS)
        found = bits[++word] ^ flip;
    return found ? word * WORD_BITS + (size_t)__builtin_ctzll(found) : size;
}

struct hw_buffer coverage_finish(struct coverage *coverage) {
    size_t size = coverage->extent.end - coverage->extent.start;
    struct hw_layout_builder builder = {0};
    for (size_t at = 0; (at = find_bit(coverage->bits, at, size, true)) < size;) {
        size_t end = find_bit(coverage->bits, at, size, false);
        hw_layout_add_bytes(&builder, (ptrdiff_t)at, end - at);
        at = end;
    }
    free(coverage->bits);
    const struct hw_layout *layout = hw_layout_finish(&builder, 0);
    struct hw_buffer place = hw_items((void *)coverage->extent.start, 1, layout);
    if (!place.layout)
        hw_layout_release(layout);
    return place;
}
