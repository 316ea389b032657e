/* What is sent, where it lies, and how it is checked. */
#include "soak.h"

#include <stdlib.h>
#include <unistd.h>

enum { NOISE_STARTS = 1 << 20 };

static uint64_t *table;

void noise_start(void) {
    size_t words = (NOISE_STARTS + MAX_SIZE) / sizeof *table;
    uint64_t state = 0;
    table = malloc(words * sizeof *table);
    for (size_t i = 0; i < words; i++)
        table[i] = random_next(&state);
}

const char *noise(uint64_t key) {
    return (const char *)table + key % NOISE_STARTS;
}

uint64_t key_for(const struct worker *worker, int first, int second) {
    uint64_t state = worker->key + ((uint64_t)first << 32) + (uint32_t)second;
    return random_next(&state);
}

size_t draw_size(uint64_t *state, size_t limit) {
    static const size_t edges[] = {40,       64,       1 << 10,   8 << 10,   16 << 10,
                                   32 << 10, 64 << 10, 128 << 10, 512 << 10, 640 << 10};
    size_t size = random_size(state, random_below(state, 8) ? 16 : 22);
    if (random_below(state, 4) == 0)
        size = edges[random_below(state, COUNT_OF(edges))] - 2 + random_below(state, 5);
    return size % limit;
}

/* Long enough, at times, for the other ranks to fall asleep. */
void maybe_pause(struct worker *worker) {
    if (own_below(worker, 16) == 0)
        usleep((useconds_t)random_size(&worker->own, 13));
}

void expect_bytes(const void *got, const void *wanted, size_t size, const char *file, int line) {
    if (!memcmp(got, wanted, size))
        return;
    const unsigned char *left = got, *right = wanted;
    size_t at = 0;
    while (at + 1 < size && left[at] == right[at])
        at++;
    fail(file, line, "byte %zu of %zu is %#x, not %#x", at, size, left[at], right[at]);
}

void expect_untouched(const void *got, size_t size, const char *file, int line) {
    const unsigned char *bytes = got;
    if (size && (bytes[0] != UNTOUCHED || memcmp(bytes, bytes + 1, size - 1) != 0))
        fail(file, line, "a gap or margin of %zu bytes was written", size);
}

static void allocate(struct worker *worker, struct buffer *buffer) {
    size_t offset = MARGIN + (size_t)(own_below(worker, 2) ? own_below(worker, MARGIN) : 0);
    size_t total = offset + buffer->extent + MARGIN;
    buffer->is_mapped = own_below(worker, 4) == 0;
    if (buffer->is_mapped)
        MPI_Alloc_mem((MPI_Aint)total, MPI_INFO_NULL, &buffer->memory);
    else
        buffer->memory = malloc(total);
    EXPECT(buffer->memory);
    memset(buffer->memory, UNTOUCHED, total);
    buffer->data = buffer->memory + offset;
}

struct buffer buffer_plain(struct worker *worker, size_t size) {
    struct buffer buffer = {.count = (int)size, .type = MPI_BYTE, .size = size, .extent = size};
    buffer.block = buffer.stride = size + 1;
    allocate(worker, &buffer);
    return buffer;
}

static MPI_Datatype type_of_blocks(struct worker *worker, int count, int block, int stride) {
    MPI_Datatype type, one, spaced;
    int way = own_below(worker, 3);
    if (way == 0 && count < 4096) {
        int *places = malloc(sizeof *places * ((size_t)count + 1));
        for (int i = 0; i < count; i++)
            places[i] = i * stride;
        MPI_Type_create_indexed_block(count, block, places, MPI_BYTE, &type);
        free(places);
    } else if (way == 1) {
        MPI_Type_contiguous(block, MPI_BYTE, &one);
        MPI_Type_create_resized(one, 0, stride, &spaced);
        MPI_Type_contiguous(count, spaced, &type);
        MPI_Type_free(&one);
        MPI_Type_free(&spaced);
    } else {
        MPI_Type_vector(count, block, stride, MPI_BYTE, &type);
    }
    return type;
}

/* Whole blocks, and then what is left as a shorter one. */
struct buffer buffer_any(struct worker *worker, size_t size) {
    if (own_below(worker, 3))
        return buffer_plain(worker, size);
    size_t block = own_below(worker, 2) ? (size_t)1 << own_below(worker, 7)
                                        : 1 + random_size(&worker->own, 14);
    block += size / (32 << 10) / 8 * 8;
    size_t stride = block + (own_below(worker, 2) ? block : (size_t)own_below(worker, 9));
    size_t count = size / block, rest = size % block;
    struct buffer buffer = {.count = 1, .size = size, .block = block, .stride = stride};
    buffer.extent = count * stride + rest;
    MPI_Datatype parts[] = {type_of_blocks(worker, (int)count, (int)block, (int)stride), MPI_BYTE};
    MPI_Type_create_struct(2, (int[]){1, (int)rest}, (MPI_Aint[]){0, (MPI_Aint)(count * stride)},
                           parts, &buffer.type);
    MPI_Type_commit(&buffer.type);
    MPI_Type_free(&parts[0]);
    allocate(worker, &buffer);
    return buffer;
}

static size_t block_at(const struct buffer *buffer, size_t done) {
    return buffer->size - done < buffer->block ? buffer->size - done : buffer->block;
}

void buffer_fill(const struct buffer *buffer, const char *bytes) {
    char *place = buffer->data;
    for (size_t done = 0; done < buffer->size; done += buffer->block, place += buffer->stride)
        memcpy(place, bytes + done, block_at(buffer, done));
}

void buffer_free(struct buffer *buffer) {
    if (buffer->type != MPI_BYTE)
        MPI_Type_free(&buffer->type);
    if (buffer->is_mapped)
        MPI_Free_mem(buffer->memory);
    else
        free(buffer->memory);
}

void buffer_finish(struct buffer *buffer, const char *bytes, const char *file, int line) {
    char *place = buffer->data;
    for (size_t done = 0; done < buffer->size; done += buffer->block, place += buffer->stride) {
        expect_bytes(place, bytes + done, block_at(buffer, done), file, line);
        memset(place, UNTOUCHED, block_at(buffer, done));
    }
    expect_untouched(buffer->data - MARGIN, buffer->extent + 2 * MARGIN, file, line);
    buffer_free(buffer);
}
