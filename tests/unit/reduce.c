/* Reduce kernels and atomics against a model that computes one element at a time. */
#include "data/reduce.h"
#include "data/atomic.h"
#include "data/vector.h"
#include "support/random.h"
#include "support/unit.h"

#include <fenv.h>
#include <math.h>

typedef __int128 wide;
#if defined(__x86_64__)
typedef __float128 float128;
#else
typedef long double float128;
#endif

/* An element is one or two numbers: a real and an imaginary part, or a value and an index. */
struct element {
    wide first, second;
};

static uint64_t seed = 1;

static bool is_integer(enum hw_type type) {
    return type <= HW_UINT64;
}

static bool is_pair(enum hw_type type) {
    return type >= HW_PAIR_INT16_INT32;
}

static bool is_complex(enum hw_type type) {
    return type >= HW_COMPLEX_FLOAT16 && !is_pair(type);
}

static enum hw_type first_type(enum hw_type type) {
    static const enum hw_type values[] = {HW_INT16,  HW_INT32,       HW_INT64, HW_FLOAT,
                                          HW_DOUBLE, HW_LONG_DOUBLE, HW_FLOAT, HW_DOUBLE};
    if (is_pair(type))
        return values[type - HW_PAIR_INT16_INT32];
    return is_complex(type) ? type - HW_COMPLEX_FLOAT16 + HW_FLOAT16 : type;
}

static enum hw_type second_type(enum hw_type type) {
    return is_pair(type) && type < HW_PAIR_FLOAT_FLOAT ? HW_INT32 : first_type(type);
}

/* Stores the number if asked to, and returns what the memory holds. */
static wide access_number(char *at, enum hw_type type, const wide *number) {
#define ACCESS(name, c_type)                         \
    case name: {                                     \
        c_type value = number ? (c_type)*number : 0; \
        if (number)                                  \
            memcpy(at, &value, sizeof value);        \
        memcpy(&value, at, sizeof value);            \
        return (wide)value;                          \
    }
    switch (type) {
        ACCESS(HW_INT8, int8_t)
        ACCESS(HW_INT16, int16_t)
        ACCESS(HW_INT32, int32_t)
        ACCESS(HW_INT64, int64_t)
        ACCESS(HW_INT128, wide)
        ACCESS(HW_UINT8, uint8_t)
        ACCESS(HW_UINT16, uint16_t)
        ACCESS(HW_UINT32, uint32_t)
        ACCESS(HW_UINT64, uint64_t)
#if defined(__FLT16_MAX__)
        ACCESS(HW_FLOAT16, _Float16)
#endif
        ACCESS(HW_FLOAT, float)
        ACCESS(HW_DOUBLE, double)
        ACCESS(HW_LONG_DOUBLE, long double)
        ACCESS(HW_FLOAT128, float128)
    case HW_BFLOAT16: {
        float value = number ? (float)*number : 0;
        char *upper_half = (char *)&value + 2;
        memcpy(number ? at : upper_half, number ? upper_half : at, 2);
        return (wide)value;
    }
    default:
        return 0;
    }
}

static struct element access_element(char *at, enum hw_type type, const struct element *element) {
    struct element held = {access_number(at, first_type(type), element ? &element->first : NULL),
                           0};
    if (is_pair(type) || is_complex(type))
        held.second = access_number(at + hw_type_size(first_type(type)), second_type(type),
                                    element ? &element->second : NULL);
    return held;
}

/* Floating-point values are small whole numbers, so every type computes them exactly. */
static struct element store_random(char *at, enum hw_type type) {
    struct element element = {(wide)random_below(&seed, 9) - 4, (wide)random_below(&seed, 9) - 4};
    if (is_integer(type) && random_below(&seed, 2))
        element.first = (int64_t)random_next(&seed);
    return access_element(at, type, &element);
}

static struct element model(enum hw_op op, struct element a, struct element b) {
    wide x = a.first, y = b.first;
    wide product = (wide)((unsigned __int128)x * (unsigned __int128)y);
    struct element tie = a.second < b.second ? a : b;
    const struct element results[HW_OP_COUNT] = {
        [HW_OP_SUM] = {x + y, a.second + b.second},
        [HW_OP_PRODUCT] = {product - a.second * b.second, x * b.second + a.second * y},
        [HW_OP_MIN] = x < y ? a : b,
        [HW_OP_MAX] = x > y ? a : b,
        [HW_OP_BIT_AND] = {x & y, 0},
        [HW_OP_BIT_OR] = {x | y, 0},
        [HW_OP_BIT_XOR] = {x ^ y, 0},
        [HW_OP_LOGICAL_AND] = {x && y, 0},
        [HW_OP_LOGICAL_OR] = {x || y, 0},
        [HW_OP_LOGICAL_XOR] = {!x != !y, 0},
        [HW_OP_MIN_LOCATION] = x == y ? tie : (x < y ? a : b),
        [HW_OP_MAX_LOCATION] = x == y ? tie : (x > y ? a : b),
        [HW_OP_REPLACE] = b,
        [HW_OP_NONE] = a,
    };
    return results[op];
}

static bool is_defined(enum hw_op op, enum hw_type type) {
    if (op >= HW_OP_REPLACE)
        return true;
#if !defined(__FLT16_MAX__)
    if (first_type(type) == HW_FLOAT16)
        return false;
#endif
    if (is_pair(type) || op >= HW_OP_MIN_LOCATION)
        return is_pair(type) && op >= HW_OP_MIN_LOCATION;
    return is_integer(type) || op <= (is_complex(type) ? HW_OP_PRODUCT : HW_OP_MAX);
}

