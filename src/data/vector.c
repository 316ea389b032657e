#include "data/vector.h"

enum hw_vector_level hw_vector_level;

#if defined(__x86_64__)
__attribute__((constructor)) static void choose_vector_level(void) {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2"))
        hw_vector_level = HW_VECTOR_AVX2;
    /* VBMI2 also marks the processors that no longer slow their clock for wide moves. */
    if (__builtin_cpu_supports("avx512vbmi2"))
        hw_vector_level = HW_VECTOR_AVX512;
}
#endif
