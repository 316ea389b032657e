/* Hints to the compiler. Each is on unless the client sets its GASNETT_USE_ name to 0. */
#pragma once

#include "../gasnet_config.h"
#include "../gasnet_portable_platform.h"

#ifdef __cplusplus
#define GASNETT_EXTERNC extern "C"
#define GASNETT_BEGIN_EXTERNC extern "C" {
#define GASNETT_END_EXTERNC }
#define GASNETT_CURRENT_FUNCTION __PRETTY_FUNCTION__
#else
#define GASNETT_EXTERNC extern
#define GASNETT_BEGIN_EXTERNC
#define GASNETT_END_EXTERNC
#define GASNETT_CURRENT_FUNCTION __func__
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_ALWAYSINLINE) || GASNETT_USE_GCC_ATTRIBUTE_ALWAYSINLINE
#define GASNETT_ALWAYS_INLINE_ __attribute__((__always_inline__))
#else
#define GASNETT_ALWAYS_INLINE_
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_NOINLINE) || GASNETT_USE_GCC_ATTRIBUTE_NOINLINE
#define GASNETT_NO_INLINE_ __attribute__((__noinline__))
#else
#define GASNETT_NO_INLINE_
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_MALLOC) || GASNETT_USE_GCC_ATTRIBUTE_MALLOC
#define GASNETT_MALLOC __attribute__((__malloc__))
#else
#define GASNETT_MALLOC
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_WARNUNUSEDRESULT) || \
    GASNETT_USE_GCC_ATTRIBUTE_WARNUNUSEDRESULT
#define GASNETT_WARN_UNUSED_RESULT __attribute__((__warn_unused_result__))
#else
#define GASNETT_WARN_UNUSED_RESULT
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_USED) || GASNETT_USE_GCC_ATTRIBUTE_USED
#define GASNETT_USED __attribute__((__used__))
#else
#define GASNETT_USED
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_MAYALIAS) || GASNETT_USE_GCC_ATTRIBUTE_MAYALIAS
#define GASNETT_MAY_ALIAS_ __attribute__((__may_alias__))
#else
#define GASNETT_MAY_ALIAS_
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_NORETURN) || GASNETT_USE_GCC_ATTRIBUTE_NORETURN
#define GASNETT_NORETURN __attribute__((__noreturn__))
#else
#define GASNETT_NORETURN
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_PURE) || GASNETT_USE_GCC_ATTRIBUTE_PURE
#define GASNETT_PURE __attribute__((__pure__))
#else
#define GASNETT_PURE
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_CONST) || GASNETT_USE_GCC_ATTRIBUTE_CONST
#define GASNETT_CONST __attribute__((__const__))
#else
#define GASNETT_CONST
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_DEPRECATED) || GASNETT_USE_GCC_ATTRIBUTE_DEPRECATED
#define GASNETT_DEPRECATED __attribute__((__deprecated__))
#else
#define GASNETT_DEPRECATED
#endif

#if !defined(GASNETT_USE_GCC_ATTRIBUTE_FORMAT) || GASNETT_USE_GCC_ATTRIBUTE_FORMAT
#define GASNETT_PRINTF_(format, first) __attribute__((__format__(__printf__, format, first)))
#else
#define GASNETT_PRINTF_(format, first)
#endif

#if !defined(GASNETT_USE_BUILTIN_EXPECT) || GASNETT_USE_BUILTIN_EXPECT
#define GASNETT_PREDICT_TRUE(condition) __builtin_expect(!!(condition), 1)
#define GASNETT_PREDICT_FALSE(condition) __builtin_expect(!!(condition), 0)
#else
#define GASNETT_PREDICT_TRUE(condition) (!!(condition))
#define GASNETT_PREDICT_FALSE(condition) (!!(condition))
#endif

#if !defined(GASNETT_USE_BUILTIN_CONSTANT_P) || GASNETT_USE_BUILTIN_CONSTANT_P
#define gasnett_constant_p(expression) __builtin_constant_p(expression)
#else
#define gasnett_constant_p(expression) 0
#endif

#if !defined(GASNETT_USE_BUILTIN_UNREACHABLE) || GASNETT_USE_BUILTIN_UNREACHABLE
#define GASNETT_UNREACHABLE_() __builtin_unreachable()
#else
#define GASNETT_UNREACHABLE_() ((void)0)
#endif

#ifdef GASNETT_USE_RESTRICT
#define GASNETT_RESTRICT GASNETT_USE_RESTRICT
#else
#define GASNETT_RESTRICT __restrict__
#endif

#ifndef GASNETT_USE_PRAGMA_GCC_DIAGNOSTIC
#define GASNETT_USE_PRAGMA_GCC_DIAGNOSTIC 1
#endif

#define GASNETT_HOT __attribute__((__hot__))
#define GASNETT_COLD __attribute__((__cold__))
#define GASNETT_FALLTHROUGH __attribute__((__fallthrough__));
#define GASNETT_INLINE(name) static __inline__ GASNETT_ALWAYS_INLINE_
#define GASNETT_NEVER_INLINE(name, declarator) GASNETT_NO_INLINE_ declarator
#define GASNETT_FORMAT_PRINTF(name, format, first, declarator) \
    GASNETT_PRINTF_(format, first) declarator
#define GASNETT_FORMAT_PRINTF_FUNCPTR GASNETT_FORMAT_PRINTF

/* For compilers that want pragmas where these have attributes. */
#define GASNETT_NORETURNP(name)
#define GASNETT_MALLOCP(name)
#define GASNETT_PUREP(name)
#define GASNETT_CONSTP(name)

#ifndef if_pf
#define if_pf(condition) if (GASNETT_PREDICT_FALSE(condition))
#define if_pt(condition) if (GASNETT_PREDICT_TRUE(condition))
#endif

#define GASNETT_IDENT(name, text) GASNETT_USED volatile char name[] = text

#define GASNETT_UNUSED_ARGS1(a) ((void)(a))
#define GASNETT_UNUSED_ARGS2(a, b) ((void)(a), (void)(b))
#define GASNETT_UNUSED_ARGS3(a, b, c) ((void)(a), GASNETT_UNUSED_ARGS2(b, c))
#define GASNETT_UNUSED_ARGS4(a, ...) ((void)(a), GASNETT_UNUSED_ARGS3(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS5(a, ...) ((void)(a), GASNETT_UNUSED_ARGS4(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS6(a, ...) ((void)(a), GASNETT_UNUSED_ARGS5(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS7(a, ...) ((void)(a), GASNETT_UNUSED_ARGS6(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS8(a, ...) ((void)(a), GASNETT_UNUSED_ARGS7(__VA_ARGS__))

/* Discards even a result that the compiler insists on. */
#define gasnett_unused_result(expression) ((void)!(expression))

#define GASNETT_LINE_ __FILE__ ":" _STRINGIFY(__LINE__)

/* Clients take these from GASNet. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#ifndef PRIuSZ
#define PRIuSZ "zu"
#define PRIdSZ "zd"
#define PRIxSZ "zx"
#define PRIdPD "td"
#endif
#ifndef _CONCAT
#define _CONCAT_HELPER(a, b) a##b
#define _CONCAT(a, b) _CONCAT_HELPER(a, b)
#endif
