/* The map against a plain array, settings as people type them, and contests. */
#include "base/contest.h"
#include "base/map.h"
#include "base/settings.h"
#include "support/random.h"
#include "support/unit.h"

static void map_agrees_with_an_array(void **state) {
    (void)state;
    enum { KEYS = 500, STEPS = 50000 };
    struct hw_map map = {0};
    void *model[KEYS] = {0};
    uint64_t random = 1;
    for (uintptr_t step = 1; step <= STEPS; step++) {
        size_t index = random_below(&random, KEYS);
        uint64_t key = (uint64_t)index << (index % 2 * 40);
        assert_ptr_equal(hw_map_find(&map, key), model[index]);
        if (random_below(&random, 2)) {
            model[index] = (void *)step;
            hw_map_set(&map, key, model[index]);
        } else {
            assert_ptr_equal(hw_map_remove(&map, key), model[index]);
            model[index] = NULL;
        }
    }
    hw_map_clear(&map);
}

static void sizes_are_read_as_typed(void **state) {
    (void)state;
    static const struct {
        const char *text;
        size_t size;
    } good[] = {{"0", 0},          {" 4096\r\n", 4096}, {"64k", 65536},    {"64 KiB", 65536},
                {".5m", 1U << 19}, {"1.5GB", 3U << 29}, {"3.1M", 3250586}, {"12 b", 12}};
    static const char *const bad[] = {"",     "k",       "-1",  "1.2.3",
                                      "1,5M", "4 kilos", "1ib", "99999999T"};
    size_t size;
    for (size_t i = 0; i < HW_COUNT_OF(good); i++) {
        assert_true(hw_parse_size(good[i].text, &size));
        assert_int_equal(size, good[i].size);
    }
    for (size_t i = 0; i < HW_COUNT_OF(bad); i++)
        assert_false(hw_parse_size(bad[i], &size));
}

static void switches_and_counts_are_read_as_typed(void **state) {
    (void)state;
    bool on;
    assert_true(hw_parse_switch(" Yes\r", &on) && on);
    assert_true(hw_parse_switch("OFF", &on) && !on);
    assert_false(hw_parse_switch("nope", &on));
    int count;
    assert_true(hw_parse_count(" 12 \r\n", &count) && count == 12);
    assert_false(hw_parse_count("-1", &count) || hw_parse_count("1.5", &count) ||
                 hw_parse_count("4294967297", &count));
}

static void a_contest_follows_the_fastest_method(void **state) {
    (void)state;
    enum { METHODS = 3, PERIOD = 100, TURNS = 1000 };
    struct hw_contest contest = {0};
    for (unsigned fastest = METHODS; fastest-- > 0;) {
        unsigned fast_turns = 0;
        for (unsigned i = 0; i < TURNS; i++) {
            struct hw_turn turn = hw_contest_turn(&contest, METHODS, PERIOD, 1);
            /* One trial in three is interrupted. */
            uint64_t time = (turn.method == fastest ? 1000 : 2000) + (i % 3 ? 0 : 50000);
            if (turn.is_trial)
                hw_contest_score(&contest, METHODS, turn.method, time, 4096);
            fast_turns += turn.method == fastest;
        }
        assert_in_range(fast_turns, TURNS * 8 / 10, TURNS - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(sizes_are_read_as_typed),
        cmocka_unit_test(switches_and_counts_are_read_as_typed),
        cmocka_unit_test(a_contest_follows_the_fastest_method),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
