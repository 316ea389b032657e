/* The C library turns to a string instruction from 2 KiB. While the lines are in the core's own
 * caches, stores of whole lines take a third less time. */
#include "data/zero.h"

#include "data/vector.h"

enum { SHORTEST = 2 * HW_KIB, LONGEST = HW_MIB };

typedef uint64_t line HW_VECTOR(HW_CACHE_LINE);

HW_AVX512 static void zero_lines(char *to, size_t size) {
    size_t last = size - sizeof(line);
    *(line *)to = (line){0};
    for (size_t at = sizeof(line) - (uintptr_t)to % sizeof(line); at < last; at += sizeof(line)) {
        *(line *)(to + at) = (line){0};
        __asm__("" : "+r"(at)); /* keeps the loop from becoming a call to memset */
    }
    *(line *)(to + last) = (line){0};
}

void hw_zero(void *to, size_t size) {
    if (size >= SHORTEST && size <= LONGEST && hw_vector_level >= HW_VECTOR_AVX512)
        zero_lines(to, size);
    else
        memset(to, 0, size);
}
