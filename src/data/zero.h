#pragma once

#include "base/compiler.h"

/* Like memset with 0, for memory that its owner is about to use. */
void hw_zero(void *to, size_t size);
