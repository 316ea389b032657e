#include "shmem/watch.h"

/* Looks at a variable this often between polls, since a poll takes longer than a nearby store. */
enum { LOOKS_PER_POLL = 16 };

HW_INLINE bool is_signed(enum hw_type type) {
    return type < HW_UINT8;
}

/* Extends the sign, as converting to uint64_t does. Acquire pairs with the writer's fence. */
HW_INLINE uint64_t load(const void *variable, enum hw_type type) {
    switch (type) {
    case HW_INT16:
        return (uint64_t)atomic_load_explicit((_Atomic int16_t *)variable, memory_order_acquire);
    case HW_UINT16:
        return atomic_load_explicit((_Atomic uint16_t *)variable, memory_order_acquire);
    case HW_INT32:
        return (uint64_t)atomic_load_explicit((_Atomic int32_t *)variable, memory_order_acquire);
    case HW_UINT32:
        return atomic_load_explicit((_Atomic uint32_t *)variable, memory_order_acquire);
    default:
        return atomic_load_explicit((_Atomic uint64_t *)variable, memory_order_acquire);
    }
}

/* A comparison is the set of outcomes that satisfy it. */
enum { BELOW = 1, EQUAL = 2, ABOVE = 4 };

HW_INLINE unsigned outcomes_of(int comparison, const char *call) {
    static const unsigned char outcomes[] = {
        [SHMEM_CMP_EQ] = EQUAL, [SHMEM_CMP_NE] = BELOW | ABOVE,
        [SHMEM_CMP_GT] = ABOVE, [SHMEM_CMP_GE] = EQUAL | ABOVE,
        [SHMEM_CMP_LT] = BELOW, [SHMEM_CMP_LE] = BELOW | EQUAL};
    if (HW_UNLIKELY((unsigned)comparison >= HW_COUNT_OF(outcomes) || !outcomes[comparison]))
        misuse(call, "%d is none of the SHMEM_CMP constants", comparison);
    return outcomes[comparison];
}

HW_INLINE bool satisfies(uint64_t seen, unsigned outcomes, uint64_t value, enum hw_type type) {
    uint64_t sign = (uint64_t)is_signed(type) << 63;
    if (!(outcomes >> (((seen ^ sign) >= (value ^ sign)) + ((seen ^ sign) > (value ^ sign))) & 1))
        return false;
    hw_checker_note_order();
    return true;
}

uint64_t wait_one(const void *variable, int comparison, uint64_t value, enum hw_type type,
                  const char *call) {
    unsigned outcomes = outcomes_of(comparison, call);
    require_symmetric(variable, hw_type_size(type), call);
    hw_access_burst = 0;
    int looks = hw_crowded || !face.is_all_mapped ? 1 : LOOKS_PER_POLL;
    for (struct hw_waiter waiter = hw_waiter_unannounced(face.context.lane);;) {
        for (int look = 0; look < looks; look++) {
            uint64_t seen = load(variable, type);
            if (satisfies(seen, outcomes, value, type))
                return seen;
            hw_cpu_relax();
        }
        hw_wait_step(&waiter);
    }
}

bool test_one(const void *variable, int comparison, uint64_t value, enum hw_type type,
              const char *call) {
    unsigned outcomes = outcomes_of(comparison, call);
    require_symmetric(variable, hw_type_size(type), call);
    if (satisfies(load(variable, type), outcomes, value, type))
        return true;
    hw_poll(face.context.lane);
    return false;
}

struct watch {
    const char *variables, *values;
    const int *excluded;
    bool is_vector, blocks;
    unsigned outcomes;
    enum hw_type type;
};

HW_INLINE struct watch begin(const void *variables, size_t count, const int *excluded,
                             int comparison, const void *values, int flags, enum hw_type type,
                             const char *call) {
    require_start(call);
    require_symmetric(variables, bytes_of(count, hw_type_size(type)), call);
    return (struct watch){variables,
                          values,
                          excluded,
                          flags & WATCH_VECTOR,
                          flags & WATCH_BLOCKS,
                          outcomes_of(comparison, call),
                          type};
}

HW_INLINE bool includes(const int *excluded, size_t index) {
    return !excluded || !excluded[index];
}

/* Lists the included variables from `first` to before `end` that give one of the outcomes, up to
 * `most` of them. Returns how many. */
