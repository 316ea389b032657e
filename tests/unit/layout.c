/* Random nested layouts against a model that lists the address of every byte. */
#include "data/layout.h"
#include "data/vector.h"
#include "support/random.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 20000, WIDEST_SPAN = 1 << 20 };

struct model {
    const struct hw_layout *layout;
    ptrdiff_t *bytes;
    size_t size;
};

static uint64_t seed = 1;

static void model_free(struct model model) {
    hw_layout_release(model.layout);
    free(model.bytes);
}

static void model_add(struct model *model, ptrdiff_t offset, const struct model *item, size_t count,
                      ptrdiff_t stride) {
    model->bytes = realloc(model->bytes, (model->size + count * item->size + 1) * sizeof offset);
    for (size_t copy = 0; copy < count; copy++)
        for (size_t i = 0; i < item->size; i++)
            model->bytes[model->size++] = offset + (ptrdiff_t)copy * stride + item->bytes[i];
}

static struct model plain_model(size_t size) {
    struct model model = {.layout = hw_layout_bytes(size)};
    model_add(&model, 0, &(struct model){.bytes = &(ptrdiff_t){0}, .size = 1}, size, 1);
    return model;
}

static ptrdiff_t random_gap(void) {
    return random_below(&seed, 2) ? 0 : (ptrdiff_t)random_size(&seed, 5);
}

/* No two bytes coincide, and the extent is at least the span, so that unpacking is well defined. */
static struct model random_model(int depth) {
    if (depth == 0)
        return plain_model(random_below(&seed, 2) ? (size_t)1 << random_below(&seed, 6)
                                                  : random_size(&seed, 10));
    struct model model = {.bytes = malloc(sizeof *model.bytes)};
    struct hw_layout_builder builder = {0};
    struct model item = random_model(depth - 1);
    bool even = random_below(&seed, 2), backwards = random_below(&seed, 4) == 0;
    ptrdiff_t origin = (ptrdiff_t)random_below(&seed, 64) - 32, used = 0, gap = 0, stride = 0;
    size_t count = 0, pieces = 1 + random_size(&seed, 6);
    for (size_t piece = 0; piece < pieces; piece++) {
        if (!even && random_below(&seed, 4) == 0) {
            model_free(item);
            item = random_model((int)random_below(&seed, (size_t)depth));
        }
        if (piece == 0 || !even) {
            count = random_below(&seed, 2) ? 1 : random_size(&seed, 6);
            stride = item.layout->extent + random_gap();
            gap = random_gap();
        }
        ptrdiff_t room = (ptrdiff_t)count * stride;
        if (model.size + count * item.size > MOST_BYTES || used + room > WIDEST_SPAN)
            break;
        ptrdiff_t offset = origin - item.layout->low + (backwards ? -used - stride : used);
        hw_layout_add(&builder, offset, item.layout, count, backwards ? -stride : stride);
        model_add(&model, offset, &item, count, backwards ? -stride : stride);
        used += room + gap;
    }
    model_free(item);
    model.layout = hw_layout_finish(&builder, used);
    return model;
}

/* Some items of a model in memory of their own, with no byte to spare at either end. */
struct sample {
    struct model stream;
    struct hw_buffer buffer;
    struct hw_span span;
    char *memory;
    size_t memory_size;
};

static struct sample sample_of(const struct model *model, size_t count) {
    struct sample sample = {0};
    model_add(&sample.stream, 0, model, count, model->layout->extent);
    sample.buffer = (struct hw_buffer){.size = sample.stream.size, .layout = model->layout};
    sample.span = hw_buffer_span(&sample.buffer);
    sample.memory_size = (size_t)(sample.span.high - sample.span.low);
    sample.memory = malloc(sample.memory_size);
    sample.buffer.base = sample.memory - sample.span.low;
    pattern_fill(sample.memory, sample.memory_size, random_next(&seed));
    return sample;
}

