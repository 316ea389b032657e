/* Copies of equal blocks at even distances, with a loop for each class of block size. */
#include "data/copy.h"
#include "data/crowded.h"
#include "data/plan.h"
#include "data/vector.h"

struct run {
    char *to;
    const char *from;
    ptrdiff_t to_stride, from_stride;
    size_t size, count;
};

/* Several runs alike. */
struct sheets {
    size_t count;
    ptrdiff_t to_stride, from_stride;
    ptrdiff_t to_ahead, from_ahead; /* as in a lattice */
};

/* How a block moves: as `head` bytes from its start and `tail` bytes up to its end. Both are
 * constants, and neither is set for a long block. */
struct method {
    size_t head, tail;
    bool gathers;
};

HW_INLINE void advance(struct run *run, size_t blocks) {
    run->to += (ptrdiff_t)blocks * run->to_stride;
    run->from += (ptrdiff_t)blocks * run->from_stride;
    run->count -= blocks;
}

HW_INLINE void copy_block(struct run run, ptrdiff_t block, struct method method) {
    char *to = run.to + block * run.to_stride;
    const char *from = run.from + block * run.from_stride;
    if (method.head)
        hw_move(to, from, method.head);
    else
        hw_move_long(to, from, run.size);
    if (method.tail)
        hw_move(to + run.size - method.tail, from + run.size - method.tail, method.tail);
}