HW_INLINE size_t sift_as(struct watch watch, size_t first, size_t end, size_t *found, size_t most,
                         enum hw_type type) {
    size_t size = hw_type_size(type), count = 0;
    if (first == end)
        return 0;
    uint64_t value = load(watch.values, type);
    for (size_t i = first; i < end; i++) {
        if (watch.is_vector)
            value = load(watch.values + i * size, type);
        if (satisfies(load(watch.variables + i * size, type), watch.outcomes, value, type) &&
            includes(watch.excluded, i)) {
            found[count++] = i;
            if (count == most)
                break;
        }
    }
    return count;
}

/* Has a loop for each type. */
static size_t sift(const struct watch *watch, size_t first, size_t end, size_t *found,
                   size_t most) {
    switch (watch->type) {
    case HW_INT16:
        return sift_as(*watch, first, end, found, most, HW_INT16);
    case HW_UINT16:
        return sift_as(*watch, first, end, found, most, HW_UINT16);
    case HW_INT32:
        return sift_as(*watch, first, end, found, most, HW_INT32);
    case HW_UINT32:
        return sift_as(*watch, first, end, found, most, HW_UINT32);
    case HW_INT64:
        return sift_as(*watch, first, end, found, most, HW_INT64);
    default:
        return sift_as(*watch, first, end, found, most, HW_UINT64);
    }
}

/* Makes progress after a look in vain, and returns whether to look again. */
static bool goes_on(const struct watch *watch, struct hw_waiter *waiter) {
    if (watch->blocks)
        hw_wait_step(waiter);
    else
        hw_poll(waiter->lane);
    return watch->blocks;
}

static bool is_empty(const int *excluded, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (includes(excluded, i))
            return false;
    return true;
}

bool watch_all(const void *variables, size_t count, const int *excluded, int comparison,
               const void *values, int flags, enum hw_type type, const char *call) {
    struct watch watch = begin(variables, count, excluded, comparison, values, flags, type, call);
    if (count == 1 && satisfies(load(variables, type), watch.outcomes, load(values, type), type))
        return true;
    struct hw_waiter waiter = hw_waiter_unannounced(face.context.lane);
    watch.outcomes ^= BELOW | EQUAL | ABOVE;
    for (size_t first = 0, unmet; sift(&watch, first, count, &unmet, 1); first = unmet) {
        if (unmet != first)
            hw_waiter_refresh(&waiter);
        if (!goes_on(&watch, &waiter))
            return false;
    }
    hw_checker_note_order();
    return true;
}

size_t watch_any(const void *variables, size_t count, const int *excluded, int comparison,
                 const void *values, int flags, enum hw_type type, const char *call) {
    /* Repeated calls must reach every variable that is ready, also when calls on other sets come
     * between them. So each starts at a scattered place. */
    static _Thread_local uint64_t calls;
    struct watch watch = begin(variables, count, excluded, comparison, values, flags, type, call);
    if (is_empty(excluded, count))
        return SIZE_MAX;
    struct hw_waiter waiter = hw_waiter_unannounced(face.context.lane);
    size_t start = (size_t)((unsigned __int128)hw_mix(0, calls++) * count >> 64), index;
    do {
        if (sift(&watch, start, count, &index, 1) || sift(&watch, 0, start, &index, 1))
            return index;
    } while (goes_on(&watch, &waiter));
    return SIZE_MAX;
}

size_t watch_some(const void *variables, size_t count, const int *excluded, int comparison,
                  const void *values, int flags, enum hw_type type, const char *call,
                  size_t *indices) {
    struct watch watch = begin(variables, count, excluded, comparison, values, flags, type, call);
    if (is_empty(excluded, count))
        return 0;
    struct hw_waiter waiter = hw_waiter_unannounced(face.context.lane);
    size_t found;
    do
        found = sift(&watch, 0, count, indices, count);
    while (!found && goes_on(&watch, &waiter));
    return found;
}

uint64_t shmem_signal_fetch(const uint64_t *sig_addr) {
    require_symmetric(sig_addr, sizeof *sig_addr, __func__);
    /* Programs spin on this. */
    hw_poll(face.context.lane);
    return load(sig_addr, HW_UINT64);
}

uint64_t shmem_signal_wait_until(uint64_t *sig_addr, int cmp, uint64_t cmp_value) {
    return wait_one(sig_addr, cmp, cmp_value, HW_UINT64, __func__);
}

void shmem_wait(long *ivar, long cmp_value) {
    wait_one(ivar, SHMEM_CMP_NE, (uint64_t)cmp_value, HW_INT64, __func__);
}

void(shmem_wait_until)(long *ivar, int cmp, long cmp_value) {
    wait_one(ivar, cmp, (uint64_t)cmp_value, HW_INT64, __func__);
}
