/* Packing with AVX-512's byte masks, for the two cases in which they beat plain moves: blocks of
 * unforeseeable sizes, and many tiny blocks close together. No byte of a gap is read or written.
 * Private to pack.c. */
#pragma once

#include "data/plan.h"
#include "data/vector.h"

#include <immintrin.h>

/* A masked load and store cost about as much as this many plain ones. */
enum { LANES = 64, MASKED_COST = 3, GATHERED_WORDS_COST = 5 };
enum { FEWEST_MASKED_BLOCKS = 16 }; /* to win back the making of masks */

HW_AVX512 HW_INLINE uint64_t first_lanes(size_t count) {
    return _bzhi_u64(UINT64_MAX, (unsigned)count);
}

/* Without this, masked moves take twice as long once the data has outgrown the caches. */
HW_INLINE void look_ahead(const char *at) {
    hw_prefetch(at, HW_LOOK_AHEAD, LANES);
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
        look_ahead(memory);
        look_ahead(packed);
        if (direction == HW_PACK)
            move_masked(packed, memory, size);
        else
            move_masked(memory, packed, size);
        packed += size;
    }
}

/* Which lanes of a vector in memory hold data, and where each byte of a moved vector comes from.
 * Compressing or expanding each vector would take twice as long. */
struct shuffle {
    uint64_t spread;
    __m512i order;
    size_t rows, size; /* in one vector */
};

/* For moving the lanes in `spread` to or from as many in `dense`. */
HW_AVX512 HW_INLINE __m512i order_for(uint64_t spread, uint64_t dense,
                                      enum hw_direction direction) {
    __m512i lanes =
        (__m512i)((__v8du){0, 1, 2, 3, 4, 5, 6, 7} * 0x0808080808080808 + 0x0706050403020100);
    uint64_t from = direction == HW_PACK ? spread : dense;
    uint64_t to = direction == HW_PACK ? dense : spread;
    return _mm512_maskz_expand_epi8(to, _mm512_maskz_compress_epi8(from, lanes));
}

HW_AVX512 HW_INLINE void move_lanes(uintptr_t memory, uint64_t spread, char *packed, uint64_t dense,
                                    __m512i order, enum hw_direction direction) {
    look_ahead((char *)memory);
    look_ahead(packed);
    if (direction == HW_PACK) {
        __m512i bytes = _mm512_maskz_loadu_epi8(spread, (void *)memory);
        _mm512_mask_storeu_epi8(packed, dense, _mm512_permutexvar_epi8(order, bytes));
    } else {
        __m512i bytes = _mm512_maskz_loadu_epi8(dense, packed);
        _mm512_mask_storeu_epi8((void *)memory, spread, _mm512_permutexvar_epi8(order, bytes));
    }
}

