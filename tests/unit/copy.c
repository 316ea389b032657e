/* Every copy kernel, at every vector level, against the C library. */
#include "data/copy.h"
#include "data/bulk.h"
#include "data/vector.h"
#include "data/zero.h"
#include "support/random.h"
#include "support/unit.h"

#include <stdlib.h>

enum { ROOM = 20000, MIDDLE = ROOM / 2 };

static char source[ROOM], target[ROOM], wanted[ROOM];
static uint64_t seed = 1;

static void check_contiguous(void (*copy)(void *, const void *, size_t)) {
    for (size_t round = 0; round < 1500; round++) {
        size_t size = round < 600 ? round : random_size(&seed, 14);
        size_t to = random_below(&seed, 128), from = random_below(&seed, 1024);
        memcpy(wanted + to, source + from, size);
        copy(target + to, source + from, size);
        assert_true(memcmp(target, wanted, ROOM) == 0);
    }
}

static ptrdiff_t random_stride(size_t size) {
    ptrdiff_t stride = (ptrdiff_t)(size + (random_below(&seed, 2) ? 0 : random_size(&seed, 7)));
    return random_below(&seed, 4) ? stride : -stride;
}

static void check_strided(void) {
    for (size_t round = 0; round < 4000; round++) {
        size_t size = round % 2 ? round / 2 % 300 : (size_t)1 << random_below(&seed, 7);
        size_t count = random_below(&seed, (MIDDLE - 64) / (size + 128));
        ptrdiff_t to_stride = random_stride(size);
        ptrdiff_t from_stride = random_below(&seed, 16) ? random_stride(size) : 0;
        size_t to = MIDDLE + random_below(&seed, 64), from = MIDDLE + random_below(&seed, 64);
        for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
            memcpy(wanted + to + i * to_stride, source + from + i * from_stride, size);
        hw_copy_strided(target + to, to_stride, source + from, from_stride, size, count);
        assert_true(memcmp(target, wanted, ROOM) == 0);
    }
}

/* One component of pairs, triples and quadruples, from each place in a line. */
static void check_strands(void) {
    enum { PACKED = 2400, SPAN = 4 * PACKED + 64 };
    static char spread[SPAN], spread_wanted[SPAN];
    for (size_t size = 4; size <= 16; size *= 2) {
        for (size_t round = 0; round < 3 * 64; round++) {
            size_t stride = (2 + round / 64) * size, at = round % 64;
            size_t count = PACKED / size - random_below(&seed, 20);
            const char *from = source + random_below(&seed, 1024);
            for (size_t i = 0; i < count; i++)
                memcpy(spread_wanted + at + i * stride, from + i * size, size);
            hw_copy_strided(spread + at, (ptrdiff_t)stride, from, (ptrdiff_t)size, size, count);
            assert_true(memcmp(spread, spread_wanted, SPAN) == 0);
            memcpy(wanted, from, count * size);
            hw_copy_strided(target, (ptrdiff_t)size, spread + at, (ptrdiff_t)stride, size, count);
            assert_true(memcmp(target, wanted, ROOM) == 0);
        }
    }
}

static void check_zero(void) {
    for (size_t round = 0; round < 200; round++) {
        size_t at = random_below(&seed, 128), size = random_below(&seed, ROOM - 128);
        memcpy(target, source, ROOM);
        memcpy(wanted, source, ROOM);
        memset(wanted + at, 0, size);
        hw_zero(target + at, size);
        assert_true(memcmp(target, wanted, ROOM) == 0);
    }
}

static void check_crowded(void) {
    enum { COUNT = 11, WIDEST = 4096, SPAN = COUNT * WIDEST };
    static char spread[SPAN], spread_wanted[SPAN];
    for (size_t size = 1; size <= 70; size++) {
        for (ptrdiff_t stride = 512; stride <= WIDEST; stride *= 2) {
            const char *from = source + random_below(&seed, 1024);
            for (size_t i = 0; i < COUNT; i++)
                memcpy(spread_wanted + i * (size_t)stride, from + i * size, size);
            hw_copy_strided(spread, stride, from, (ptrdiff_t)size, size, COUNT);
            assert_true(memcmp(spread, spread_wanted, SPAN) == 0);
            memcpy(wanted, from, COUNT * size);
            hw_copy_strided(target, (ptrdiff_t)size, spread, stride, size, COUNT);
            assert_true(memcmp(target, wanted, ROOM) == 0);
        }
    }
}

static void copies_exactly_the_bytes_asked_for(void **state) {
    (void)state;
    pattern_fill(source, ROOM, 1);
    for (int level = hw_vector_level; level >= HW_VECTOR_BASE; level--) {
        hw_vector_level = (enum hw_vector_level)level;
        check_contiguous(hw_copy);
        check_contiguous(hw_copy_streaming);
        check_contiguous(hw_copy_reading_ahead);
        check_contiguous(hw_copy_streaming_ahead);
        check_strided();
        check_strands();
        check_crowded();
        check_zero();
    }
}

/* Enough turns for each method's trials, with the ranges apart and overlapping either way. */
static void copies_in_bulk_like_memmove(void **state) {
    (void)state;
    enum { SIZE = HW_BULK_COPY + 3, SPACE = 2 * SIZE + 64, TURNS = 7 };
    static const size_t places[][2] = {{SIZE + 9, 1}, {40, 1}, {1, 40}};
    char *memory = malloc(SPACE), *model = malloc(SPACE);
    pattern_fill(memory, SPACE, 2);
    memcpy(model, memory, SPACE);
    for (size_t turn = 0; turn < TURNS; turn++) {
        const size_t *place = places[turn % HW_COUNT_OF(places)];
        hw_copy_in_bulk(memory + place[0], memory + place[1], SIZE);
        memmove(model + place[0], model + place[1], SIZE);
        assert_true(memcmp(memory, model, SPACE) == 0);
    }
    free(memory);
    free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_exactly_the_bytes_asked_for),
                                       cmocka_unit_test(copies_in_bulk_like_memmove)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