HW_INLINE uint64_t load8(const char *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

HW_INLINE uint32_t load4(const char *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

/* Four packed blocks leave as vectors. Stores wait in a queue for lines that another core holds,
 * and fewer of them let the processor ask for more lines at once. */
HW_INLINE void gather_four(char *to, const char *at, ptrdiff_t step, size_t size) {
    typedef uint32_t four_narrow HW_VECTOR(16);
    if (size == 4) {
        *(four_narrow *)to =
            (four_narrow){load4(at), load4(at + step), load4(at + 2 * step), load4(at + 3 * step)};
    } else if (size == 8) {
        *(hw_vector32 *)to =
            (hw_vector32){load8(at), load8(at + step), load8(at + 2 * step), load8(at + 3 * step)};
    } else {
#pragma GCC unroll 2
        for (ptrdiff_t i = 0; i < 4; i += 2) {
            hw_vector16 a = *(const hw_vector16 *)(at + i * step);
            hw_vector16 b = *(const hw_vector16 *)(at + (i + 1) * step);
            *(hw_vector32 *)(to + i * 16) = (hw_vector32){a[0], a[1], b[0], b[1]};
        }
    }
}

HW_INLINE void copy_run(struct run run, struct method method) {
    bool scatters = run.from_stride == (ptrdiff_t)run.size;
    for (; method.head && run.count >= 4; advance(&run, 4)) {
        if (method.gathers) {
            gather_four(run.to, run.from, run.from_stride, method.head);
            continue;
        }
        if (scatters)
            hw_prefetch(run.from, HW_LOOK_AHEAD, 4 * (method.head + method.tail));
#pragma GCC unroll 4
        for (ptrdiff_t block = 0; block < 4; block++)
            copy_block(run, block, method);
    }
    for (; run.count; advance(&run, 1)) {
        if (!method.head && scatters)
            hw_prefetch(run.from, HW_LOOK_AHEAD, hw_min(run.size, HW_LOOK_AHEAD));
        copy_block(run, 0, method);
    }
}

HW_INLINE void copy_cold_run(struct run run, struct sheets sheets, struct method method) {
    size_t size = method.head ? method.head + method.tail : run.size;
    for (; run.count; advance(&run, 1)) {
        hw_prefetch(run.to, (size_t)sheets.to_ahead, size);
        hw_prefetch(run.from, (size_t)sheets.from_ahead, size);
        copy_block(run, 0, method);
    }
}

HW_INLINE void copy_by(struct run run, struct sheets sheets, struct method method) {
    for (;;) {
        if (HW_UNLIKELY(sheets.to_ahead))
            copy_cold_run(run, sheets, method);
        else
            copy_run(run, method);
        if (--sheets.count == 0)
            return;
        run.to += sheets.to_stride;
        run.from += sheets.from_stride;
    }
}

/* Blocks of at least `unit` bytes and at most twice that. The two moves overlap as little as they
 * can, since a load that spans two recent stores must wait for both. */
HW_INLINE void copy_class(struct run run, struct sheets sheets, size_t unit) {
    if (unit >= 4 && unit <= 16 && run.size == unit && run.to_stride == (ptrdiff_t)unit)
        copy_by(run, sheets, (struct method){.head = unit, .gathers = true});
    else if (run.size == unit)
        copy_by(run, sheets, (struct method){.head = unit});
    else if (run.size <= unit + unit / 2)
        copy_by(run, sheets, (struct method){.head = unit, .tail = unit / 2});
    else
        copy_by(run, sheets, (struct method){.head = unit, .tail = unit});
}

HW_INLINE void copy_any(struct run run, struct sheets sheets) {
    if (run.size > HW_SHORT_COPY)
        copy_by(run, sheets, (struct method){0});
    else if (run.size >= 64)
        copy_class(run, sheets, 64);
    else if (run.size >= 32)
        copy_class(run, sheets, 32);
    else if (run.size >= 16)
        copy_class(run, sheets, 16);
    else if (run.size >= 8)
        copy_class(run, sheets, 8);
    else if (run.size >= 4)
        copy_class(run, sheets, 4);
    else if (run.size >= 2)
        copy_class(run, sheets, 2);
    else if (run.size == 1)
        copy_class(run, sheets, 1);
}

HW_INLINE void copy_sheets(const struct hw_lattice *to, const struct hw_lattice *from, size_t size,
                           size_t count, size_t sheets) {
    copy_any((struct run){to->first, from->first, to->stride, from->stride, size, count},
             (struct sheets){sheets, to->sheet_stride, from->sheet_stride, to->ahead, from->ahead});
}

HW_AVX2 static void sheets_avx2(const struct hw_lattice *to, const struct hw_lattice *from,
                                size_t size, size_t count, size_t sheets) {
    copy_sheets(to, from, size, count, sheets);
}

HW_NOINLINE static void sheets_base(const struct hw_lattice *to, const struct hw_lattice *from,
                                    size_t size, size_t count, size_t sheets) {
    copy_sheets(to, from, size, count, sheets);
}

void hw_copy_sheets(const struct hw_lattice *to, const struct hw_lattice *from, size_t size,
                    size_t count, size_t sheets) {
    if (hw_crowds(to->stride, size, count) || hw_crowds(from->stride, size, count))
        hw_copy_crowded(to, from, size, count, sheets);
    else if (HW_HAS_AVX2)
        sheets_avx2(to, from, size, count, sheets);
    else
        sheets_base(to, from, size, count, sheets);
}

/* One sheet has a copy of the loops to itself, which needs no registers saved. */
HW_AVX2 static void strided_avx2(void *to, ptrdiff_t to_stride, const void *from,
                                 ptrdiff_t from_stride, size_t size, size_t count) {
    copy_any((struct run){to, from, to_stride, from_stride, size, count},
             (struct sheets){.count = 1});
}

HW_NOINLINE static void copy_one_sheet(void *to, ptrdiff_t to_stride, const void *from,
                                       ptrdiff_t from_stride, size_t size, size_t count) {
    hw_copy_sheets(&(struct hw_lattice){.first = to, .stride = to_stride},
                   &(struct hw_lattice){.first = (char *)from, .stride = from_stride}, size, count,
                   1);
}

/* Whether one side is packed, and the other so dense that masked vectors may beat single moves. */
HW_INLINE bool may_be_strand(ptrdiff_t to_stride, ptrdiff_t from_stride, size_t size,
                             size_t count) {
    enum { SHORTEST = 2 * HW_KIB, HALF_LINE = HW_CACHE_LINE / 2 };
    return size * count >= SHORTEST && ((from_stride == (ptrdiff_t)size && to_stride < HALF_LINE) ||
                                        (to_stride == (ptrdiff_t)size && from_stride <= HALF_LINE));
}

HW_NOINLINE static void copy_strand(char *to, ptrdiff_t to_stride, const char *from,
                                    ptrdiff_t from_stride, size_t size, size_t count) {
    struct run run = {to, from, to_stride, from_stride, size, count};
    advance(&run, from_stride == (ptrdiff_t)size
                      ? hw_move_strand(to, to_stride, size, count, (char *)from, HW_UNPACK)
                      : hw_move_strand((char *)from, from_stride, size, count, to, HW_PACK));
    if (run.count)
        copy_one_sheet(run.to, to_stride, run.from, from_stride, size, run.count);
}

void hw_copy_strided(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride,
                     size_t size, size_t count) {
    if (to_stride == (ptrdiff_t)size && from_stride == (ptrdiff_t)size)
        hw_copy(to, from, size * count);
    else if (may_be_strand(to_stride, from_stride, size, count))
        copy_strand(to, to_stride, from, from_stride, size, count);
    else if (HW_HAS_AVX2 && !hw_crowds(to_stride, size, count) &&
             !hw_crowds(from_stride, size, count))
        strided_avx2(to, to_stride, from, from_stride, size, count);
    else
        copy_one_sheet(to, to_stride, from, from_stride, size, count);
}
