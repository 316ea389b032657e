/* A copier moves data into and out of the memory shared with one peer, by the fastest method.
 *
 * Which that is differs severalfold between processors, and between near and distant cores of one.
 * A virtual machine hides the distance and changes it, so contests decide. All zero is a new one.
 */
#pragma once

#include "base/contest.h"
#include "data/buffer.h"

struct hw_copier {
    struct hw_contest giving, giving_long, packing, taking;
};

/* Like hw_pack, into memory that the peer reads next. */
void hw_copier_give(struct hw_copier *copier, void *to, const struct hw_buffer *from, size_t offset,
                    size_t size);
/* Like hw_copy, from memory that the peer has just written. */
void hw_copier_take(struct hw_copier *copier, void *to, const void *from, size_t size);
