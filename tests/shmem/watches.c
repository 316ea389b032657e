/* Waits and tests. Ranks: 3 */
#include "pes.h"

#include <limits.h>

/* The values are in ascending order, which only their own type's comparison keeps. */
#define EVERY_COMPARISON(Type, ...)                                                            \
    do {                                                                                       \
        static Type variable;                                                                  \
        const Type values[] = {__VA_ARGS__};                                                   \
        for (int i = 0; i < 9; i++) {                                                          \
            int a = i / 3, b = i % 3;                                                          \
            variable = values[a];                                                              \
            for (int k = 0; k < 6; k++)                                                        \
                CHECK_EQUAL(shmem_test(&variable, comparisons[k], values[b]), holds(k, a, b)); \
        }                                                                                      \
    } while (0)

static const int comparisons[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT,
                                  SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};

static bool holds(int k, int a, int b) {
    const bool outcomes[] = {a == b, a != b, a > b, a >= b, (a < b), a <= b};
    return outcomes[k];
}

static void signs_and_widths(void) {
    EVERY_COMPARISON(short, SHRT_MIN, -1, 1);
    EVERY_COMPARISON(unsigned short, 0, 1, USHRT_MAX);
    EVERY_COMPARISON(int, INT_MIN, 0, INT_MAX);
    EVERY_COMPARISON(unsigned, 0, INT_MAX, UINT_MAX);
    EVERY_COMPARISON(ptrdiff_t, PTRDIFF_MIN, -1, 1L << 32);
    EVERY_COMPARISON(size_t, 0, 1UL << 32, SIZE_MAX);
}

static void sets(void) {
    static int flags[] = {-1, 0, -1, -1};
    const int values[] = {-1, 0, 5, -1}, third[] = {0, 0, 1, 0}, none[] = {1, 1, 1, 1};
    size_t indices[4];
    CHECK(!shmem_test_all_vector(flags, 4, NULL, SHMEM_CMP_EQ, values));
    CHECK(shmem_test_all_vector(flags, 4, third, SHMEM_CMP_EQ, values));
    CHECK_EQUAL(shmem_test_any_vector(flags, 4, NULL, SHMEM_CMP_LT, values), 2);
    CHECK_EQUAL(shmem_test_any(flags, 4, NULL, SHMEM_CMP_GT, 0), SIZE_MAX);
    CHECK_EQUAL(shmem_test_some(flags, 4, indices, third, SHMEM_CMP_LT, 0), 2);
    CHECK(indices[0] == 0 && indices[1] == 3);

    shmem_wait_until_all(flags, 4, none, SHMEM_CMP_EQ, 9);
    CHECK_EQUAL(shmem_wait_until_any(flags, 4, none, SHMEM_CMP_EQ, 9), SIZE_MAX);
    CHECK_EQUAL(shmem_int_wait_until_some(NULL, 0, NULL, NULL, SHMEM_CMP_EQ, 9), 0);

    unsigned seen = 0;
    for (int i = 0; i < 100; i++)
        seen |= 1U << shmem_wait_until_any(flags, 4, NULL, SHMEM_CMP_LT, 0);
    CHECK_EQUAL(seen, 1 | 4 | 8);
}

static void arrivals(void) {
    static long flags[MAX_PES], token;
    int done[MAX_PES] = {0};
    size_t indices[MAX_PES];
    if (me > 0)
        shmem_wait(&token, 0);
    shmem_atomic_set(&token, 1, next);
    for (int pe = 0; pe < pes; pe++)
        shmem_atomic_set(&flags[me], me + 1, pe);
    for (size_t left = (size_t)pes, count; left > 0; left -= count) {
        count = shmem_wait_until_some(flags, (size_t)pes, indices, done, SHMEM_CMP_NE, 0);
        CHECK(count > 0);
        for (size_t i = 0; i < count; i++)
            CHECK(!done[indices[i]]++ && flags[indices[i]] == (long)indices[i] + 1);
    }
}

int main(void) {
    shmem_init();
    meet_pes();
    signs_and_widths();
    sets();
    arrivals();
    shmem_finalize();
    return 0;
}