static struct sample random_sample(void) {
    for (;;) {
        struct model model = random_model(1 + (int)random_below(&seed, 3));
        if (model.size == 0) {
            model_free(model);
            continue;
        }
        size_t most = hw_min(MOST_BYTES / model.size, WIDEST_SPAN / (size_t)model.layout->extent);
        struct sample sample = sample_of(&model, 1 + random_below(&seed, hw_max(most, 1)));
        sample.stream.layout = model.layout;
        free(model.bytes);
        return sample;
    }
}

static void sample_free(struct sample sample) {
    model_free(sample.stream);
    free(sample.memory);
}

static void check_packing(const struct sample *sample, size_t offset, size_t size) {
    char *packed = malloc(size), *wanted = malloc(sample->memory_size + size);
    const ptrdiff_t *bytes = sample->stream.bytes + offset;
    for (size_t i = 0; i < size; i++)
        wanted[i] = sample->buffer.base[bytes[i]];
    hw_pack(packed, &sample->buffer, offset, size);
    assert_true(memcmp(packed, wanted, size) == 0);

    pattern_fill(packed, size, random_next(&seed));
    memcpy(wanted, sample->memory, sample->memory_size);
    for (size_t i = 0; i < size; i++)
        wanted[bytes[i] - sample->span.low] = packed[i];
    hw_unpack(&sample->buffer, offset, packed, size);
    assert_true(memcmp(sample->memory, wanted, sample->memory_size) == 0);
    free(packed);
    free(wanted);
}

static void packs_and_unpacks_any_range(void **state) {
    (void)state;
    enum hw_vector_level best = hw_vector_level;
    for (int round = 0; round < 900; round++) {
        struct sample sample = random_sample();
        size_t total = sample.stream.size, offset = random_below(&seed, total);
        hw_vector_level = (enum hw_vector_level)(round % (best + 1));
        check_packing(&sample, 0, total);
        check_packing(&sample, offset, 1 + random_below(&seed, total - offset));
        check_packing(&sample, offset, hw_min(1 + random_size(&seed, 6), total - offset));
        sample_free(sample);
    }
    hw_vector_level = best;
}

/* Many tiny structures, which have a kernel of their own. */
static void packs_small_structures(void **state) {
    (void)state;
    for (int round = 0; round < 500; round++) {
        struct hw_layout_builder builder = {0};
        struct model model = {0}, byte = plain_model(1);
        ptrdiff_t at = 0;
        for (size_t fields = 1 + random_size(&seed, 3); fields; fields--) {
            size_t size = 1 + random_size(&seed, 4);
            hw_layout_add_bytes(&builder, at - 5, size);
            model_add(&model, at - 5, &byte, size, 1);
            at += (ptrdiff_t)(size + random_size(&seed, 3));
        }
        model.layout = hw_layout_finish(&builder, at);
        struct sample sample = sample_of(&model, 1 + random_below(&seed, 100));
        size_t offset = random_below(&seed, sample.stream.size);
        check_packing(&sample, offset, sample.stream.size - offset);
        sample_free(sample);
        model_free(model);
        model_free(byte);
    }
}

/* So has one component of an array of pairs, triples or quadruples. */
static void packs_components(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        struct model model = {0}, block = plain_model((size_t)1 << round % 5);
        ptrdiff_t stride = (ptrdiff_t)block.size * (2 + round % 4);
        model.layout = hw_layout_repeat(block.layout, 1, stride);
        model_add(&model, 0, &block, 1, stride);
        struct sample sample = sample_of(&model, 1 + random_below(&seed, 2000 / block.size));
        size_t offset = random_below(&seed, sample.stream.size / 2 + 1);
        check_packing(&sample, offset, sample.stream.size - offset);
        sample_free(sample);
        model_free(model);
        model_free(block);
    }
}

/* And a face of an array whose edges are powers of two. */
static void packs_faces(void **state) {
    (void)state;
    for (int round = 0; round < 40; round++) {
        struct model row = {0}, face = {0}, block = plain_model(4 + 4 * random_below(&seed, 16));
        size_t count = 9 + random_below(&seed, 7);
        ptrdiff_t stride = 512 << round % 4;
        row.layout = hw_layout_repeat(block.layout, count, stride);
        model_add(&row, 0, &block, count, stride);
        face.layout = hw_layout_repeat(row.layout, 4, 16 * stride);
        model_add(&face, 0, &row, 4, 16 * stride);
        struct sample sample = sample_of(&face, 1);
        size_t offset = random_below(&seed, row.size);
        check_packing(&sample, offset, face.size - offset);
        sample_free(sample);
        model_free(face);
        model_free(row);
        model_free(block);
    }
}

