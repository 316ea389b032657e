/* Copies of equal blocks at even distances, with a loop for each class of block size. */
#include "data/copy.h"
#include "data/crowded.h"
#include "data/vector.h"

struct run {
    char *to;
    const char *from;
    ptrdiff_t to_stride, from_stride;
    size_t size, count;
};

HW_INLINE void advance(struct run *run, size_t blocks) {
    run->to += (ptrdiff_t)blocks * run->to_stride;
    run->from += (ptrdiff_t)blocks * run->from_stride;
    run->count -= blocks;
}

/* Blocks of exactly `unit` bytes. */
HW_INLINE void copy_units(struct run run, size_t unit) {
    for (; run.count >= 4; advance(&run, 4)) {
        hw_move(run.to, run.from, unit);
        hw_move(run.to + run.to_stride, run.from + run.from_stride, unit);
        hw_move(run.to + 2 * run.to_stride, run.from + 2 * run.from_stride, unit);
        hw_move(run.to + 3 * run.to_stride, run.from + 3 * run.from_stride, unit);
    }
    for (; run.count; advance(&run, 1))
        hw_move(run.to, run.from, unit);
}

/* Blocks of at least `unit` bytes and at most twice that. */
HW_INLINE void copy_class(struct run run, size_t unit) {
    if (run.size == unit) {
        copy_units(run, unit);
        return;
    }
    for (; run.count; advance(&run, 1))
        hw_move_ends(run.to, run.from, run.size, unit);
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

/* Packed words leave as vectors. Stores wait in a queue for lines that another core holds, and
 * fewer of them let the processor ask for more lines at once. */
HW_INLINE void gather_words(struct run *run, size_t unit) {
    typedef uint32_t four_narrow HW_VECTOR(16);
    ptrdiff_t step = run->from_stride;
    for (; run->count >= 4; advance(run, 4)) {
        const char *at = run->from;
        if (unit == 8)
            *(hw_vector32 *)run->to = (hw_vector32){load8(at), load8(at + step),
                                                    load8(at + 2 * step), load8(at + 3 * step)};
        else
            *(four_narrow *)run->to = (four_narrow){load4(at), load4(at + step),
                                                    load4(at + 2 * step), load4(at + 3 * step)};
    }
}

HW_INLINE void gather_pairs(struct run *run) {
    for (; run->count >= 2; advance(run, 2)) {
        hw_vector16 a = *(const hw_vector16 *)run->from;
        hw_vector16 b = *(const hw_vector16 *)(run->from + run->from_stride);
        *(hw_vector32 *)run->to = (hw_vector32){a[0], a[1], b[0], b[1]};
    }
}

HW_INLINE void copy_run(struct run run) {
    if (run.size == 8 && run.to_stride == 8)
        gather_words(&run, 8);
    else if (run.size == 4 && run.to_stride == 4)
        gather_words(&run, 4);
    else if (run.size == 16 && run.to_stride == 16)
        gather_pairs(&run);

    if (run.size > HW_SHORT_COPY)
        for (; run.count; advance(&run, 1))
            hw_move_long(run.to, run.from, run.size);
    else if (run.size >= 64)
        copy_class(run, 64);
    else if (run.size >= 32)
        copy_class(run, 32);
    else if (run.size >= 16)
        copy_class(run, 16);
    else if (run.size >= 8)
        copy_class(run, 8);
    else if (run.size >= 4)
        copy_class(run, 4);
    else if (run.size >= 2)
        copy_class(run, 2);
    else if (run.size == 1)
        copy_units(run, 1);
}

HW_AVX2 static void strided_avx2(void *to, ptrdiff_t to_stride, const void *from,
                                 ptrdiff_t from_stride, size_t size, size_t count) {
    copy_run((struct run){to, from, to_stride, from_stride, size, count});
}

HW_NOINLINE static void strided_base(void *to, ptrdiff_t to_stride, const void *from,
                                     ptrdiff_t from_stride, size_t size, size_t count) {
    copy_run((struct run){to, from, to_stride, from_stride, size, count});
}

HW_NOINLINE static void copy_crowded(void *to, ptrdiff_t to_stride, const void *from,
                                     ptrdiff_t from_stride, size_t size, size_t count) {
    hw_copy_crowded(&(struct hw_lattice){to, to_stride, 0},
                    &(struct hw_lattice){(char *)from, from_stride, 0}, size, count, 1);
}

void hw_copy_strided(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride,
                     size_t size, size_t count) {
    if (to_stride == (ptrdiff_t)size && from_stride == (ptrdiff_t)size)
        hw_copy(to, from, size * count);
    else if (hw_crowds(to_stride, size, count) || hw_crowds(from_stride, size, count))
        copy_crowded(to, to_stride, from, from_stride, size, count);
    else if (HW_HAS_AVX2)
        strided_avx2(to, to_stride, from, from_stride, size, count);
    else
        strided_base(to, to_stride, from, from_stride, size, count);
}
