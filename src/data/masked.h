/* Packing with AVX-512's byte masks, for the two cases in which they beat plain moves: blocks of
 * unforeseeable sizes, and many tiny blocks close together. No byte of a gap is read or written.
 * Private to pack.c. */
#pragma once

#include "data/plan.h"
#include "data/vector.h"

#include <immintrin.h>

/* A masked load and store cost about as much as this many plain ones. */
enum { LANES = 64, MASKED_COST = 5 };

HW_AVX512 HW_INLINE uint64_t first_lanes(size_t count) {
    return _bzhi_u64(UINT64_MAX, (unsigned)count);
}

HW_AVX512 HW_INLINE void move_masked(char *to, const char *from, size_t size) {
    if (size > LANES) {
        hw_move_any(to, from, size);
        return;
    }
    uint64_t lanes = first_lanes(size);
    _mm512_mask_storeu_epi8(to, lanes, _mm512_maskz_loadu_epi8(lanes, from));
}

/* Moves whole plain parts [first, end) of one row, with no branch on a short part's size. */
HW_AVX512 static void masked_parts(const struct hw_layout *layout, size_t first, size_t end,
                                   uintptr_t row, char *packed, enum hw_direction direction) {
    const ptrdiff_t *offsets = layout->offsets;
    const size_t *starts = layout->starts;
    for (size_t i = first; i < end; i++) {
        char *memory = (char *)(row + (size_t)offsets[i]);
        size_t size = starts[i + 1] - starts[i];
        if (direction == HW_PACK)
            move_masked(packed, memory, size);
        else
            move_masked(memory, packed, size);
        packed += size;
    }
}

HW_AVX512 HW_INLINE void move_lanes(uintptr_t memory, uint64_t spread, char *packed, uint64_t dense,
                                    enum hw_direction direction) {
    if (direction == HW_PACK) {
        __m512i bytes = _mm512_maskz_loadu_epi8(spread, (void *)memory);
        _mm512_mask_storeu_epi8(packed, dense, _mm512_maskz_compress_epi8(spread, bytes));
    } else {
        __m512i bytes = _mm512_maskz_loadu_epi8(dense, packed);
        _mm512_mask_storeu_epi8((void *)memory, spread, _mm512_maskz_expand_epi8(spread, bytes));
    }
}

/* The lanes that a row of plain parts fills, or 0 unless they rise and fit one vector. */
HW_AVX512 HW_INLINE uint64_t lanes_of_row(const struct hw_layout *layout) {
    uint64_t lanes = 0;
    ptrdiff_t end = 0;
    for (size_t i = 0; i < layout->parts; i++) {
        ptrdiff_t at = layout->offsets[i] - layout->offsets[0];
        if (at < end || at + (ptrdiff_t)hw_part_size(layout, i) > LANES)
            return 0;
        end = at + (ptrdiff_t)hw_part_size(layout, i);
        lanes |= first_lanes(hw_part_size(layout, i)) << at;
    }
    return lanes;
}

/* Moves whole rows of plain parts, several to a vector. Declines if that would not pay. */
HW_AVX512 static bool masked_rows(const struct hw_layout *layout, uintptr_t row, ptrdiff_t stride,
                                  size_t rows, char *packed, enum hw_direction direction) {
    uint64_t row_lanes = lanes_of_row(layout);
    ptrdiff_t span = row_lanes ? LANES - __builtin_clzl(row_lanes) : PTRDIFF_MAX;
    if (stride < span)
        return false;
    size_t group = 1 + (size_t)((LANES - span) / stride);
    size_t moves = layout->parts;
    for (size_t i = 0; i < layout->parts; i++)
        moves += (hw_part_size(layout, i) & (hw_part_size(layout, i) - 1)) != 0;
    if (group * moves < MASKED_COST)
        return false;

    uint64_t lanes = 0;
    for (size_t i = 0; i < group; i++)
        lanes |= row_lanes << (i * (size_t)stride);
    row += (size_t)layout->offsets[0];
    size_t size = group * layout->row_size;
    for (; rows >= group; rows -= group, packed += size, row = hw_step(row, group, stride))
        move_lanes(row, lanes, packed, first_lanes(size), direction);
    uint64_t rest = first_lanes(rows * layout->row_size);
    if (rest)
        move_lanes(row, _pdep_u64(rest, lanes), packed, rest, direction);
    return true;
}
