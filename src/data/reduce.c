/* Kernels are vectorised across elements, so no sum is ever
 * re-associated and no lane computes on anything but the operands. */
#include "data/reduce.h"

#include "data/copy.h"
#include "data/vector.h"

#if defined(__clang__) /* it warns of each type that has no vector instructions */
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

typedef unsigned __int128 uint128;
#if defined(__x86_64__)
typedef __float128 float128;
#else
typedef long double float128;
#endif

#if defined(__x86_64__)
#include "data/location.h"

#include <immintrin.h>
#endif

/* Unless told, clang ignores exceptions and makes a quiet comparison loud. */
#if defined(__clang__) && defined(__x86_64__)
#define STAY_QUIET _Pragma("clang fp exceptions(maytrap)")
#else
#define STAY_QUIET
#endif

#define LOOSE __attribute__((aligned(1), may_alias))
#define PARAMETERS void *out, const void *left, const void *right, size_t count

/* Up to so many pairs, a vector's one long chain of instructions takes longer than branches. */
enum { FEW_PAIRS = 6 };

/* A long run first goes up to a cache line's start, since vectors that straddle lines cost double.
 */
HW_INLINE size_t head_of(const void *out, size_t size, size_t count) {
    return count * size < HW_KIB ? 0 : -(uintptr_t)out % HW_CACHE_LINE / size;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names */

/* The bodies of kernels. A formula computes on the elements a and b. What whole lines leave goes in
 * ever narrower vectors, where the compiler's own loop would take it element by element. */
#define EACH(type, formula) { \
        typedef type LOOSE element; \
        const element *x = left, *y = right; \
        element *z = out; \
        if (count == 1) { \
            SPAN(formula, sizeof(type)) \
            return; \
        } \
        size_t head = head_of(out, sizeof(type), count); \
        for (size_t pass = head ? head : count; count; pass = count) { \
            count -= pass; \
            size_t size = pass * sizeof(type); \
            if (sizeof(type) <= sizeof(uint64_t)) { \
                for (; size >= 128; size -= 128) { SPAN(formula, 64) SPAN(formula, 64) } \
                if (size & 64) SPAN(formula, 64) \
                if (size & 32) SPAN(formula, 32) \
                if (size & 16) SPAN(formula, 16) \
                size %= 16; \
            } \
            for (; size; size -= sizeof(type)) SPAN(formula, sizeof(type)) \
        } \
    }
#define SPAN(formula, bytes) { \
        const size_t length = (bytes) / sizeof(element); \
        _Pragma("omp simd") \
        for (size_t i = 0; i < length; i++) { \
            element a = x[i], b = y[i]; \
            z[i] = (element)(formula); \
        } \
        x += length, y += length, z += length; \
    }

/* Minimum and maximum of reals. `wins` says in which lanes of the vectors a and b to take b. */
#define CHOOSE(type, mask_type, width, wins, beats) { \
        STAY_QUIET \
        typedef type lanes HW_VECTOR(width); \
        typedef mask_type mask HW_VECTOR(width); \
        const size_t step = width / sizeof(type); \
        size_t head = count < step ? 0 : -(uintptr_t)out % width / sizeof(type), at = head; \
        CHOOSE_AMONG(type, beats, 0, head) \
        _Pragma("GCC unroll 4") \
        for (; at + step <= count; at += step) { \
            lanes a = *(const lanes *)((const char *)left + at * sizeof(type)); \
            lanes b = *(const lanes *)((const char *)right + at * sizeof(type)); \
            mask take_b = (mask)(wins); \
            *(mask *)((char *)out + at * sizeof(type)) = ((mask)b & take_b) | ((mask)a & ~take_b); \
        } \
        CHOOSE_AMONG(type, beats, at, count) \
    }

/* An operator raises an exception on a NaN, so such lanes compare as zeros. AVX has quiet ones. */
#define TAMED(x) (lanes)((mask)(x) & (mask)(a == a) & (mask)(b == b))
#define CHOOSE_BASE(type, mask_type, beats, operator) \
    CHOOSE(type, mask_type, 16, TAMED(b) operator TAMED(a), beats)
#define CHOOSE_AVX2(type, mask_type, beats, compare, order) \
    CHOOSE(type, mask_type, 32, compare(b, a, order), beats)

