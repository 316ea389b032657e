/* Uniform names for the compiler, system and processor. Those that do not apply are undefined. */
#pragma once

#ifndef _STRINGIFY
#define _STRINGIFY_HELPER(text) #text
#define _STRINGIFY(text) _STRINGIFY_HELPER(text)
#endif

/* Most compilers also claim to be GCC, so it comes last. */
#if defined(__INTEL_COMPILER)
#define PLATFORM_COMPILER_INTEL 1
#define PLATFORM_COMPILER_FAMILYNAME INTEL
#define PLATFORM_COMPILER_VERSION \
    PLATFORM_COMPILER_VERSION_INT(__INTEL_COMPILER, __INTEL_COMPILER_UPDATE, 0)
#ifdef __cplusplus
#define PLATFORM_COMPILER_INTEL_CXX 1
#else
#define PLATFORM_COMPILER_INTEL_C 1
#endif

#elif defined(__NVCOMPILER)
#define PLATFORM_COMPILER_NVHPC 1
#define PLATFORM_COMPILER_FAMILYNAME NVHPC
#define PLATFORM_COMPILER_VERSION                                             \
    PLATFORM_COMPILER_VERSION_INT(__NVCOMPILER_MAJOR__, __NVCOMPILER_MINOR__, \
                                  __NVCOMPILER_PATCHLEVEL__)
#ifdef __cplusplus
#define PLATFORM_COMPILER_NVHPC_CXX 1
#else
#define PLATFORM_COMPILER_NVHPC_C 1
#endif

#elif defined(__clang__)
#define PLATFORM_COMPILER_CLANG 1
#define PLATFORM_COMPILER_FAMILYNAME CLANG
#define PLATFORM_COMPILER_VERSION \
    PLATFORM_COMPILER_VERSION_INT(__clang_major__, __clang_minor__, __clang_patchlevel__)
#ifdef __cplusplus
#define PLATFORM_COMPILER_CLANG_CXX 1
#else
#define PLATFORM_COMPILER_CLANG_C 1
#endif

#else
#define PLATFORM_COMPILER_GNU 1
#define PLATFORM_COMPILER_FAMILYNAME GNU
#define PLATFORM_COMPILER_VERSION \
    PLATFORM_COMPILER_VERSION_INT(__GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__)
#ifdef __cplusplus
#define PLATFORM_COMPILER_GNU_CXX 1
#else
#define PLATFORM_COMPILER_GNU_C 1
#endif
#endif

#define PLATFORM_COMPILER_VERSION_STR __VERSION__
#define PLATFORM_COMPILER_IDSTR _STRINGIFY(PLATFORM_COMPILER_FAMILYNAME) " " __VERSION__
#define PLATFORM_COMPILER_VERSION_INT(major, minor, patch) ((major) << 16 | (minor) << 8 | (patch))
#define PLATFORM_COMPILER_VERSION_GT(a, b, c) \
    (PLATFORM_COMPILER_VERSION > PLATFORM_COMPILER_VERSION_INT(a, b, c))
#define PLATFORM_COMPILER_VERSION_EQ(a, b, c) \
    (PLATFORM_COMPILER_VERSION == PLATFORM_COMPILER_VERSION_INT(a, b, c))
#define PLATFORM_COMPILER_VERSION_LT(a, b, c) \
    (PLATFORM_COMPILER_VERSION < PLATFORM_COMPILER_VERSION_INT(a, b, c))
#define PLATFORM_COMPILER_VERSION_GE(a, b, c) (!PLATFORM_COMPILER_VERSION_LT(a, b, c))
#define PLATFORM_COMPILER_VERSION_LE(a, b, c) (!PLATFORM_COMPILER_VERSION_GT(a, b, c))

#ifdef __cplusplus
#define PLATFORM_COMPILER_CXX_LANGLVL __cplusplus
#elif defined(__STDC_VERSION__)
#define PLATFORM_COMPILER_C_LANGLVL __STDC_VERSION__
#endif

#define PLATFORM_OS_LINUX 1
#define PLATFORM_OS_FAMILYNAME LINUX

#define PLATFORM_ARCH_64 1
#define PLATFORM_ARCH_LITTLE_ENDIAN 1
#if defined(__x86_64__)
#define PLATFORM_ARCH_X86_64 1
#define PLATFORM_ARCH_FAMILYNAME X86_64
#elif defined(__aarch64__)
#define PLATFORM_ARCH_AARCH64 1
#define PLATFORM_ARCH_FAMILYNAME AARCH64
#endif
