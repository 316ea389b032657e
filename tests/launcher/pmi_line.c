#include "boot/pmi_line.h"
#include "support/random.h"
#include "support/unit.h"

#include <string.h>

enum { RANKS = 7 };

static void values_are_found_by_whole_key(void **state) {
    (void)state;
    const char *line = "cmd=x  nokey=1 key=a=b rc=-12 empty= message=two words rc=3";
    char value[16];
    assert_true(hw_pmi_text(line, "key", value, sizeof value));
    assert_string_equal(value, "a=b");
    assert_true(hw_pmi_text(line, "message", value, sizeof value));
    assert_string_equal(value, "two words rc=3");
    assert_false(hw_pmi_text(line, "key", value, strlen("a=b")));
    assert_false(hw_pmi_text(line, "ke", value, sizeof value));
    assert_int_equal(hw_pmi_number(line, "rc", 0), -12);
    assert_int_equal(hw_pmi_number(line, "empty", 5), 5);
}

static void expect_mapping(const char *mapping, const int *wanted) {
    int hosts[RANKS];
    assert_int_equal(hw_pmi_parse_mapping(mapping, hosts, RANKS), wanted != NULL);
    if (wanted)
        assert_memory_equal(hosts, wanted, sizeof hosts);
}

static void mappings_repeat(void **state) {
    (void)state;
    expect_mapping("(vector,(0,2,2),(2,1,3))", (int[]){0, 0, 1, 1, 2, 2, 2});
    expect_mapping("(vector,(0,3,1))", (int[]){0, 1, 2, 0, 1, 2, 0});
    expect_mapping("(vector,(0,1,2),(1,1,1))", (int[]){0, 0, 1, 0, 0, 1, 0});
    expect_mapping("(vector,(0,500,4))", (int[]){0, 0, 0, 0, 1, 1, 1});
    expect_mapping("", NULL);
    expect_mapping("(vector)", NULL);
    expect_mapping("(vector,(0,0,0))", NULL);
    expect_mapping("(vector,(0,2,2),(2,1", NULL);
}

static void damaged_mappings_stay_in_range(void **state) {
    (void)state;
    static const char letters[] = "(),-0123456789";
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char mapping[] = "(vector,(0,2,1),(2,11,3),(1,1,1))";
        for (int slips = 0; slips < 3; slips++)
            mapping[random_below(&seed, sizeof mapping - 1)] =
                letters[random_below(&seed, sizeof letters)];
        int hosts[RANKS];
        if (hw_pmi_parse_mapping(mapping, hosts, RANKS))
            for (int rank = 0; rank < RANKS; rank++)
                assert_in_range(hosts[rank], 0, RANKS - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_found_by_whole_key),
        cmocka_unit_test(mappings_repeat),
        cmocka_unit_test(damaged_mappings_stay_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
