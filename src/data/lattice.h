/* Copies of equal blocks in two nested loops. */
#pragma once

#include "base/compiler.h"

/* Where one side's blocks lie: a stride apart within a sheet, and the sheets likewise. */
struct hw_lattice {
    char *first;
    ptrdiff_t stride, sheet_stride;
    ptrdiff_t ahead; /* from a block to one to prefetch; set on both sides or on neither */
};

/* Copies `sheets` times `count` blocks of `size` bytes. There is at least one sheet. */
void hw_copy_sheets(const struct hw_lattice *to, const struct hw_lattice *from, size_t size,
                    size_t count, size_t sheets);
