/* The tools as they were called in 2005, when atomics were always strong and took no flags. */
#pragma once

#define MSG0 MSG
#define TIME gasnett_gettimeofday_us
#define test_init(name, is_benchmark) MSG("%s on " GASNETT_CONFIG_STRING, name)

#define gasnett_timer_overheadus gasnett_tick_overheadus
#define gasnett_timer_granularityus gasnett_tick_granularityus

#define gasnett_atomic_t gasnett_strongatomic_t
#define gasnett_atomic_read(p) gasnett_strongatomic_read(p, GASNETT_ATOMIC_ACQ)
#define gasnett_atomic_set(p, value) gasnett_strongatomic_set(p, value, GASNETT_ATOMIC_REL)
#define gasnett_atomic_increment(p) gasnett_strongatomic_increment(p, 0)
#define gasnett_atomic_decrement(p) gasnett_strongatomic_decrement(p, 0)
#define gasnett_atomic_decrement_and_test(p) gasnett_strongatomic_decrement_and_test(p, 0)
#define gasnett_atomic_compare_and_swap(p, old, value) \
    gasnett_strongatomic_compare_and_swap(p, old, value, 0)

#define gasneti_atomic_t gasnett_atomic_t
#define gasneti_atomic_init gasnett_atomic_init
#define gasneti_atomic_read gasnett_atomic_read
#define gasneti_atomic_compare_and_swap gasnett_atomic_compare_and_swap
