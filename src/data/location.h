/* The least or greatest of pairs of a value and an index, with AVX-512 and so without a branch.
 * Each half of a pair is one 32-bit word or two. Private to reduce.c. */
#pragma once

#include "data/type.h"
#include "data/vector.h"

#include <immintrin.h>

enum { VECTOR_WORDS = 16 };
static const __v16si LANE_NUMBERS = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

struct pairing {
    enum hw_type value, index;
    bool is_max;
    bool is_padded; /* by a word, which is neither read nor written */
};

HW_INLINE unsigned words_of(enum hw_type type) {
    return (unsigned)(hw_type_size(type) / sizeof(uint32_t));
}

/* These two compare lane by lane, and raise nothing on a quiet NaN. */
HW_AVX512 HW_INLINE __mmask16 lanes_less(enum hw_type type, __m512i a, __m512i b) {
    if (type == HW_FLOAT)
        return _mm512_cmp_ps_mask((__m512)a, (__m512)b, _CMP_LT_OQ);
    if (type == HW_DOUBLE)
        return _mm512_cmp_pd_mask((__m512d)a, (__m512d)b, _CMP_LT_OQ);
    return type == HW_INT32 ? _mm512_cmplt_epi32_mask(a, b) : _mm512_cmplt_epi64_mask(a, b);
}

HW_AVX512 HW_INLINE __mmask16 lanes_equal(enum hw_type type, __m512i a, __m512i b) {
    if (type == HW_FLOAT)
        return _mm512_cmp_ps_mask((__m512)a, (__m512)b, _CMP_EQ_OQ);
    if (type == HW_DOUBLE)
        return _mm512_cmp_pd_mask((__m512d)a, (__m512d)b, _CMP_EQ_OQ);
    return type == HW_INT32 ? _mm512_cmpeq_epi32_mask(a, b) : _mm512_cmpeq_epi64_mask(a, b);
}

/* One half of each pair, side by side. It has `size` of a pair's `words`, from `first` on. */
HW_AVX512 HW_INLINE __m512i halves(__m512i pairs, int words, int first, int size) {
    __v16si order = LANE_NUMBERS / size * words + first + LANE_NUMBERS % size;
    __mmask16 used = (__mmask16)((1U << VECTOR_WORDS / words * size) - 1);
    return _mm512_maskz_permutexvar_epi32(used, (__m512i)order, pairs);
}

HW_AVX512 HW_INLINE __m512i winners(struct pairing of, __m512i a, __m512i b) {
    int value_words = (int)words_of(of.value), index_words = (int)words_of(of.index);
    int words = value_words + index_words + of.is_padded;
    __m512i a_value = halves(a, words, 0, value_words), b_value = halves(b, words, 0, value_words);
    __m512i a_index = halves(a, words, value_words, index_words);
    __m512i b_index = halves(b, words, value_words, index_words);
    __mmask16 beats =
        of.is_max ? lanes_less(of.value, a_value, b_value) : lanes_less(of.value, b_value, a_value);
    __mmask16 wins_tie = _kand_mask16(lanes_equal(of.value, a_value, b_value),
                                      lanes_less(of.index, b_index, a_index));
    __m512i wins = _mm512_movm_epi32(_kor_mask16(beats, wins_tie));
    wins = _mm512_permutexvar_epi32((__m512i)(LANE_NUMBERS / words), wins);
    return (b & wins) | (a & ~wins);
}

/* The lanes that up to a vectorful of pairs fill. */
HW_INLINE __mmask16 lanes_of(struct pairing of, size_t words, size_t count) {
    enum { UNPADDED = 0x7777 };
    unsigned lanes = (1U << hw_min(count, VECTOR_WORDS / words) * words) - 1;
    return (__mmask16)(of.is_padded ? lanes & UNPADDED : lanes);
}

HW_AVX512 HW_INLINE void locate(struct pairing of, char *out, const char *left, const char *right,
                                size_t count) {
    size_t words = words_of(of.value) + words_of(of.index) + of.is_padded;
    size_t step = VECTOR_WORDS / words;
    __mmask16 used = lanes_of(of, words, count);
    __m512i a = _mm512_maskz_loadu_epi32(used, left), b = _mm512_maskz_loadu_epi32(used, right);
    const __mmask16 whole = lanes_of(of, words, step);
    for (; count > step; count -= step) {
        __m512i result = winners(of, a, b);
        size_t size = step * words * sizeof(uint32_t);
        left += size;
        right += size;
        /* Loaded first: after the store, they would wait for it if its unused lanes cover them. */
        if (HW_LIKELY(count >= 2 * step)) {
            a = _mm512_maskz_loadu_epi32(whole, left);
            b = _mm512_maskz_loadu_epi32(whole, right);
        } else {
            used = lanes_of(of, words, count - step);
            a = _mm512_maskz_loadu_epi32(used, left);
            b = _mm512_maskz_loadu_epi32(used, right);
        }
        _mm512_mask_storeu_epi32(out, whole, result);
        out += size;
    }
    _mm512_mask_storeu_epi32(out, used, winners(of, a, b));
}
