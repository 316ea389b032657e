#include "gasnet/tools/tools.h"

#include "base/ticks.h"

#include <stdatomic.h>
#include <strings.h>
#include <sys/time.h>

enum { SAMPLES = 1000 };

static struct hw_tick_rate rate;
static atomic_bool is_calibrated;

static bool rate_is_given(void) {
    char word[16] = "walltime";
    sscanf(gasnett_getenv_withdefault("GASNET_TSC_RATE", "walltime"), "%15s", word);
    return strcasecmp(word, "walltime") != 0 && strcasecmp(word, "cpuinfo") != 0;
}

static void calibrate(void) {
    rate = hw_ticks_calibrate();
    if (rate.has_counter && rate_is_given()) {
        int64_t hertz = gasnett_getenv_int_withdefault("GASNET_TSC_RATE", 0, 0);
        if (hertz < 1000000 || hertz > 100000000000)
            gasnett_fatalerror_nopos(
                "GASNET_TSC_RATE is %" PRId64 ", but must be from a million to 100 billion", hertz);
        rate.scale = ((uint64_t)HW_SECOND << 32) / (uint64_t)hertz;
        rate.error_ppm = 0;
    }
    double error = (double)rate.error_ppm / 1e6;
    if (error > gasnett_getenv_dbl_withdefault("GASNET_TSC_RATE_HARD_TOLERANCE", 0.02))
        gasnett_fatalerror_nopos("the timer may be off by %g, past GASNET_TSC_RATE_HARD_TOLERANCE",
                                 error);
    if (error > gasnett_getenv_dbl_withdefault("GASNET_TSC_RATE_TOLERANCE", 0.005))
        gasnett_console_message(
            "WARNING", "the timer may be off by %g, past GASNET_TSC_RATE_TOLERANCE", error);
    if (gasnett_getenv_yesno_withdefault("GASNET_TSC_VERBOSE", false))
        gasnett_console_message("INFO", "the timer runs at %" PRIu64 " Hz, within %g",
                                ((uint64_t)HW_SECOND << 32) / rate.scale, error);
    atomic_store_explicit(&is_calibrated, true, memory_order_release);
}

/* Calibrating before the first reading keeps it out of start-up and out of any timed interval. */
HW_INLINE const struct hw_tick_rate *calibrated(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* Acquire pairs with the release after the rate was written. */
    if (HW_UNLIKELY(!atomic_load_explicit(&is_calibrated, memory_order_acquire)))
        pthread_once(&once, calibrate);
    return &rate;
}

gasnett_tick_t gasnett_ticks_now(void) {
    return hw_ticks(calibrated());
}

uint64_t gasnett_ticks_to_ns(gasnett_tick_t ticks) {
    return hw_ticks_to_nanoseconds(calibrated(), ticks);
}

double gasnett_tick_granularityus(void) {
    gasnett_tick_t least = GASNETT_TICK_MAX;
    for (int i = 0; i < SAMPLES; i++) {
        gasnett_tick_t start = gasnett_ticks_now(), next = start;
        while (next == start)
            next = gasnett_ticks_now();
        least = hw_min(least, next - start);
    }
    return (double)gasnett_ticks_to_ns(least * 1000) / 1e6;
}

double gasnett_tick_overheadus(void) {
    gasnett_tick_t start = gasnett_ticks_now(), end = start;
    for (int i = 0; i < SAMPLES; i++)
        end = gasnett_ticks_now();
    return (double)gasnett_ticks_to_ns(end - start) / HW_MICROSECOND / SAMPLES;
}

uint64_t gasnett_gettimeofday_us(void) {
    struct timeval now;
    gettimeofday(&now, NULL);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_usec;
}

int gasnett_nsleep(uint64_t nanoseconds) {
    struct timespec delay = {(time_t)(nanoseconds / HW_SECOND), (long)(nanoseconds % HW_SECOND)};
    return nanoseconds ? nanosleep(&delay, NULL) : 0;
}
