/* Fences, and six families of atomics with the same operations:
 *
 *   gasnett_strongatomic, 32 and 64   always atomic, and safe in signal handlers
 *   gasnett_atomic, 32 and 64         the same with GASNETT_THREAD_SAFE, else plain arithmetic
 *
 * The flags are constants, so each call compiles to its instruction and the fences it asked for. */
#pragma once

#include "annotations.h"

#include <stdint.h>

#define gasnett_compiler_fence() __asm__ __volatile__("" ::: "memory")
#define gasnett_local_mb() __sync_synchronize()
/* The specification has it hold back later loads too, which takes a full fence. */
#define gasnett_local_wmb() gasnett_local_mb()

#if defined(__x86_64__)
#define gasnett_local_rmb() gasnett_compiler_fence()
#define gasnett_spinloop_hint() __asm__ __volatile__("pause" ::: "memory")
#define GASNETT_UPDATES_FENCE_ 1 /* a locked instruction is a full fence already */
#else
#define gasnett_local_rmb() __asm__ __volatile__("dmb ishld" ::: "memory")
#define gasnett_spinloop_hint() __asm__ __volatile__("yield" ::: "memory")
#define GASNETT_UPDATES_FENCE_ 0
#endif

#ifdef GASNETT_THREAD_SAFE
#define GASNETT_THREADED_ 1
#else
#define GASNETT_THREADED_ 0
#endif

#define gasnett_weak_mb() (GASNETT_THREADED_ ? gasnett_local_mb() : (void)0)
#define gasnett_weak_wmb() gasnett_weak_mb()
#define gasnett_weak_rmb() gasnett_fence_(GASNETT_THREADED_, 0)

#define GASNETT_ATOMIC_NONE 0
#define GASNETT_ATOMIC_RMB_PRE 0x01
#define GASNETT_ATOMIC_WMB_PRE 0x02
#define GASNETT_ATOMIC_MB_PRE 0x03
#define GASNETT_ATOMIC_RMB_POST 0x04
#define GASNETT_ATOMIC_WMB_POST 0x08
#define GASNETT_ATOMIC_MB_POST 0x0c
#define GASNETT_ATOMIC_RMB_POST_IF_TRUE 0x10
#define GASNETT_ATOMIC_RMB_POST_IF_FALSE 0x20
#define GASNETT_ATOMIC_REL GASNETT_ATOMIC_WMB_PRE
#define GASNETT_ATOMIC_ACQ GASNETT_ATOMIC_RMB_POST
#define GASNETT_ATOMIC_ACQ_IF_TRUE GASNETT_ATOMIC_RMB_POST_IF_TRUE
#define GASNETT_ATOMIC_ACQ_IF_FALSE GASNETT_ATOMIC_RMB_POST_IF_FALSE

GASNETT_INLINE(gasnett_fence_) void gasnett_fence_(int reads, int writes) {
    if (writes)
        gasnett_local_mb();
    else if (reads)
        gasnett_local_rmb();
}

GASNETT_INLINE(gasnett_fence_before_) void gasnett_fence_before_(int flags) {
    gasnett_fence_(flags & GASNETT_ATOMIC_RMB_PRE, flags & GASNETT_ATOMIC_WMB_PRE);
}

GASNETT_INLINE(gasnett_fence_after_) void gasnett_fence_after_(int flags) {
    gasnett_fence_(
        flags & (GASNETT_ATOMIC_ACQ | GASNETT_ATOMIC_ACQ_IF_TRUE | GASNETT_ATOMIC_ACQ_IF_FALSE),
        flags & GASNETT_ATOMIC_WMB_POST);
}

/* An access with any flag is also ordered itself, since ThreadSanitizer does not see fences.
 * A store that only releases needs nothing more. */
