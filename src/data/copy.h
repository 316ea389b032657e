/* Copy kernels. The two ranges never overlap. */
#pragma once

#include "base/compiler.h"

void hw_copy(void *to, const void *from, size_t size);

/* Writes past the caches, which is faster when a distant core reads next. The stores are ordered
 * before any later release. */
void hw_copy_streaming(void *to, const void *from, size_t size);
