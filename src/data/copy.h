/* Copy kernels. The two ranges never overlap. */
#pragma once

#include "base/compiler.h"

void hw_copy(void *to, const void *from, size_t size);

/* By the processor's string instruction, which can write lines without first reading them. */
void hw_copy_by_string(void *to, const void *from, size_t size);

/* Writes past the caches, which is faster when a distant core reads next. The stores are ordered
 * before any later release. */
void hw_copy_streaming(void *to, const void *from, size_t size);

/* Like hw_copy and hw_copy_streaming, for one piece of a source that is in no cache. They also
 * fetch the start of the next piece. */
void hw_copy_reading_ahead(void *to, const void *from, size_t size);
void hw_copy_streaming_ahead(void *to, const void *from, size_t size);

/* Copies `count` blocks of `size` bytes. Strides are in bytes, and may be negative or zero. */
void hw_copy_strided(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride,
                     size_t size, size_t count);