#define GASNETT_DEFINE_ATOMICS_(name, value_t, strong)                                          \
    typedef struct GASNETT_MAY_ALIAS_ {                                                         \
        value_t value_;                                                                         \
    } name##_t;                                                                                 \
    GASNETT_INLINE(read) value_t name##_read(const name##_t *p, int flags) {                    \
        if (!(strong) || !flags)                                                                \
            return __atomic_load_n(&p->value_, __ATOMIC_RELAXED);                               \
        gasnett_fence_before_(flags);                                                           \
        value_t value = __atomic_load_n(&p->value_, __ATOMIC_ACQUIRE);                          \
        gasnett_fence_after_(flags);                                                            \
        return value;                                                                           \
    }                                                                                           \
    GASNETT_INLINE(set) void name##_set(name##_t *p, value_t value, int flags) {                \
        if (!(strong) || !flags) {                                                              \
            __atomic_store_n(&p->value_, value, __ATOMIC_RELAXED);                              \
            return;                                                                             \
        }                                                                                       \
        gasnett_fence_before_(flags == GASNETT_ATOMIC_REL ? 0 : flags);                         \
        __atomic_store_n(&p->value_, value, __ATOMIC_RELEASE);                                  \
        gasnett_fence_after_(flags);                                                            \
    }                                                                                           \
    GASNETT_INLINE(add) value_t name##_add(name##_t *p, value_t change, int flags) {            \
        if (!(strong))                                                                          \
            return p->value_ += change;                                                         \
        gasnett_fence_before_(GASNETT_UPDATES_FENCE_ ? 0 : flags);                              \
        value_t sum = __atomic_add_fetch(&p->value_, change, __ATOMIC_ACQ_REL);                 \
        gasnett_fence_after_(GASNETT_UPDATES_FENCE_ ? 0 : flags);                               \
        return sum;                                                                             \
    }                                                                                           \
    GASNETT_INLINE(swap) value_t name##_swap(name##_t *p, value_t value, int flags) {           \
        if (!(strong)) {                                                                        \
            value_t plain = p->value_;                                                          \
            p->value_ = value;                                                                  \
            return plain;                                                                       \
        }                                                                                       \
        gasnett_fence_before_(GASNETT_UPDATES_FENCE_ ? 0 : flags);                              \
        value_t old = __atomic_exchange_n(&p->value_, value, __ATOMIC_ACQ_REL);                 \
        gasnett_fence_after_(GASNETT_UPDATES_FENCE_ ? 0 : flags);                               \
        return old;                                                                             \
    }                                                                                           \
    GASNETT_INLINE(compare_and_swap)                                                            \
    int name##_compare_and_swap(name##_t *p, value_t old, value_t value, int flags) {           \
        if (!(strong))                                                                          \
            return p->value_ == old && name##_swap(p, value, 0) == old;                         \
        gasnett_fence_before_(GASNETT_UPDATES_FENCE_ ? 0 : flags);                              \
        int swapped = __atomic_compare_exchange_n(&p->value_, &old, value, 0, __ATOMIC_ACQ_REL, \
                                                  __ATOMIC_ACQUIRE);                            \
        gasnett_fence_after_(GASNETT_UPDATES_FENCE_ ? 0 : flags);                               \
        return swapped;                                                                         \
    }                                                                                           \
    GASNETT_INLINE(subtract) value_t name##_subtract(name##_t *p, value_t change, int flags) {  \
        return name##_add(p, 0 - change, flags);                                                \
    }                                                                                           \
    GASNETT_INLINE(increment) void name##_increment(name##_t *p, int flags) {                   \
        name##_add(p, 1, flags);                                                                \
    }                                                                                           \
    GASNETT_INLINE(decrement) void name##_decrement(name##_t *p, int flags) {                   \
        name##_subtract(p, 1, flags);                                                           \
    }                                                                                           \
    GASNETT_INLINE(decrement_and_test) int name##_decrement_and_test(name##_t *p, int flags) {  \
        return name##_subtract(p, 1, flags) == 0;                                               \
    }

GASNETT_DEFINE_ATOMICS_(gasnett_strongatomic, uint32_t, 1)
GASNETT_DEFINE_ATOMICS_(gasnett_strongatomic32, uint32_t, 1)
GASNETT_DEFINE_ATOMICS_(gasnett_strongatomic64, uint64_t, 1)
GASNETT_DEFINE_ATOMICS_(gasnett_atomic, uint32_t, GASNETT_THREADED_)
GASNETT_DEFINE_ATOMICS_(gasnett_atomic32, uint32_t, GASNETT_THREADED_)
GASNETT_DEFINE_ATOMICS_(gasnett_atomic64, uint64_t, GASNETT_THREADED_)

#define gasnett_atomic32_init(value) \
    { (uint32_t)(value) }
#define gasnett_atomic64_init(value) \
    { (uint64_t)(value) }
#define gasnett_atomic_init gasnett_atomic32_init
#define gasnett_strongatomic_init gasnett_atomic32_init
#define gasnett_strongatomic32_init gasnett_atomic32_init
#define gasnett_strongatomic64_init gasnett_atomic64_init

typedef uint32_t gasnett_atomic_val_t, gasnett_strongatomic_val_t;
typedef int32_t gasnett_atomic_sval_t, gasnett_strongatomic_sval_t;
#define gasnett_atomic_signed(value) ((gasnett_atomic_sval_t)(value))
#define gasnett_strongatomic_signed gasnett_atomic_signed

#define GASNETT_ATOMIC_MAX 0xffffffffU
#define GASNETT_ATOMIC_SIGNED_MAX 0x7fffffff
#define GASNETT_ATOMIC_SIGNED_MIN (-GASNETT_ATOMIC_SIGNED_MAX - 1)
#define GASNETT_STRONGATOMIC_MAX GASNETT_ATOMIC_MAX
#define GASNETT_STRONGATOMIC_SIGNED_MAX GASNETT_ATOMIC_SIGNED_MAX
#define GASNETT_STRONGATOMIC_SIGNED_MIN GASNETT_ATOMIC_SIGNED_MIN

#define GASNETT_HAVE_ATOMIC_ADD_SUB 1
#define GASNETT_HAVE_ATOMIC_CAS 1
#define GASNETT_HAVE_STRONGATOMIC_ADD_SUB 1
#define GASNETT_HAVE_STRONGATOMIC_CAS 1