/* Masks cover the two ends, so that the rest is stored in whole lines. */
#define CHOOSE_AVX512(type, suffix, choice) { \
        const size_t step = HW_CACHE_LINE / sizeof(type); \
        size_t at = head_of(out, sizeof(type), count); \
        if (at) \
            CHOOSE_LANES(type, suffix, choice, 0, (1U << at) - 1) \
        _Pragma("GCC unroll 2") \
        for (; at + step <= count; at += step) \
            CHOOSE_LANES(type, suffix, choice, at, (1U << step) - 1) \
        if (at < count) \
            CHOOSE_LANES(type, suffix, choice, at, (1U << (count - at)) - 1) \
    }
#define CHOOSE_LANES(type, suffix, choice, first, used) { \
        size_t skip = (first) * sizeof(type); \
        __auto_type a = _mm512_maskz_loadu_##suffix(used, (const char *)left + skip); \
        __auto_type b = _mm512_maskz_loadu_##suffix(used, (const char *)right + skip); \
        a = _mm512_##choice##_round_##suffix(b, a, _MM_FROUND_NO_EXC); \
        _mm512_mask_storeu_##suffix((char *)out + skip, used, a); \
    }

#define CHOOSE_SINGLY(type, beats) CHOOSE_AMONG(type, beats, 0, count)
#define CHOOSE_AMONG(type, beats, first, end) { \
        typedef type LOOSE element; \
        for (size_t i = first; i < end; i++) { \
            const element *a = (const element *)left + i, *b = (const element *)right + i; \
            const element *winner = beats(*b, *a) ? b : a; \
            __asm__("" : "+r"(winner)); /* GCC would vectorise with a loud comparison */ \
            ((element *)out)[i] = *winner; \
        } \
    }

/* The textbook product, as Fortran has it. */
#define COMPLEX_PRODUCT(type) { \
        typedef type LOOSE part; \
        const part *a = left, *b = right; \
        _Pragma("omp simd") \
        for (size_t i = 0; i < count; i++) { \
            part real = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1]; \
            part imaginary = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i]; \
            ((part *)out)[2 * i] = real; \
            ((part *)out)[2 * i + 1] = imaginary; \
        } \
    }

#define LOCATION(value_type, index_type, beats) LOCATION_APART(value_type, index_type, beats, 0)
#define LOCATION_APART(value_type, index_type, beats, gap) { \
        struct __attribute__((packed, may_alias)) pair { value_type value; index_type index; }; \
        for (size_t i = 0; i < count; i++) { \
            size_t at = i * (sizeof(struct pair) + (gap)); \
            const struct pair *a = (const void *)((const char *)left + at); \
            const struct pair *b = (const void *)((const char *)right + at); \
            struct pair winner = *a; \
            if (beats(b->value, a->value) || (b->index < a->index && b->value == a->value)) \
                winner = *b; \
            *(struct pair *)((char *)out + at) = winner; \
        } \
    }

