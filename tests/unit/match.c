/* Matching against a plain model: a linear search of an array, oldest first. */
#include "core/match.h"

#include "base/memory.h"
#include "support/random.h"
#include "support/unit.h"

#include <string.h>

enum { STEPS = 20000, DEEPEST = 300 };

struct model {
    struct hw_entry *entries[DEEPEST];
    size_t count;
    struct hw_match_queue *queue;
};

static int draw(uint64_t *random, size_t limit, bool may_be_wild) {
    return may_be_wild && random_below(random, 6) == 0 ? HW_ANY : (int)random_below(random, limit);
}

static void drop(struct model *model, size_t at) {
    hw_match_remove(model->queue, model->entries[at]);
    free(model->entries[at]);
    memmove(&model->entries[at], &model->entries[at + 1],
            (--model->count - at) * sizeof *model->entries);
}

static void search(struct hw_context *context, struct model *model, int source, int tag) {
    bool of_receives = model->queue == &context->posted;
    size_t at = 0;
    for (; at < model->count; at++) {
        const struct hw_entry *entry = model->entries[at];
        bool source_fits = entry->source == source || entry->source == HW_ANY || source == HW_ANY;
        if (source_fits && (entry->tag == tag || entry->tag == HW_ANY || tag == HW_ANY))
            break;
    }
    struct hw_entry *found = of_receives ? hw_match_posted(context, source, tag)
                                         : hw_match_unexpected(context, source, tag);
    assert_ptr_equal(found, at < model->count ? model->entries[at] : NULL);
    if (found)
        drop(model, at);
}

static void compare_with_model(bool of_receives, size_t tags, bool wild) {
    struct hw_lane *lane = hw_allocate_lines(sizeof *lane);
    struct hw_context *context = hw_context(lane, 2);
    struct model model = {.queue = of_receives ? &context->posted : &context->unexpected};
    uint64_t random = tags;
    for (size_t step = 0; step < STEPS; step++) {
        /* The queue swells and drains in turn. */
        bool adds = random_below(&random, 10) < (step / 1000 % 2 ? 2 : 7);
        bool may_be_wild = wild && adds == of_receives;
        int source = draw(&random, 5, may_be_wild);
        int tag = draw(&random, tags, may_be_wild);
        if (adds && model.count < DEEPEST) {
            struct hw_entry *entry = hw_allocate(sizeof *entry);
            entry->source = source;
            entry->tag = tag;
            hw_match_append(model.queue, entry);
            model.entries[model.count++] = entry;
        } else if (adds || (model.count && step % 4 == 0)) {
            drop(&model, random_below(&random, model.count));
        } else {
            search(context, &model, source, tag);
        }
    }
    while (model.count)
        drop(&model, 0);
    assert_int_equal(model.queue->index.count, 0);
    hw_context_tidy(lane, context);
    assert_int_equal(lane->contexts.count, 0);
    hw_map_clear(&lane->contexts);
    free(lane);
}

static void agrees_with_a_linear_search(void **state) {
    (void)state;
    for (size_t tags = 1; tags <= 64; tags *= 4)
        for (int variant = 0; variant < 4; variant++)
            compare_with_model(variant & 1, tags, variant & 2);
}

static void compares_few_entries_in_a_deep_queue(void **state) {
    (void)state;
    enum { DEPTH = 20000, MOST_PER_SEARCH = 16 };
    struct hw_lane *lane = hw_allocate_lines(sizeof *lane);
    struct hw_context *context = hw_context(lane, 2);
    struct hw_entry *entries = hw_allocate_zeroed(2 * DEPTH, sizeof *entries);
    for (int i = 0; i < 2 * DEPTH; i++) {
        entries[i].source = i < DEPTH && i % 2 ? HW_ANY : 1;
        entries[i].tag = i % DEPTH;
        hw_match_append(i < DEPTH ? &context->posted : &context->unexpected, &entries[i]);
    }
    for (int tag = DEPTH - 1; tag >= 0; tag--) {
        assert_ptr_equal(hw_match_posted(context, 1, tag), &entries[tag]);
        hw_match_remove(&context->posted, &entries[tag]);
        assert_ptr_equal(hw_match_unexpected(context, tag % 2 ? HW_ANY : 1, tag),
                         &entries[DEPTH + tag]);
        hw_match_remove(&context->unexpected, &entries[DEPTH + tag]);
    }
    assert_in_range(lane->counters.values[HW_COUNTER_POSTED_ATTEMPTS], DEPTH,
                    DEPTH * MOST_PER_SEARCH);
    assert_in_range(lane->counters.values[HW_COUNTER_UNEXPECTED_ATTEMPTS], DEPTH,
                    DEPTH * MOST_PER_SEARCH);
    hw_context_tidy(lane, context);
    hw_map_clear(&lane->contexts);
    free(entries);
    free(lane);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_linear_search),
        cmocka_unit_test(compares_few_entries_in_a_deep_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
