#pragma once

#include <stdint.h>

/* From the kernel, so fit for secrets and for names that must not clash. */
uint64_t hw_random(void);