/* Blocks of each class of size in two loops, of which planning writes a short inner one out. */
static void packs_sheets(void **state) {
    (void)state;
    enum hw_vector_level best = hw_vector_level;
    for (size_t round = 0; round < 450; round++) {
        struct model row = {0}, face = {0}, block = plain_model(1 + round / 3);
        size_t count = 1 + random_below(&seed, 24), sheets = 1 + random_below(&seed, 6);
        ptrdiff_t stride = (ptrdiff_t)(block.size + 1 + random_size(&seed, 6));
        ptrdiff_t sheet_stride = (ptrdiff_t)(count + 1) * stride;
        stride = random_below(&seed, 4) ? stride : -stride;
        row.layout = hw_layout_repeat(block.layout, count, stride);
        model_add(&row, 0, &block, count, stride);
        face.layout = hw_layout_repeat(row.layout, sheets, sheet_stride);
        model_add(&face, 0, &row, sheets, sheet_stride);
        struct sample sample = sample_of(&face, 1);
        size_t offset = random_below(&seed, row.size);
        hw_vector_level = (enum hw_vector_level)(round % (best + 1));
        check_packing(&sample, 0, face.size);
        check_packing(&sample, offset, 1 + random_below(&seed, face.size - offset));
        sample_free(sample);
        model_free(face);
        model_free(row);
        model_free(block);
    }
    hw_vector_level = best;
}

/* A layout too large for a core's caches has loops of its own, which prefetch. */
static void packs_pieces_of_vast_layouts(void **state) {
    (void)state;
    enum { VAST = 3 * HW_MIB, PIECE = 3000, ROOM = 32 * PIECE };
    static char memory[ROOM], wanted[ROOM], packed[PIECE];
    for (size_t size = 1; size < 300; size++) {
        size_t count = size % 2 ? VAST / size : 2 + random_below(&seed, 30);
        size_t stride = size + 1 + random_below(&seed, size + 3), sheet = (count + 1) * stride;
        const struct hw_layout *block = hw_layout_bytes(size);
        const struct hw_layout *row = hw_layout_repeat(block, count, (ptrdiff_t)stride);
        const struct hw_layout *face = hw_layout_repeat(row, VAST / row->size, (ptrdiff_t)sheet);
        struct hw_buffer buffer = hw_items(memory, 1, face);
        size_t offset = random_below(&seed, PIECE);
        char given[PIECE];
        pattern_fill(given, PIECE, size);
        for (size_t i = 0, at = offset; i < PIECE; i++, at++)
            wanted[at / row->size * sheet + at % row->size / size * stride + at % size] = given[i];
        hw_unpack(&buffer, offset, given, PIECE);
        assert_true(memcmp(memory, wanted, ROOM) == 0);
        hw_pack(packed, &buffer, offset, PIECE);
        assert_true(memcmp(packed, given, PIECE) == 0);
        hw_layout_release(block);
        hw_layout_release(row);
        hw_layout_release(face);
    }
}

static void check_blocks(const struct sample *sample, const struct hw_buffer *buffer) {
    size_t at = random_below(&seed, buffer->size);
    assert_ptr_equal(hw_buffer_address(buffer, at), buffer->base + sample->stream.bytes[at]);
    while (at < buffer->size) {
        struct iovec blocks[5];
        size_t count = HW_COUNT_OF(blocks);
        size_t end = at + hw_buffer_blocks(buffer, at, buffer->size - at, blocks, &count);
        assert_true(end == buffer->size || count == HW_COUNT_OF(blocks));
        bool right = true;
        for (size_t i = 0; i < count; i++) {
            char *block = blocks[i].iov_base;
            right &= i == 0 || block != (char *)blocks[i - 1].iov_base + blocks[i - 1].iov_len;
            for (size_t k = 0; k < blocks[i].iov_len; k++)
                right &= block + k == buffer->base + sample->stream.bytes[at++];
        }
        assert_true(right && at == end);
    }
}

