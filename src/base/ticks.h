/* The processor's own counter, which is cheaper to read than hw_now. Where the kernel does not
 * trust it, ticks are hw_now's nanoseconds. */
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

struct hw_tick_rate {
    bool has_counter;
    uint64_t scale;     /* nanoseconds in 2^32 ticks */
    uint64_t error_ppm; /* at most, in parts per million */
};

/* Takes two milliseconds. */
struct hw_tick_rate hw_ticks_calibrate(void);

HW_INLINE uint64_t hw_ticks(const struct hw_tick_rate *rate) {
    if (HW_UNLIKELY(!rate->has_counter))
        return hw_now();
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

HW_INLINE uint64_t hw_ticks_to_nanoseconds(const struct hw_tick_rate *rate, uint64_t ticks) {
    return (uint64_t)((unsigned __int128)ticks * rate->scale >> 32);
}