static void check_kernel(enum hw_op op, enum hw_type type, size_t out_at) {
    enum { MOST = 1200 };
    static char memory[3][MOST * 32 + 16];
    char *operands[3], scratch[32];
    for (int i = 0; i < 3; i++)
        operands[i] = memory[i] + random_below(&seed, 16);
    size_t size = hw_type_size(type); /* long runs begin with a head, and short ones are all tail */
    size_t count = random_below(&seed, random_below(&seed, 3) ? hw_min(MOST, 4000 / size) : 20);
    struct element wanted[MOST];
    for (size_t i = 0; i < count; i++) {
        struct element left = store_random(operands[0] + i * size, type);
        struct element result = model(op, left, store_random(operands[1] + i * size, type));
        wanted[i] = access_element(scratch, type, &result);
    }
    char *out = operands[out_at];
    out[count * size] = 'x';
    hw_reduce_find(op, type)(out, operands[0], operands[1], count);
    assert_int_equal(out[count * size], 'x');
    for (size_t i = 0; i < count; i++) {
        struct element got = access_element(out + i * size, type, NULL);
        if (got.first != wanted[i].first || got.second != wanted[i].second)
            fail_msg("operation %d on type %d, element %zu of %zu", op, type, i, count);
    }
}

static void check_quiet_comparisons(void) {
    double doubles[37];
    float floats[37];
    for (size_t i = 0; i < HW_COUNT_OF(doubles); i++)
        doubles[i] = floats[i] = NAN;
    feclearexcept(FE_ALL_EXCEPT);
    for (enum hw_op op = HW_OP_SUM; op <= HW_OP_MAX; op++) {
        hw_reduce_find(op, HW_DOUBLE)(doubles, doubles, doubles, HW_COUNT_OF(doubles));
        hw_reduce_find(op, HW_FLOAT)(floats, floats, floats, HW_COUNT_OF(floats));
    }
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
}

/* A NaN or a zero of the other sign never displaces the left operand, wherever it lies. */
static void check_ties(void) {
    enum { COUNT = 150 };
    static const double values[] = {NAN, 0.0, -0.0};
    double left[COUNT], right[COUNT], out[COUNT];
    for (enum hw_op op = HW_OP_MIN; op <= HW_OP_MAX; op++) {
        for (size_t i = 0; i < COUNT; i++) {
            left[i] = values[random_below(&seed, HW_COUNT_OF(values))];
            right[i] = values[random_below(&seed, HW_COUNT_OF(values))];
        }
        hw_reduce_find(op, HW_DOUBLE)(out, left, right, COUNT);
        assert_memory_equal(out, left, sizeof out);
    }
}

static void kernels_match_the_model(void **state) {
    (void)state;
    for (int level = hw_vector_level; level >= HW_VECTOR_BASE; level--) {
        hw_vector_level = (enum hw_vector_level)level;
        for (enum hw_type type = 0; type < HW_TYPE_COUNT; type++) {
            for (enum hw_op op = 0; op < HW_OP_COUNT; op++) {
                assert_int_equal(hw_reduce_find(op, type) != NULL, is_defined(op, type));
                for (size_t round = 0; is_defined(op, type) && round < 6; round++)
                    check_kernel(op, type, round % 3);
            }
        }
        check_quiet_comparisons();
        check_ties();
    }
}

static void check_atomic(enum hw_atomic_op op, enum hw_type type) {
    static const enum hw_op meanings[] = {HW_OP_NONE, HW_OP_REPLACE, HW_OP_REPLACE, HW_OP_REPLACE,
                                          HW_OP_SUM,  HW_OP_BIT_AND, HW_OP_BIT_OR,  HW_OP_BIT_XOR,
                                          HW_OP_MIN,  HW_OP_MAX,     HW_OP_PRODUCT};
    if (!is_defined(meanings[op], type))
        return;
    _Alignas(8) char word[9], operand[8];
    size_t size = hw_type_size(type);
    struct element old = store_random(word, type), given = store_random(operand, type);
    uint64_t old_bits = hw_bits_load(word, size), compare = old_bits ^ random_below(&seed, 2);
    bool misses = op == HW_ATOMIC_COMPARE_SWAP && compare != old_bits;
    word[size] = 'x';
    assert_int_equal(hw_atomic_apply(word, op, type, hw_bits_load(operand, size), compare),
                     op == HW_ATOMIC_SET ? 0 : old_bits);
    struct element wanted = misses ? old : model(meanings[op], old, given);
    assert_true(access_element(word, type, NULL).first ==
                access_element(operand, type, &wanted).first);
    assert_int_equal(word[size], 'x');
}

static void atomics_match_the_model(void **state) {
    (void)state;
    const enum hw_type types[] = {HW_INT32, HW_UINT32, HW_FLOAT, HW_INT64, HW_UINT64, HW_DOUBLE};
    for (size_t round = 0; round < 200; round++)
        for (enum hw_atomic_op op = 0; op <= HW_ATOMIC_MULTIPLY; op++)
            check_atomic(op, types[round % HW_COUNT_OF(types)]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_match_the_model),
        cmocka_unit_test(atomics_match_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
