/* The tools that compute something, in a client without threads or checks. */
#include "support/random.h"
#include "support/unit.h"

#include <gasnet_tools.h>
#include <signal.h>
#include <sys/resource.h>

static void numbers_survive_formatting(void **state) {
    (void)state;
    uint64_t seed = 1;
    char text[32];
    for (int i = 0; i < 2000; i++) {
        int64_t value = (int64_t)(random_size(&seed, 22) << random_below(&seed, 41));
        assert_int_equal(
            gasnett_parse_int(gasnett_format_number(value, text, sizeof text, 1), 1024), value);
        assert_int_equal(gasnett_parse_int(gasnett_format_number(-value, text, sizeof text, 0), 0),
                         -value);
    }
    assert_string_equal(gasnett_format_number(3 << 20, text, sizeof text, 1), "3 MB");
}

static void values_are_read_as_people_type_them(void **state) {
    (void)state;
    assert_int_equal(gasnett_parse_int(" 0x1B\r\n", 0), 27);
    assert_int_equal(gasnett_parse_int("010", 0), 10);
    assert_int_equal(gasnett_parse_int("1.5", 1024), 1536);
    assert_int_equal(gasnett_parse_int("1.5 gb ", 1024), 3 << 29);
    assert_int_equal(gasnett_parse_int("7B", 1024), 7);
    double value = 0;
    assert_true(gasnett_parse_dbl(" 3 / 8 ", &value) == 0 && value == 0.375);
    assert_true(gasnett_parse_dbl("-1e4", &value) == 0 && value == -10000);
    const char *bad[] = {"", "1/", "/2", "1/0", "1.5x", "nan"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_not_equal(gasnett_parse_dbl(bad[i], &value), 0);
    assert_int_equal(gasnett_parse_yesno(" Yes\r"), 1);
    assert_int_equal(gasnett_parse_yesno("n"), 0);
    assert_int_equal(gasnett_parse_yesno("maybe"), -1);
}

static char *answer_all(const char *key) {
    (void)key;
    return "7";
}

static void variables_have_defaults_and_hooks(void **state) {
    (void)state;
    gasnett_setenv("TOOLS_VALUE", "2");
    assert_int_equal(gasnett_getenv_int_withdefault("TOOLS_VALUE", 5, 1024), 2048);
    assert_string_equal(gasnett_check_env_prefix("TOOLS_VA"), "TOOLS_VALUE=2");
    gasnett_unsetenv("TOOLS_VALUE");
    assert_null(gasnett_check_env_prefix("TOOLS_VA"));
    assert_int_equal(gasnett_getenv_int_withdefault("TOOLS_VALUE", 5, 1024), 5);
    assert_string_equal(gasnett_getenv_withdefault("TOOLS_VALUE", "none"), "none");
    assert_string_equal(gasnett_check_env_prefix_helper("A=1\0BC=2\0", "B"), "BC=2");
    gasnett_getenv_hook = answer_all;
    assert_string_equal(gasnett_getenv("TOOLS_VALUE"), "7");
    gasnett_getenv_hook = NULL;

    gasnett_setenv("TOOLS_RANKS", "1, 3-4");
    assert_false(gasnett_check_node_list("TOOLS_RANKS"));
    gasnett_setenv("TOOLS_RANKS", "5,0 - 2\r\n");
    assert_true(gasnett_check_node_list("TOOLS_RANKS"));
    gasnett_setenv("GASNET_TMPDIR", "/dev/null");
    gasnett_unsetenv("TMPDIR");
    assert_string_equal(gasnett_tmpdir(), "/tmp");
}

static uint64_t megabytes_of(const char *text, uint64_t maximum) {
    return gasnett_getenv_memsize_withdefault("TOOLS_UNSET", text, 0, maximum << 20, 1024 << 20, 4,
                                              1 << 20) >>
           20;
}

static void memory_is_shared_out(void **state) {
    (void)state;
    assert_int_equal(megabytes_of("64mb", 0), 64);
    assert_int_equal(megabytes_of("64MB/P", 10), 10);
    assert_int_equal(megabytes_of("64MB / h", 0), 15);
    assert_int_equal(megabytes_of("1/4", 0), 256);
    assert_int_equal(megabytes_of("0.5/H", 0), 127);
}

static void zeros_are_counted_and_sums_see_every_byte(void **state) {
    (void)state;
    static char bytes[40000], copy[sizeof bytes];
    uint64_t seed = 2;
    for (size_t at = 0; at < sizeof bytes; at++)
        bytes[at] = (char)(at > 1000 && random_below(&seed, 2) ? 1 << random_below(&seed, 8) : 0);
    for (int i = 0; i < 200; i++) {
        size_t size = random_size(&seed, 15) + 8, zeros = 0;
        char *from = bytes + random_below(&seed, 2000);
        for (size_t at = 0; at < size; at++)
            zeros += !from[at];
        assert_int_equal(gasnett_count0s_copy(copy, from, size), zeros);
        assert_memory_equal(copy, from, size);
        uint64_t word;
        memcpy(&word, from, sizeof word);
        assert_int_equal(gasnett_count0s_uint64_t(word), gasnett_count0s(from, 8));
        assert_int_equal(gasnett_count0s_uint32_t(word), gasnett_count0s(from, 4));

        assert_int_equal(gasnett_checksum(copy, (int)size), gasnett_checksum(from, (int)size));
        copy[random_below(&seed, size)] ^= 4;
        assert_int_not_equal(gasnett_checksum(copy, (int)size), gasnett_checksum(from, (int)size));
    }
}

#define FOLLOW_MODEL(family, value_t, flags)                                         \
    do {                                                                             \
        family##_t word = family##_init(-2);                                         \
        value_t model = (value_t)-2;                                                 \
        uint64_t seed = 3;                                                           \
        for (int i = 0; i < 100; i++) {                                              \
            value_t operand = (value_t)random_next(&seed);                           \
            assert_int_equal(family##_add(&word, operand, flags), model += operand); \
            assert_int_equal(family##_subtract(&word, 7, flags), model -= 7);        \
            assert_false(family##_compare_and_swap(&word, model + 1, 0, flags));     \
            assert_true(family##_compare_and_swap(&word, model, operand, flags));    \
            assert_int_equal(family##_swap(&word, 1, flags), operand);               \
            assert_true(family##_decrement_and_test(&word, flags));                  \
            assert_false(family##_decrement_and_test(&word, flags));                 \
            family##_set(&word, operand, flags);                                     \
            family##_increment(&word, flags);                                        \
            assert_int_equal(family##_read(&word, flags), model = operand + 1);      \
        }                                                                            \
    } while (0)

static void atomics_follow_plain_arithmetic(void **state) {
    (void)state;
    FOLLOW_MODEL(gasnett_atomic, uint32_t, 0);
    FOLLOW_MODEL(gasnett_atomic64, uint64_t, GASNETT_ATOMIC_REL);
    FOLLOW_MODEL(gasnett_strongatomic32, uint32_t, GASNETT_ATOMIC_ACQ_IF_TRUE);
    FOLLOW_MODEL(gasnett_strongatomic64, uint64_t, GASNETT_ATOMIC_MB_PRE | GASNETT_ATOMIC_MB_POST);
}

static void the_heap_counts_what_lives(void **state) {
    (void)state;
    char *text = gasnett_debug_strndup("hawser", 4), *zeros = gasnett_debug_calloc(10, 3);
    text = gasnett_debug_realloc(text, 100);
    assert_string_equal(text, "haws");
    assert_int_equal(gasnett_count0s(zeros, 30), 30);
    gasnett_debug_free(text);
    gasnett_heapstats_t stats;
    gasnett_getheapstats(&stats);
    assert_true(stats.live_bytes == 30 && stats.live_objects == 1 && stats.live_bytes_max >= 130);
    gasnett_debug_free(zeros);
}

static volatile sig_atomic_t caught;

static void catch_signal(int number) {
    caught = number;
}

static void signals_are_handled_and_blocked(void **state) {
    (void)state;
    assert_string_equal(gasnett_signame_fromval(SIGUSR1), "SIGUSR1");
    assert_null(gasnett_signame_fromval(-1));
    assert_true(gasnett_reghandler(SIGUSR1, catch_signal) == SIG_DFL);
    assert_int_equal(gasnett_blocksig(SIGUSR1), 0);
    gasnett_raise(SIGUSR1);
    assert_int_equal(caught, 0);
    assert_int_equal(gasnett_unblocksig(SIGUSR1), 1);
    assert_int_equal(caught, SIGUSR1);
}

static void the_process_knows_itself(void **state) {
    (void)state;
    int *argc;
    char ***argv, path[PATH_MAX], real[PATH_MAX], digits[5];
    gasnett_argv_from_system(&argc, &argv);
    assert_int_equal(*argc, 1);
    gasnett_qualify_path(path, (*argv)[0]);
    assert_string_equal(realpath(path, real), gasnett_exe_name());
    gasnett_qualify_path(path, "sh");
    assert_true(*path == '/' && access(path, X_OK) == 0);
    assert_true(gasnett_utoa(0xbeef, digits, sizeof digits, 16) == 4 && !strcmp(digits, "beef"));
    assert_int_equal(gasnett_utoa(10000, digits, sizeof digits, 10), 0);

    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, limit.rlim_max});
    gasnett_setenv("GASNET_MAXIMIZE_KEPT", "no");
    assert_true(gasnett_maximize_rlimit(RLIMIT_NOFILE, "KEPT") && sysconf(_SC_OPEN_MAX) == 64);
    assert_true(gasnett_maximize_rlimit(RLIMIT_NOFILE, "RAISED") && sysconf(_SC_OPEN_MAX) > 64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_survive_formatting),
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(variables_have_defaults_and_hooks),
        cmocka_unit_test(memory_is_shared_out),
        cmocka_unit_test(zeros_are_counted_and_sums_see_every_byte),
        cmocka_unit_test(atomics_follow_plain_arithmetic),
        cmocka_unit_test(the_heap_counts_what_lives),
        cmocka_unit_test(signals_are_handled_and_blocked),
        cmocka_unit_test(the_process_knows_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
