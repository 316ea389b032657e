/* The collective allocator against a plain model: an owner for each grain. */
#include "core/region/heap.h"

#include "support/random.h"
#include "support/unit.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GRAINS = 2048, SLOTS = 96, STEPS = 20000 };

struct model {
    bool taken[GRAINS];
    size_t offsets[SLOTS], grains[SLOTS]; /* a slot with no grains is empty */
};

static bool is_free(const struct model *model, size_t first, size_t count) {
    return first + count <= GRAINS && !memchr(&model->taken[first], true, count);
}

static size_t first_fit(const struct model *model, size_t count) {
    for (size_t grain = 0, run = 0; grain < GRAINS; grain++) {
        run = model->taken[grain] ? 0 : run + 1;
        if (run == count)
            return (grain + 1 - count) * HW_HEAP_GRAIN;
    }
    return HW_HEAP_NONE;
}

static void assign(struct model *model, size_t slot, size_t offset, size_t grains) {
    memset(&model->taken[model->offsets[slot] / HW_HEAP_GRAIN], false, model->grains[slot]);
    assert_true(is_free(model, offset / HW_HEAP_GRAIN, grains));
    memset(&model->taken[offset / HW_HEAP_GRAIN], true, grains);
    model->offsets[slot] = offset;
    model->grains[slot] = grains;
}

static void step(struct hw_heap *heap, struct model *model, uint64_t *seed) {
    size_t slot = random_below(seed, SLOTS);
    size_t size = 1 + random_size(seed, 15);
    size_t grains = (size + HW_HEAP_GRAIN - 1) / HW_HEAP_GRAIN;
    size_t offset = model->offsets[slot];
    size_t held = model->grains[slot];
    if (!held) {
        size_t alignment = (size_t)1 << random_below(seed, 13);
        offset = hw_heap_allocate(heap, size, alignment);
        if (alignment <= HW_HEAP_GRAIN)
            assert_int_equal(offset, first_fit(model, grains));
        if (offset == HW_HEAP_NONE) {
            assert_int_equal(first_fit(model, grains + alignment / HW_HEAP_GRAIN), HW_HEAP_NONE);
            return;
        }
        assert_int_equal(offset % alignment, 0);
        assign(model, slot, offset, grains);
    } else if (random_below(seed, 2)) {
        bool fits = grains <= held || is_free(model, offset / HW_HEAP_GRAIN + held, grains - held);
        assert_int_equal(hw_heap_resize(heap, offset, size), fits);
        assign(model, slot, offset, fits ? grains : held);
    } else {
        hw_heap_free(heap, offset);
        assign(model, slot, offset, 0);
    }
    assert_int_equal(hw_heap_size_at(heap, offset), model->grains[slot] * HW_HEAP_GRAIN);
}

static void follows_the_model(void **state) {
    (void)state;
    struct hw_heap heap;
    struct model model = {0};
    uint64_t seed = 1;
    hw_heap_init(&heap, NULL, GRAINS * HW_HEAP_GRAIN);
    for (int i = 0; i < STEPS; i++)
        step(&heap, &model, &seed);
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (model.grains[slot])
            hw_heap_free(&heap, model.offsets[slot]);
    assert_int_equal(heap.used, 0);
    assert_int_equal(hw_heap_allocate(&heap, SIZE_MAX, 0), HW_HEAP_NONE);
    assert_int_equal(hw_heap_allocate(&heap, heap.size, 0), 0);
    assert_int_equal(hw_heap_allocate(&heap, 1, (size_t)1 << 63), HW_HEAP_NONE);
    hw_heap_destroy(&heap);
}

/* A list of gaps, or a tree that leans, would take minutes or overflow the stack. */
static void copes_with_many_gaps(void **state) {
    (void)state;
    enum { COUNT = 200000 };
    struct hw_heap heap;
    hw_heap_init(&heap, NULL, (size_t)1 << 40);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(hw_heap_allocate(&heap, 1, 0), i * HW_HEAP_GRAIN);
    for (size_t i = 0; i < COUNT; i += 2)
        hw_heap_free(&heap, i * HW_HEAP_GRAIN);
    for (size_t i = 0; i < COUNT; i += 2)
        assert_int_equal(hw_heap_allocate(&heap, 2 * HW_HEAP_GRAIN, 0),
                         (COUNT + i) * HW_HEAP_GRAIN);
    hw_heap_destroy(&heap);
}

static void returns_what_many_frees_add_up_to(void **state) {
    (void)state;
    enum { PIECES = 16, PIECE = HW_HEAP_RETURN_SIZE / PIECES, SIZE = 2 * HW_HEAP_RETURN_SIZE };
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    struct hw_heap heap;
    hw_heap_init(&heap, memory, SIZE);
    memory[hw_heap_allocate(&heap, 1, 0)] = 1;
    for (size_t i = 0; i < PIECES; i++)
        memory[hw_heap_allocate(&heap, PIECE, 0) + PIECE / 2] = 1;
    for (size_t i = 0; i < PIECES; i++) {
        assert_int_equal(memory[HW_HEAP_GRAIN + PIECE / 2], 1);
        hw_heap_free(&heap, HW_HEAP_GRAIN + i * PIECE);
    }
    assert_int_equal(memory[HW_HEAP_GRAIN + PIECE / 2], 0);
    assert_int_equal(memory[0], 1);
    hw_heap_destroy(&heap);
    munmap(memory, SIZE);
}

/* Small objects that come and go at its start do not keep a large gap's pages alive. */
static void keeps_pages_only_while_they_are_reused(void **state) {
    (void)state;
    enum { SIZE = 2 * HW_HEAP_RETURN_SIZE, PATIENCE = 6000 };
    volatile char *memory =
        mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    struct hw_heap heap;
    hw_heap_init(&heap, (char *)memory, SIZE);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(hw_heap_allocate(&heap, SIZE, 0), 0);
        memory[SIZE - 1] = 1;
        uint64_t start = hw_now();
        hw_heap_free(&heap, 0);
        assert_true(memory[SIZE - 1] == round || hw_now() - start >= HW_HEAP_SWEEP_PERIOD);
    }
    memory[hw_heap_allocate(&heap, 1, 0)] = 1;
    for (int naps = 0; memory[SIZE - 1]; naps++) {
        assert_true(naps < PATIENCE);
        hw_heap_free(&heap, hw_heap_allocate(&heap, HW_MIB, 0));
        usleep(10000);
    }
    assert_int_equal(memory[0], 1);
    hw_heap_destroy(&heap);
    munmap((char *)memory, SIZE);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(follows_the_model),
                                       cmocka_unit_test(copes_with_many_gaps),
                                       cmocka_unit_test(returns_what_many_frees_add_up_to),
                                       cmocka_unit_test(keeps_pages_only_while_they_are_reused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
