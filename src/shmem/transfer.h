/* Puts and gets, behind their typed entry points. Sizes are in bytes. */
#pragma once

#include "shmem/address.h"

void put(void *dest, const void *source, size_t size, int pe, shmem_ctx_t ctx, const char *call);
void get(void *dest, const void *source, size_t size, int pe, shmem_ctx_t ctx, const char *call);
void put_nbi(void *dest, const void *source, size_t size, int pe, shmem_ctx_t ctx,
             const char *call);
void get_nbi(void *dest, const void *source, size_t size, int pe, shmem_ctx_t ctx,
             const char *call);

void put_signal(void *dest, const void *source, size_t size, int pe, shmem_ctx_t ctx,
                const char *call, uint64_t *signal, uint64_t value, int op, bool is_blocking);

/* Strides and blocks are in elements of `element` bytes. */
void put_strided(void *dest, const void *source, ptrdiff_t dest_stride, ptrdiff_t source_stride,
                 size_t block, size_t count, int pe, shmem_ctx_t ctx, const char *call,
                 size_t element);
void get_strided(void *dest, const void *source, ptrdiff_t dest_stride, ptrdiff_t source_stride,
                 size_t block, size_t count, int pe, shmem_ctx_t ctx, const char *call,
                 size_t element);

/* A value that fits a register stays in one, so the fast path needs no stack frame. */
void put_word(void *dest, uint64_t word, size_t size, int pe, shmem_ctx_t ctx, const char *call);
uint64_t get_word(const void *source, size_t size, int pe, shmem_ctx_t ctx, const char *call);

HW_INLINE void put_value(void *dest, const void *value, size_t size, int pe, shmem_ctx_t ctx,
                         const char *call) {
    char *direct;
    uint64_t word = 0;
    if (size > sizeof word) {
        put(dest, value, size, pe, ctx, call);
    } else if (HW_LIKELY(find_direct(dest, size, pe, ctx, &direct))) {
        memcpy(direct, value, size);
    } else {
        memcpy(&word, value, size);
        put_word(dest, word, size, pe, ctx, call);
    }
}

/* Returns `value`. */
HW_INLINE void *get_value(void *value, const void *source, size_t size, int pe, shmem_ctx_t ctx,
                          const char *call) {
    char *direct;
    if (size > sizeof(uint64_t))
        get(value, source, size, pe, ctx, call);
    else if (HW_LIKELY(find_direct(source, size, pe, ctx, &direct)))
        memcpy(value, direct, size);
    else
        memcpy(value, &(uint64_t){get_word(source, size, pe, ctx, call)}, size);
    return value;
}
