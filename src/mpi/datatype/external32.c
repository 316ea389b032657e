/* The portable representation: big-endian, IEEE, and with sizes that the standard fixes. */
#include "data/copy.h"
#include "mpi/datatype/datatype.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "external32 is reached by swapping");

#if defined(__x86_64__)
typedef __float128 quadruple;
#else
typedef long double quadruple;
#endif

enum direction { ENCODE, DECODE };

struct cursor {
    char *to;
    const char *from;
    enum direction direction;
};

HW_INLINE void swap_one(char *to, const char *from, size_t size) {
    uint64_t low = 0, high = 0;
    if (size == 16) {
        memcpy(&low, from, 8);
        memcpy(&high, from + 8, 8);
        memcpy(to, (uint64_t[]){__builtin_bswap64(high), __builtin_bswap64(low)}, 16);
        return;
    }
    memcpy(&low, from, size);
    low = __builtin_bswap64(low) >> (64 - 8 * size);
    memcpy(to, &low, size);
}

HW_INLINE void swap_all(struct cursor at, size_t size, size_t count) {
    for (size_t i = 0; i < count; i++)
        swap_one(at.to + i * size, at.from + i * size, size);
}

static void swap(struct cursor at, size_t size, size_t count) {
    if (size == 1)
        hw_copy(at.to, at.from, count);
    else if (size == 2)
        swap_all(at, 2, count);
    else if (size == 4)
        swap_all(at, 4, count);
    else if (size == 8)
        swap_all(at, 8, count);
    else
        swap_all(at, 16, count);
}

/* A long or a wide character keeps only the low half of its `size` bytes. */
HW_INLINE void convert_halved(struct cursor at, size_t size, bool is_signed, size_t count) {
    size_t half = size / 2;
    for (size_t i = 0; i < count; i++) {
        if (at.direction == ENCODE) {
            swap_one(at.to + i * half, at.from + i * size, half);
        } else {
            swap_one(at.to + i * size, at.from + i * half, half);
            memset(at.to + i * size + half, is_signed && at.from[i * half] & 0x80 ? -1 : 0, half);
        }
    }
}

static void convert_long_doubles(struct cursor at, size_t count) {
    for (size_t i = 0; i < count; i++, at.to += sizeof(quadruple), at.from += sizeof(quadruple)) {
        union {
            long double native;
            quadruple external;
            char bytes[sizeof(quadruple)];
        } in, out = {.bytes = {0}};
        if (at.direction == ENCODE) {
            memcpy(in.bytes, at.from, sizeof in);
            out.external = in.native;
            swap_one(at.to, out.bytes, sizeof out);
        } else {
            swap_one(in.bytes, at.from, sizeof in);
            out.native = (long double)in.external;
            memcpy(at.to, out.bytes, sizeof out);
        }
    }
}

static void convert_scalars(struct cursor *at, const struct datatype *type, size_t count) {
    size_t parts = type->family == FAMILY_COMPLEX ? 2 : 1;
    if (type->element == HW_LONG_DOUBLE || type->element == HW_COMPLEX_LONG_DOUBLE)
        convert_long_doubles(*at, count * parts);
    else if (type->size == type->external_size)
        swap(*at, type->size / parts, count * parts);
    else if (type->size == sizeof(long))
        convert_halved(*at, sizeof(long), type->element == HW_INT64, count);
    else
        convert_halved(*at, sizeof(wchar_t), false, count);
    at->to += count * (at->direction == ENCODE ? type->external_size : type->size);
    at->from += count * (at->direction == ENCODE ? type->size : type->external_size);
}

static void convert(struct cursor *at, const struct datatype *type, size_t count) {
    if (count == 0 || type->size == 0)
        return;
    if (type->basic && type->basic->family != FAMILY_PAIR) {
        convert_scalars(at, type->basic, count * type->elements);
        return;
    }
    for (size_t item = 0; item < count; item++)
        for (size_t i = 0; i < type->field_count; i++)
            convert(at, type->fields[i].type, type->fields[i].count);
}

void external32_encode(const struct datatype *type, size_t count, void *external,
                       const void *packed) {
    convert(&(struct cursor){external, packed, ENCODE}, type, count);
}

void external32_decode(const struct datatype *type, size_t count, void *packed,
                       const void *external) {
    convert(&(struct cursor){packed, external, DECODE}, type, count);
}