/* Returns how many blocks it has checked. */
static size_t check_column(const struct sample *sample) {
    size_t size = sample->buffer.size, at = random_below(&seed, size);
    struct hw_column column = {0};
    for (; at < size && !(column = hw_buffer_column(&sample->buffer, at, size - at)).count; at++)
        continue;
    assert_true(column.count * column.size <= size - at);
    bool right = true;
    for (size_t i = 0; i < column.count; i++)
        for (size_t k = 0; k < column.size; k++)
            right &= (char *)column.first + (ptrdiff_t)i * column.stride + k ==
                     sample->buffer.base + sample->stream.bytes[at++];
    assert_true(right);
    return column.count;
}

static void finds_columns(void **state) {
    (void)state;
    size_t blocks = 0;
    for (int round = 0; round < 200; round++) {
        struct sample sample = random_sample();
        blocks += check_column(&sample);
        sample_free(sample);
    }
    assert_true(blocks > 200);
}

static void tells_where_bytes_lie(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        struct sample sample = random_sample();
        ptrdiff_t low = PTRDIFF_MAX, high = PTRDIFF_MIN;
        for (size_t i = 0; i < sample.stream.size; i++) {
            low = sample.stream.bytes[i] < low ? sample.stream.bytes[i] : low;
            high = sample.stream.bytes[i] > high ? sample.stream.bytes[i] : high;
        }
        assert_true(sample.span.low == low && sample.span.high == high + 1);
        check_blocks(&sample, &sample.buffer);

        size_t size;
        void *encoded = hw_layout_encode(sample.buffer.layout, &size);
        struct hw_buffer decoded = sample.buffer;
        decoded.layout = hw_layout_decode(encoded);
        check_blocks(&sample, &decoded);
        hw_layout_release(decoded.layout);
        free(encoded);
        sample_free(sample);
    }
}

static void copies_between_layouts(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        struct sample to = random_sample(), from = random_sample();
        size_t size = hw_min(to.stream.size, from.stream.size);
        char *wanted = memcpy(malloc(to.memory_size), to.memory, to.memory_size);
        for (size_t i = 0; i < size; i++)
            wanted[to.stream.bytes[i] - to.span.low] = from.buffer.base[from.stream.bytes[i]];
        hw_buffer_copy(&to.buffer, &from.buffer, size);
        assert_true(memcmp(to.memory, wanted, to.memory_size) == 0);
        free(wanted);
        sample_free(to);
        sample_free(from);
    }
}

static void plans_stay_short(void **state) {
    (void)state;
    const size_t many = (size_t)1 << 20;
    const struct hw_layout *word = hw_layout_bytes(8);
    const struct hw_layout *dense = hw_layout_repeat(word, many * many, 8);
    assert_null(hw_items(NULL, 3, dense).layout);

    struct hw_layout_builder builder = {0};
    for (ptrdiff_t i = 0; i < 1000; i++)
        hw_layout_add_bytes(&builder, i * 24, 8);
    const struct hw_layout *line = hw_layout_finish(&builder, 24000);
    const struct hw_layout *plane = hw_layout_repeat(line, many, 24000);
    assert_true(plane->parts == 1 && !plane->inners && plane->size == 8000 * many);

    struct hw_buffer buffer = hw_items(NULL, many, plane);
    assert_int_equal(hw_buffer_address(&buffer, buffer.size - 1), 24000 * many * many - 17);
    hw_layout_release(word);
    hw_layout_release(dense);
    hw_layout_release(line);
    hw_layout_release(plane);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packs_and_unpacks_any_range),
        cmocka_unit_test(packs_small_structures),
        cmocka_unit_test(packs_components),
        cmocka_unit_test(packs_faces),
        cmocka_unit_test(packs_pieces_of_vast_layouts),
        cmocka_unit_test(packs_sheets),
        cmocka_unit_test(tells_where_bytes_lie),
        cmocka_unit_test(finds_columns),
        cmocka_unit_test(copies_between_layouts),
        cmocka_unit_test(plans_stay_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
