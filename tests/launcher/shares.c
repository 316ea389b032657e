/* Binding on a machine larger than the one that runs the tests. */
#include "mpiexec/shares.h"
#include "support/unit.h"

#include <stdlib.h>
#include <unistd.h>

/* Two packages of four cores with two threads each, numbered so that no real job claims them. */
enum { CPUS = 16, FIRST_NUMBER = 8000, FIRST_CLAIM = 3 };

static struct cpu cpus[CPUS];
static struct topology machine;

static int set_up(void **state) {
    (void)state;
    closefrom(FIRST_CLAIM);
    for (int i = 0; i < CPUS; i++)
        cpus[i] =
            (struct cpu){FIRST_NUMBER + i, {[HWTHREAD] = i, [CORE] = i / 2, [PACKAGE] = i / 8}};
    machine = (struct topology){.cpus = cpus, .count = CPUS};
    return 0;
}

static void expect(struct binding binding, int ranks, const unsigned *masks) {
    struct share *shares = shares_assign(&machine, &binding, ranks);
    assert_int_equal(shares != NULL, masks != NULL);
    for (int rank = 0; shares && masks && rank < ranks; rank++) {
        unsigned mask = 0;
        for (int i = 0; i < CPUS; i++)
            mask |= (unsigned)CPU_ISSET_S(FIRST_NUMBER + i, sizeof shares->cpus, shares[rank].cpus)
                    << i;
        assert_int_equal(mask, masks[rank]);
    }
    free(shares);
}

static void expect_alone(struct binding binding, int ranks, const unsigned *masks) {
    closefrom(FIRST_CLAIM);
    expect(binding, ranks, masks);
}

static void default_divides_whole_cores(void **state) {
    (void)state;
    expect_alone((struct binding){0}, 2, (unsigned[]){0x00ff, 0xff00});
    expect_alone((struct binding){0}, 3, (unsigned[]){0x000f, 0x03f0, 0xfc00});
    expect_alone((struct binding){0}, 9,
                 (unsigned[]){0x1, 0x6, 0x18, 0x60, 0x80, 0x300, 0xc00, 0x3000, 0xc000});
    expect_alone((struct binding){0}, 17, NULL);
    machine.has_unlike_cores = true;
    expect_alone((struct binding){0}, 2, NULL);
}

static void flags_choose_levels(void **state) {
    (void)state;
    expect_alone((struct binding){.bind_to = CORE}, 3, (unsigned[]){0x3, 0xc, 0x30});
    expect_alone((struct binding){.bind_to = HWTHREAD}, 3, (unsigned[]){0x1, 0x2, 0x4});
    expect_alone((struct binding){.bind_to = PACKAGE}, 3, (unsigned[]){0x00ff, 0xff00, 0x00ff});
    expect_alone((struct binding){.bind_to = CORE, .map_by = PACKAGE}, 3,
                 (unsigned[]){0x3, 0x300, 0xc});
    expect_alone((struct binding){.map_by = PACKAGE, .cores_each = 2}, 3,
                 (unsigned[]){0xf, 0xf00, 0xf0});
    expect_alone((struct binding){.bind_to = CORE, .map_by = PACKAGE, .ranks_per_object = 2}, 4,
                 (unsigned[]){0x3, 0xc, 0x300, 0xc00});
    expect_alone((struct binding){.bind_to = CORE, .cores_each = 4}, 3,
                 (unsigned[]){0x00ff, 0xff00, 0x00ff});
}

static void jobs_keep_clear_of_each_other(void **state) {
    (void)state;
    const struct binding to_cores = {.bind_to = CORE};
    expect((struct binding){0}, 2, (unsigned[]){0x00ff, 0xff00});
    expect((struct binding){0}, 2, NULL);
    expect(to_cores, 4, (unsigned[]){0xc, 0x30, 0xc0, 0xc00});
    expect(to_cores, 3, NULL);
    expect(to_cores, 2, (unsigned[]){0x3000, 0xc000});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(default_divides_whole_cores, set_up),
        cmocka_unit_test_setup(flags_choose_levels, set_up),
        cmocka_unit_test_setup(jobs_keep_clear_of_each_other, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
