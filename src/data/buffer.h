/* A buffer is memory seen as a stream of bytes: plain, or items of one layout side by side. */
#pragma once

#include "base/compiler.h"

struct hw_layout;

struct hw_buffer {
    char *base;
    size_t size;                    /* bytes in the stream, gaps not counted */
    const struct hw_layout *layout; /* NULL when the stream is the `size` bytes at `base` */
};

static inline struct hw_buffer hw_bytes(const void *base, size_t size) {
    return (struct hw_buffer){.base = (char *)base, .size = size};
}

/* For one that the caller has just built: a wide load of its narrow stores would have to wait. */
static inline void hw_buffer_assign(struct hw_buffer *to, const volatile struct hw_buffer *from) {
    to->base = from->base;
    to->size = from->size;
    to->layout = from->layout;
}

/* These move bytes [offset, offset + size) of the stream. Any offset is cheap to reach, so a
 * transfer may take its pieces in any order and keeps no state here. */
void hw_pack(void *packed, const struct hw_buffer *from, size_t offset, size_t size);
void hw_unpack(const struct hw_buffer *to, size_t offset, const void *packed, size_t size);

/* Copies the first `size` bytes of one stream to another. */
void hw_buffer_copy(const struct hw_buffer *to, const struct hw_buffer *from, size_t size);