HW_AVX512 HW_INLINE void move_shuffled(struct shuffle shuffle, struct hw_grid grid, size_t row_size,
                                       char *packed, enum hw_direction direction) {
    size_t vectors = grid.rows / shuffle.rows, rest = grid.rows % shuffle.rows * row_size;
    size_t step = shuffle.rows * (size_t)grid.row_stride;
    uint64_t dense = first_lanes(shuffle.size);
    uint64_t last_dense = first_lanes(rest), last_spread = _pdep_u64(last_dense, shuffle.spread);
    const char *end = packed + grid.sheets * grid.rows * row_size;
    for (size_t sheet = 0; sheet < grid.sheets; sheet++, packed += rest) {
        uintptr_t row = hw_step(grid.first, sheet, grid.sheet_stride);
        size_t left = vectors;
        /* A load without a mask is quicker. */
        for (; direction == HW_UNPACK && left && end - packed >= LANES;
             left--, packed += shuffle.size, row += step)
            move_lanes(row, shuffle.spread, packed, UINT64_MAX, shuffle.order, direction);
        for (; left; left--, packed += shuffle.size, row += step)
            move_lanes(row, shuffle.spread, packed, dense, shuffle.order, direction);
        if (rest)
            move_lanes(row, last_spread, packed, last_dense, shuffle.order, direction);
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
HW_AVX512 static bool masked_rows(const struct hw_layout *layout, const struct hw_grid *whole,
                                  char *packed, enum hw_direction direction) {
    struct hw_grid grid = *whole;
    uint64_t row_lanes = lanes_of_row(layout);
    ptrdiff_t span = row_lanes ? LANES - __builtin_clzl(row_lanes) : PTRDIFF_MAX;
    if (grid.row_stride < span)
        return false;
    struct shuffle shuffle = {.rows = 1 + (size_t)((LANES - span) / grid.row_stride)};
    size_t moves = layout->parts;
    for (size_t i = 0; i < layout->parts; i++)
        moves += (hw_part_size(layout, i) & (hw_part_size(layout, i) - 1)) != 0;
    bool gathers_words = direction == HW_PACK && moves == 1 && layout->row_size >= 4;
    if (shuffle.rows * moves < (gathers_words ? GATHERED_WORDS_COST : MASKED_COST))
        return false;

    for (size_t i = 0; i < shuffle.rows; i++)
        shuffle.spread |= row_lanes << (i * (size_t)grid.row_stride);
    shuffle.size = shuffle.rows * layout->row_size;
    shuffle.order = order_for(shuffle.spread, first_lanes(shuffle.size), direction);
    grid.first += (size_t)layout->offsets[0];
    if (direction == HW_PACK)
        move_shuffled(shuffle, grid, layout->row_size, packed, HW_PACK);
    else
        move_shuffled(shuffle, grid, layout->row_size, packed, HW_UNPACK);
    return true;
}

enum { MOST_STRANDS = 4, SHORTEST_STRAND = 512 };

/* A whole packed vector at a time, to or from `strands` vectors of memory. The first block
 * lies `lead` bytes into them. */
HW_AVX512 HW_INLINE void move_strand(size_t strands, size_t size, char *memory, size_t lead,
                                     char *packed, size_t vectors, enum hw_direction direction) {
    size_t stride = strands * size;
    uint64_t blocks = 0, dense[MOST_STRANDS];
    __mmask16 spread[MOST_STRANDS]; /* in words, since such masks are quicker */
    __m512i order[MOST_STRANDS];
    for (size_t at = 0; at < LANES; at += stride)
        blocks |= first_lanes(size) << at;
#pragma GCC unroll 4
    for (size_t i = 0, filled = 0; i < strands; i++) {
        uint64_t bytes = blocks << lead;
        lead += (size_t)__builtin_popcountl(bytes) * strands - LANES;
        spread[i] = (__mmask16)_pext_u64(bytes, 0x1111111111111111);
        size_t count = (size_t)__builtin_popcountl(bytes);
        dense[i] = first_lanes(count) << filled;
        order[i] = order_for(bytes, dense[i], direction);
        filled += count;
    }
    for (; vectors; vectors--, packed += LANES) {
        if (direction == HW_UNPACK)
            look_ahead(packed);
        __m512i all = direction == HW_PACK ? _mm512_setzero_si512() : _mm512_loadu_si512(packed);
#pragma GCC unroll 4
        for (size_t i = 0; i < strands; i++, memory += LANES) {
            look_ahead(memory);
            if (direction == HW_PACK)
                all = _mm512_mask_permutexvar_epi8(all, dense[i], order[i],
                                                   _mm512_maskz_loadu_epi32(spread[i], memory));
            else
                _mm512_mask_storeu_epi32(memory, spread[i], _mm512_permutexvar_epi8(order[i], all));
        }
        if (direction == HW_PACK)
            _mm512_storeu_si512(packed, all);
    }
}

HW_AVX512 HW_INLINE void move_strand_of(size_t strands, size_t size, char *memory, size_t lead,
                                        char *packed, size_t vectors, enum hw_direction direction) {
    if (direction == HW_PACK)
        move_strand(strands, size, memory, lead, packed, vectors, HW_PACK);
    else
        move_strand(strands, size, memory, lead, packed, vectors, HW_UNPACK);
}

/* For one component of an array of pairs, triples or quadruples. Returns how many rows it has
 * moved, which is none if the rows are no such thing. */
HW_AVX512 static size_t masked_strand(char *memory, ptrdiff_t stride, size_t size, size_t rows,
                                      char *packed, enum hw_direction direction) {
    if (size < sizeof(uint32_t) || size > LANES / MOST_STRANDS || size & (size - 1))
        return 0;
    size_t step = (size_t)stride, singles = 0, lead = 0;
    if (step != 2 * size && step != 3 * size && step != 4 * size)
        return 0;
    /* Vectors that straddle lines cost double, so they start at a line's first block. */
    if (((uintptr_t)memory & (size - 1)) == 0)
        for (; (lead = (uintptr_t)memory % LANES) >= step;
             singles++, memory += step, packed += size)
            hw_move_short(direction == HW_PACK ? packed : memory,
                          direction == HW_PACK ? memory : packed, size);
    size_t vectors = (rows - singles) * size / LANES;
    if (step == 2 * size)
        move_strand_of(2, size, memory - lead, lead, packed, vectors, direction);
    else if (step == 3 * size)
        move_strand_of(3, size, memory - lead, lead, packed, vectors, direction);
    else
        move_strand_of(4, size, memory - lead, lead, packed, vectors, direction);
    return singles + (vectors * LANES >> __builtin_ctzl(size));
}

/* Moves what masks are good for, and leaves the rest in `grid` and `packed`. Returns whether that
 * is nothing. The layout has only plain parts. */
HW_INLINE bool move_with_masks(const struct hw_layout *layout, struct hw_grid *grid, char **packed,
                               enum hw_direction direction) {
    if (grid->rows * grid->sheets * layout->parts < FEWEST_MASKED_BLOCKS ||
        layout->row_size > LANES)
        return false;
    if (layout->parts == 1 && (size_t)grid->row_stride > LANES)
        return false;
    if (layout->parts == 1 && grid->sheets == 1 &&
        grid->rows * layout->row_size >= SHORTEST_STRAND) {
        size_t done =
            masked_strand((char *)(grid->first + (size_t)layout->offsets[0]), grid->row_stride,
                          layout->row_size, grid->rows, *packed, direction);
        grid->first = hw_step(grid->first, done, grid->row_stride);
        grid->rows -= done;
        *packed += done * layout->row_size;
        if (done)
            return grid->rows == 0;
    }
    return masked_rows(layout, grid, *packed, direction);
}
