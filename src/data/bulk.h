/* Copies that outgrow a core's own caches, and that nobody is reading behind. */
#pragma once

#include "base/compiler.h"

#include <string.h>

enum { HW_BULK_COPY = HW_MIB };

void hw_copy_by_contest(void *to, const void *from, size_t size);

/* Like memmove. */
HW_INLINE void hw_copy_in_bulk(void *to, const void *from, size_t size) {
    if (size < HW_BULK_COPY)
        memmove(to, from, size);
    else
        hw_copy_by_contest(to, from, size);
}
