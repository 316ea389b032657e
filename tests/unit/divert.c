/* Diverting one library's calls. The report's tests cover the whole process. */
#include "base/divert.h"
#include "base/process.h"
#include "support/unit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static int opens;

static FILE *count_and_open(const char *path, const char *mode) {
    opens++;
    return fopen(path, mode);
}

static void only_that_library_follows_until_it_is_undone(void **state) {
    (void)state;
    const void *library = dlsym(RTLD_DEFAULT, "hw_memory_is_private"); /* which opens a file */
    assert_true(hw_divert_in_library(library, fopen, count_and_open));
    assert_true(hw_memory_is_private((uintptr_t)&opens));
    assert_int_equal(opens, 1);
    assert_true(hw_divert_in_library(library, count_and_open, fopen));
    assert_true(hw_memory_is_private((uintptr_t)&opens));
    assert_int_equal(opens, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_that_library_follows_until_it_is_undone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
