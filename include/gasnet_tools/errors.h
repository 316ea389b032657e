/* Messages, fatal errors, assertions, backtraces, and freezing for a debugger. */
#pragma once

#include "annotations.h"

#include <stdarg.h>
#include <stdint.h>

GASNETT_BEGIN_EXTERNC

#define GASNETT_HERE_ GASNETT_CURRENT_FUNCTION, __FILE__, __LINE__

/* Returns text from malloc. */
char *gasnett_build_loc_str(const char *function, const char *file, int line);
#define gasnett_current_loc gasnett_build_loc_str(GASNETT_HERE_)

/* One write to standard error: "*** PREFIX (proc 3): text". The second speaks on rank 0 alone.
 * The third adds the place unless `file` is NULL, and speaks on one rank unless that is -1. */
void gasnett_console_message(const char *prefix, const char *format, ...) GASNETT_PRINTF_(2, 3);
void gasnett_console0_message(const char *prefix, const char *format, ...) GASNETT_PRINTF_(2, 3);
void gasnett_console_messageVA(const char *function, const char *file, int line, int rank,
                               const char *prefix, const char *format, va_list arguments)
    GASNETT_PRINTF_(6, 0);
/* "proc 3" in a job, and NULL outside one. */
extern const char *gasnett_procid_str;

/* Freezes and prints a backtrace, each if the user asked for it, and aborts. */
GASNETT_NORETURN GASNETT_COLD void gasnett_error_abort(void);
GASNETT_NORETURN GASNETT_COLD void gasnett_fatalerror_(const char *function, const char *file,
                                                       int line, const char *format, ...)
    GASNETT_PRINTF_(4, 5);
#define gasnett_fatalerror(...) gasnett_fatalerror_(GASNETT_HERE_, __VA_ARGS__)
#define gasnett_fatalerror_nopos(...) gasnett_fatalerror_(0, 0, 0, __VA_ARGS__)

extern volatile int gasnet_frozen;
void gasnett_freezeForDebuggerNow(volatile int *flag, const char *flag_name);
void gasnett_freezeForDebuggerErr(void);

typedef struct {
    const char *name;
    int (*fnp)(int fd);
    int threadsupport;
} gasnett_backtrace_type_t;
/* The client may define this. */
extern gasnett_backtrace_type_t gasnett_backtrace_user;

void gasnett_backtrace_init(const char *exe_name);
/* Sets up GASNET_BACKTRACE_SIGNAL and GASNET_FREEZE_SIGNAL. */
void gasnett_ondemand_init(void);
/* These return 0 once they have printed one. */
int gasnett_print_backtrace(int fd);
extern int (*gasnett_print_backtrace_ifenabled)(int fd);

/* Assertions with "always" in their name hold in every build, and the others with GASNET_DEBUG. */

#define gasnett_assert_reason_always(condition, reason) \
    (GASNETT_PREDICT_TRUE(condition) ? (void)0          \
                                     : gasnett_fatalerror("Assertion failure: %s", reason))
#define gasnett_assert_always(condition) gasnett_assert_reason_always(condition, #condition)

#define GASNETT_COMPARE_(type, format, left, relation, right)                                  \
    do {                                                                                       \
        type const left_ = (left);                                                             \
        type const right_ = (right);                                                           \
        if (GASNETT_PREDICT_FALSE(!(left_ relation right_)))                                   \
            gasnett_fatalerror(                                                                \
                "Assertion failure: %s %s %s\n    %s is " format "\n    %s is " format, #left, \
                #relation, #right, #left, left_, left_, #right, right_, right_);               \
    } while (0)

#define gasnett_assert_always_int(left, relation, right) \
    GASNETT_COMPARE_(long, "%ld (%#lx)", left, relation, right)
#define gasnett_assert_always_uint(left, relation, right) \
    GASNETT_COMPARE_(unsigned long, "%lu (%#lx)", left, relation, right)
#define gasnett_assert_always_dbl(left, relation, right) \
    GASNETT_COMPARE_(double, "%.17g (%a)", left, relation, right)
#define gasnett_assert_always_ptr(left, relation, right)                                         \
    do {                                                                                         \
        const void *const left_ = (left);                                                        \
        const void *const right_ = (right);                                                      \
        if (GASNETT_PREDICT_FALSE(!(left_ relation right_)))                                     \
            gasnett_fatalerror("Assertion failure: %s %s %s\n    %s is %p\n    %s is %p", #left, \
                               #relation, #right, #left, left_, #right, right_);                 \
    } while (0)

void gasnett_check_result_(const char *function, const char *file, int line, const char *call,
                           int result, int wants_zero);

#ifdef GASNET_DEBUG
#define gasnett_assert gasnett_assert_always
#define gasnett_assert_reason gasnett_assert_reason_always
#define gasnett_assert_int gasnett_assert_always_int
#define gasnett_assert_uint gasnett_assert_always_uint
#define gasnett_assert_dbl gasnett_assert_always_dbl
#define gasnett_assert_ptr gasnett_assert_always_ptr
#define gasnett_assert_zeroret(call) gasnett_check_result_(GASNETT_HERE_, #call, (call), 1)
#define gasnett_assert_nzeroret(call) gasnett_check_result_(GASNETT_HERE_, #call, (call), 0)
#define gasnett_assume gasnett_assert_always
#define gasnett_unreachable() gasnett_fatalerror("reached code that is marked unreachable")
#define gasnett_unreachable_error(arguments) gasnett_fatalerror arguments
#else
#define gasnett_assert(condition) ((void)0)
#define gasnett_assert_reason(condition, reason) ((void)0)
#define gasnett_assert_int(left, relation, right) ((void)0)
#define gasnett_assert_uint(left, relation, right) ((void)0)
#define gasnett_assert_dbl(left, relation, right) ((void)0)
#define gasnett_assert_ptr(left, relation, right) ((void)0)
#define gasnett_assert_zeroret gasnett_unused_result
#define gasnett_assert_nzeroret gasnett_unused_result
#define gasnett_assume(condition) ((condition) ? (void)0 : GASNETT_UNREACHABLE_())
#define gasnett_unreachable() GASNETT_UNREACHABLE_()
#define gasnett_unreachable_error(arguments) GASNETT_UNREACHABLE_()
#endif

/* An expression, which C's own static assertion is not. */
#ifdef __cplusplus
#define gasnett_static_assert(condition) ((void)sizeof(char[(condition) ? 1 : -1]))
#else
#define gasnett_static_assert(condition) \
    ((void)sizeof(struct { int holds : (condition) ? 2 : -1; }))
#endif

GASNETT_END_EXTERNC
