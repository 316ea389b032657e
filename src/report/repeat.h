/* A quicker observer, for short calls that programs make in loops.
 *
 * Most of an observer's cost is working out what the arguments move. So a thread remembers that,
 * with the arguments that it depends on, the *key*. A call with the same key only counts down, and
 * the repeats are added to the tally in one step when the next sample of the call's time is due.
 *
 *   repeated_NAME   is what the program calls. It jumps to the function, or else to
 *   observed_NAME   which counts the call in full, and now and then remembers it
 *
 * A face lists such a call as REPEATED(the same as in OBSERVED, index, way, muted, (key)), for
 * HW_REPEATER and HW_REPEAT. Its result is an error code, and a failed call is not remembered.
 *
 *   index   numbers these calls
 *   way     an argument, such as the peer, whose values may take turns without a miss
 *   muted   the events that the report need not hear during a repeat */
#pragma once

#include "report/report.h"

#define HW_REPEATER(result, function, name, parameters, arguments, note, index, way, muted, key) \
    static int number_of_##function;                                                             \
    HW_NOINLINE static result observed_##function parameters {                                   \
        struct hw_repeat *repeat = hw_repeat_at(hw_tally_here(), index, way);                    \
        bool is_renewed = hw_repeat_has_expired(repeat);                                         \
        if (HW_UNLIKELY(is_renewed))                                                             \
            hw_repeat_renew(repeat, number_of_##function, HW_KEY key);                           \
        struct hw_call_tally *outer = hw_call_begin(number_of_##function);                       \
        note;                                                                                    \
        result error = (function)arguments; /* NOLINT(bugprone-macro-parentheses) */             \
        hw_call_end(&outer);                                                                     \
        if (HW_UNLIKELY(is_renewed) && !error && !outer)                                         \
            hw_repeat_allow(repeat);                                                             \
        return error;                                                                            \
    }                                                                                            \
    static result repeated_##function parameters {                                               \
        if (HW_LIKELY(hw_repeat_count(index, way, muted, HW_KEY key)))                           \
            return (function)arguments; /* NOLINT(bugprone-macro-parentheses) */                 \
        return observed_##function arguments;                                                    \
    }

/* In place of HW_OBSERVE. The second statement lets an error's backtrace name the observer. */
#define HW_REPEAT(result, function, name, ...)                                          \
    number_of_##function =                                                              \
        hw_report_observe(name, (uintptr_t)(function), (uintptr_t)repeated_##function); \
    hw_report_observe(name, (uintptr_t)observed_##function, (uintptr_t)repeated_##function);

/* A key may have no words, which an array may not. */
#define HW_KEY(...) \
    ((struct hw_key){{__VA_ARGS__}, HW_COUNT_OF(((uint32_t[]){0, __VA_ARGS__})) - 1})

HW_INLINE struct hw_repeat *hw_repeat_at(struct hw_tally *tally, int index, int way) {
    struct hw_repeat *repeat = &tally->repeats[index][(unsigned)way % HW_REPEAT_WAYS];
    __asm__("" : "+r"(repeat)); /* or gcc works the address out anew for each member */
    return repeat;
}

/* The length is a constant, so this becomes one comparison for each word. */
HW_INLINE bool hw_repeat_has_key(const struct hw_repeat *repeat, struct hw_key key) {
    const uint32_t *kept = repeat->key.words;
    return HW_LIKELY(key.length < 1 || kept[0] == key.words[0]) &&
           HW_LIKELY(key.length < 2 || kept[1] == key.words[1]) &&
           HW_LIKELY(key.length < 3 || kept[2] == key.words[2]) &&
           HW_LIKELY(key.length < 4 || kept[3] == key.words[3]) &&
           HW_LIKELY(key.length < 5 || kept[4] == key.words[4]);
}

/* Returns false if the call is no allowed repeat. Nothing runs after a repeat, so the tally goes
 * on naming it, and its events stay muted, until the thread's next observed call. */
HW_INLINE bool hw_repeat_count(int index, int way, unsigned muted, struct hw_key key) {
    struct hw_tally *tally = hw_tally;
    if (HW_UNLIKELY(!tally))
        return false;
    struct hw_repeat *repeat = hw_repeat_at(tally, index, way);
    if (HW_UNLIKELY(!hw_repeat_has_key(repeat, key)) || HW_UNLIKELY(--repeat->left < 0))
        return false;
    tally->last_repeat = repeat;
    if (muted)
        hw_events_mute(HW_LISTENER_REPORT, muted);
    return true;
}

/* Calls with other keys use up the allowance too, so that one of them gets the place in time. */
HW_INLINE bool hw_repeat_has_expired(struct hw_repeat *repeat) {
    if (repeat->left <= 0)
        return true;
    repeat->left--;
    repeat->allowed--;
    return false;
}

/* Before and after a call that may be repeated. */
void hw_repeat_renew(struct hw_repeat *repeat, int number, struct hw_key key);
void hw_repeat_allow(struct hw_repeat *repeat);

/* Adds all of a thread's repeats so far to its tally. */
void hw_repeats_settle(struct hw_tally *tally);