/* Each defines `name`, which has a kernel for each vector level. */
#define VECTOR(name, body) \
    static void name##_base(PARAMETERS) body \
    HW_AVX2 static void name##_avx2(PARAMETERS) body \
    HW_AVX512 static void name##_avx512(PARAMETERS) body \
    static hw_reduce_kernel *const name[] = {name##_base, name##_avx2, name##_avx512};
#if defined(__x86_64__)
#define VERSIONS(name, base_body, avx2_body, avx512_body) \
    static void name##_base(PARAMETERS) base_body \
    HW_AVX2 static void name##_avx2(PARAMETERS) avx2_body \
    HW_AVX512 static void name##_avx512(PARAMETERS) avx512_body \
    static hw_reduce_kernel *const name[] = {name##_base, name##_avx2, name##_avx512};
#define WIDE(name, base_body, avx512_body) \
    static void name##_base(PARAMETERS) base_body \
    HW_AVX512 static void name##_avx512(PARAMETERS) avx512_body \
    static hw_reduce_kernel *const name[] = {name##_base, name##_base, name##_avx512};
#else
#define VERSIONS(name, base_body, avx2_body, avx512_body) SCALAR(name, base_body)
#define WIDE(name, base_body, avx512_body) SCALAR(name, base_body)
#endif
#define SCALAR(name, ...) \
    static void name##_base(PARAMETERS) __VA_ARGS__ \
    static hw_reduce_kernel *const name[] = {name##_base, name##_base, name##_base};
/* An operation that is another one on several narrower elements. */
#define SCALED(name, narrower, factor) \
    SCALAR(name, { narrower[hw_vector_level](out, left, right, (factor) * count); })

#define LESS(a, b) ((a) < (b))
#define GREATER(a, b) ((a) > (b))
/* Unlike the operators, these raise nothing on a quiet NaN. */
#define QUIET_LESS __builtin_isless
#define QUIET_GREATER __builtin_isgreater

#define ORDER(kind, name, type) \
    kind(min_##name, EACH(type, b < a ? b : a)) \
    kind(max_##name, EACH(type, b > a ? b : a))

/* All but the order is the same for signed and unsigned integers. */
#define INTEGER(kind, bits, type, signed_type) \
    ORDER(kind, int##bits, signed_type) \
    kind(sum_##bits, EACH(type, a + b)) \
    kind(product_##bits, EACH(type, 1U * a * b)) \
    kind(logical_and_##bits, EACH(type, (a != 0) & (b != 0))) \
    kind(logical_or_##bits, EACH(type, (a | b) != 0)) \
    kind(logical_xor_##bits, EACH(type, (a != 0) ^ (b != 0))) \
    kind(bit_and_##bits, EACH(type, a & b)) \
    kind(bit_or_##bits, EACH(type, a | b)) \
    kind(bit_xor_##bits, EACH(type, a ^ b))

#define ARITHMETIC(kind, name, type) \
    kind(sum_##name, EACH(type, a + b)) \
    kind(product_##name, EACH(type, a * b)) \
    SCALED(sum_complex_##name, sum_##name, 2) \
    kind(product_complex_##name, COMPLEX_PRODUCT(type))

#define VECTOR_REAL(name, type, mask_type, suffix) \
    ARITHMETIC(VECTOR, name, type) \
    VERSIONS(min_##name, CHOOSE_BASE(type, mask_type, QUIET_LESS, <), \
             CHOOSE_AVX2(type, mask_type, QUIET_LESS, _mm256_cmp_##suffix, _CMP_LT_OQ), \
             CHOOSE_AVX512(type, suffix, min)) \
    VERSIONS(max_##name, CHOOSE_BASE(type, mask_type, QUIET_GREATER, >), \
             CHOOSE_AVX2(type, mask_type, QUIET_GREATER, _mm256_cmp_##suffix, _CMP_GT_OQ), \
             CHOOSE_AVX512(type, suffix, max))

#define SCALAR_REAL(name, type) \
    ARITHMETIC(SCALAR, name, type) \
    SCALAR(min_##name, CHOOSE_SINGLY(type, QUIET_LESS)) \
    SCALAR(max_##name, CHOOSE_SINGLY(type, QUIET_GREATER))

#define PAIR(name, value_type, index_type, less, greater) \
    SCALAR(min_##name, LOCATION(value_type, index_type, less)) \
    SCALAR(max_##name, LOCATION(value_type, index_type, greater))

#define LOCATE(for_few, value_code, index_code, is_max) { \
        if (count <= FEW_PAIRS) \
            for_few(out, left, right, count); \
        else \
            locate((struct pairing){value_code, index_code, is_max, false}, out, left, right, count); \
    }

#define WIDE_PAIR(name, value_type, index_type, less, greater, value_code, index_code) \
    WIDE(min_##name, LOCATION(value_type, index_type, less), \
         LOCATE(min_##name##_base, value_code, index_code, false)) \
    WIDE(max_##name, LOCATION(value_type, index_type, greater), \
         LOCATE(max_##name##_base, value_code, index_code, true))

#define SELECTION(size) \
    SCALAR(replace_##size, { select_operand(out, right, (size) * count); (void)left; }) \
    SCALAR(keep_##size, { select_operand(out, left, (size) * count); (void)right; })

static void select_operand(void *out, const void *operand, size_t size) {
    if (out != operand)
        hw_copy(out, operand, size);
}

HW_INLINE float from_bfloat16(uint16_t bits) {
    return (union { uint32_t bits; float value; }){(uint32_t)bits << 16}.value;
}

/* To the nearest, and on a tie to the even one. A NaN from such operands has a lower half of 0. */
HW_INLINE uint16_t to_bfloat16(float value) {
    uint32_t bits = (union { float value; uint32_t bits; }){value}.bits;
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

#define BFLOAT16_LESS(a, b) QUIET_LESS(from_bfloat16(a), from_bfloat16(b))
#define BFLOAT16_GREATER(a, b) BFLOAT16_LESS(b, a)

INTEGER(VECTOR, 8, uint8_t, int8_t)
INTEGER(VECTOR, 16, uint16_t, int16_t)
INTEGER(VECTOR, 32, uint32_t, int32_t)
INTEGER(VECTOR, 64, uint64_t, int64_t)
INTEGER(SCALAR, 128, uint128, __int128)
ORDER(VECTOR, uint8, uint8_t)
ORDER(VECTOR, uint16, uint16_t)
ORDER(VECTOR, uint32, uint32_t)
ORDER(VECTOR, uint64, uint64_t)
#if defined(__FLT16_MAX__)
SCALAR_REAL(float16, _Float16)
#endif
VECTOR_REAL(float, float, int32_t, ps)
VECTOR_REAL(double, double, int64_t, pd)
SCALAR_REAL(long_double, long double)
SCALAR_REAL(float128, float128)
VECTOR(sum_bfloat16, EACH(uint16_t, to_bfloat16(from_bfloat16(a) + from_bfloat16(b))))
VECTOR(product_bfloat16, EACH(uint16_t, to_bfloat16(from_bfloat16(a) * from_bfloat16(b))))
SCALAR(min_bfloat16, CHOOSE_SINGLY(uint16_t, BFLOAT16_LESS))
SCALAR(max_bfloat16, CHOOSE_SINGLY(uint16_t, BFLOAT16_GREATER))
PAIR(int16_int32, int16_t, int32_t, LESS, GREATER)
WIDE_PAIR(int32_int32, int32_t, int32_t, LESS, GREATER, HW_INT32, HW_INT32)
WIDE_PAIR(int64_int32, int64_t, int32_t, LESS, GREATER, HW_INT64, HW_INT32)
WIDE_PAIR(float_int32, float, int32_t, QUIET_LESS, QUIET_GREATER, HW_FLOAT, HW_INT32)
WIDE_PAIR(double_int32, double, int32_t, QUIET_LESS, QUIET_GREATER, HW_DOUBLE, HW_INT32)
PAIR(long_double_int32, long double, int32_t, QUIET_LESS, QUIET_GREATER)
WIDE_PAIR(float_float, float, float, QUIET_LESS, QUIET_GREATER, HW_FLOAT, HW_FLOAT)
WIDE_PAIR(double_double, double, double, QUIET_LESS, QUIET_GREATER, HW_DOUBLE, HW_DOUBLE)
static void min_padded(PARAMETERS) LOCATION_APART(double, int32_t, QUIET_LESS, sizeof(int32_t))
static void max_padded(PARAMETERS) LOCATION_APART(double, int32_t, QUIET_GREATER, sizeof(int32_t))
SELECTION(1) SELECTION(2) SELECTION(4) SELECTION(6) SELECTION(8)
SELECTION(12) SELECTION(16) SELECTION(20) SELECTION(32)

#define ANY_OPS(size) [HW_OP_REPLACE] = replace_##size, [HW_OP_NONE] = keep_##size
#define NUMBER_OPS(name) [HW_OP_SUM] = sum_##name, [HW_OP_PRODUCT] = product_##name
#define ORDER_OPS(name) [HW_OP_MIN] = min_##name, [HW_OP_MAX] = max_##name
#define PAIR_OPS(name) [HW_OP_MIN_LOCATION] = min_##name, [HW_OP_MAX_LOCATION] = max_##name
#define INTEGER_OPS(bits) NUMBER_OPS(bits), \
    [HW_OP_BIT_AND] = bit_and_##bits, [HW_OP_LOGICAL_AND] = logical_and_##bits, \
    [HW_OP_BIT_OR] = bit_or_##bits, [HW_OP_LOGICAL_OR] = logical_or_##bits, \
    [HW_OP_BIT_XOR] = bit_xor_##bits, [HW_OP_LOGICAL_XOR] = logical_xor_##bits

/* NOLINTEND(bugprone-macro-parentheses) */
    /* clang-format on */

    static hw_reduce_kernel *const *const kernels[HW_TYPE_COUNT][HW_OP_COUNT] = {
        [HW_INT8] = {ANY_OPS(1), INTEGER_OPS(8), ORDER_OPS(int8)},
        [HW_INT16] = {ANY_OPS(2), INTEGER_OPS(16), ORDER_OPS(int16)},
        [HW_INT32] = {ANY_OPS(4), INTEGER_OPS(32), ORDER_OPS(int32)},
        [HW_INT64] = {ANY_OPS(8), INTEGER_OPS(64), ORDER_OPS(int64)},
        [HW_INT128] = {ANY_OPS(16), INTEGER_OPS(128), ORDER_OPS(int128)},
        [HW_UINT8] = {ANY_OPS(1), INTEGER_OPS(8), ORDER_OPS(uint8)},
        [HW_UINT16] = {ANY_OPS(2), INTEGER_OPS(16), ORDER_OPS(uint16)},
        [HW_UINT32] = {ANY_OPS(4), INTEGER_OPS(32), ORDER_OPS(uint32)},
        [HW_UINT64] = {ANY_OPS(8), INTEGER_OPS(64), ORDER_OPS(uint64)},
#if defined(__FLT16_MAX__)
        [HW_FLOAT16] = {ANY_OPS(2), NUMBER_OPS(float16), ORDER_OPS(float16)},
        [HW_COMPLEX_FLOAT16] = {ANY_OPS(4), NUMBER_OPS(complex_float16)},
#else
        [HW_FLOAT16] = {ANY_OPS(2)},
        [HW_COMPLEX_FLOAT16] = {ANY_OPS(4)},
#endif
        [HW_FLOAT] = {ANY_OPS(4), NUMBER_OPS(float), ORDER_OPS(float)},
        [HW_DOUBLE] = {ANY_OPS(8), NUMBER_OPS(double), ORDER_OPS(double)},
        [HW_LONG_DOUBLE] = {ANY_OPS(16), NUMBER_OPS(long_double), ORDER_OPS(long_double)},
        [HW_FLOAT128] = {ANY_OPS(16), NUMBER_OPS(float128), ORDER_OPS(float128)},
        [HW_BFLOAT16] = {ANY_OPS(2), NUMBER_OPS(bfloat16), ORDER_OPS(bfloat16)},
        [HW_COMPLEX_FLOAT] = {ANY_OPS(8), NUMBER_OPS(complex_float)},
        [HW_COMPLEX_DOUBLE] = {ANY_OPS(16), NUMBER_OPS(complex_double)},
        [HW_COMPLEX_LONG_DOUBLE] = {ANY_OPS(32), NUMBER_OPS(complex_long_double)},
        [HW_COMPLEX_FLOAT128] = {ANY_OPS(32), NUMBER_OPS(complex_float128)},
        [HW_PAIR_INT16_INT32] = {ANY_OPS(6), PAIR_OPS(int16_int32)},
        [HW_PAIR_INT32_INT32] = {ANY_OPS(8), PAIR_OPS(int32_int32)},
        [HW_PAIR_INT64_INT32] = {ANY_OPS(12), PAIR_OPS(int64_int32)},
        [HW_PAIR_FLOAT_INT32] = {ANY_OPS(8), PAIR_OPS(float_int32)},
        [HW_PAIR_DOUBLE_INT32] = {ANY_OPS(12), PAIR_OPS(double_int32)},
        [HW_PAIR_LONG_DOUBLE_INT32] = {ANY_OPS(20), PAIR_OPS(long_double_int32)},
        [HW_PAIR_FLOAT_FLOAT] = {ANY_OPS(8), PAIR_OPS(float_float)},
        [HW_PAIR_DOUBLE_DOUBLE] = {ANY_OPS(16), PAIR_OPS(double_double)},
};

hw_reduce_kernel *hw_reduce_find(enum hw_op op, enum hw_type type) {
    hw_reduce_kernel *const *versions = kernels[type][op];
    return versions ? versions[hw_vector_level] : NULL;
}

#if defined(__x86_64__)
HW_AVX512 static void locate_padded(bool is_max, void *to, const void *from, size_t count) {
    if (is_max)
        locate((struct pairing){HW_DOUBLE, HW_INT32, true, true}, to, to, from, count);
    else
        locate((struct pairing){HW_DOUBLE, HW_INT32, false, true}, to, to, from, count);
}
#endif

bool hw_reduce_padded(hw_reduce_kernel *kernel, void *to, const void *from, size_t count) {
    bool is_max = kernel == max_double_int32[hw_vector_level];
    if (!is_max && kernel != min_double_int32[hw_vector_level])
        return false;
#if defined(__x86_64__)
    if (hw_vector_level >= HW_VECTOR_AVX512 && count > FEW_PAIRS) {
        locate_padded(is_max, to, from, count);
        return true;
    }
#endif
    (is_max ? max_padded : min_padded)(to, to, from, count);
    return true;
}
