/* Random nests of every constructor against the standard's own model, the type map.
 * Ranks: 2 */
#include "support/check.h"
#include "support/random.h"

#include <limits.h>
#include <mpi.h>
#include <string.h>

enum { MOST = 4, DEPTH = 3, DIMENSIONS = 3 };

struct entry {
    long offset;
    int size;
};

struct map {
    MPI_Datatype type;
    struct entry *entries;
    int count, size, alignment;
    bool marked; /* the bounds come from markers */
    long lb, ub;
};

static uint64_t seed = 1;

static int between(int low, int high) {
    return low + (int)random_below(&seed, (size_t)(high - low) + 1);
}

static long extent_of(const struct map *map) {
    return map->ub - map->lb;
}

static void map_add(struct map *map, long offset, const struct map *item, int copies) {
    for (int copy = 0; copy < copies; copy++, offset += extent_of(item)) {
        bool first = item->marked ? !map->marked : map->count == 0;
        if (item->marked || (item->count && !map->marked)) {
            map->lb = first || offset + item->lb < map->lb ? offset + item->lb : map->lb;
            map->ub = first || offset + item->ub > map->ub ? offset + item->ub : map->ub;
        }
        map->marked |= item->marked;
        size_t room = (size_t)map->count + (size_t)item->count + 1;
        map->entries = realloc(map->entries, room * sizeof *map->entries);
        for (int i = 0; i < item->count; i++)
            map->entries[map->count++] =
                (struct entry){offset + item->entries[i].offset, item->entries[i].size};
        map->size += item->size;
        map->alignment = item->alignment > map->alignment ? item->alignment : map->alignment;
    }
}

static void map_resize(struct map *map, long lb, long extent) {
    map->marked = true;
    map->lb = lb;
    map->ub = lb + extent;
}

static void map_free(struct map map) {
    MPI_Type_free(&map.type);
    free(map.entries);
}

static struct map leaf(void) {
    const MPI_Datatype named[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE};
    int which = between(0, 3), size = 1 << which;
    struct map map = {.count = 1, .size = size, .alignment = size, .ub = size};
    map.entries = malloc(sizeof *map.entries);
    map.entries[0] = (struct entry){0, size};
    MPI_Type_dup(named[which], &map.type);
    return map;
}

static struct map vector(const struct map *old) {
    struct map map = {0};
    int count = between(0, 7), length = between(0, MOST), stride = between(-6, 6);
    int form = between(0, 2);
    if (form == 0)
        MPI_Type_contiguous(count * length, old->type, &map.type);
    else if (form == 1)
        MPI_Type_vector(count, length, stride, old->type, &map.type);
    else
        MPI_Type_create_hvector_c(count, length, stride * 5, old->type, &map.type);
    long steps[] = {length * extent_of(old), stride * extent_of(old), stride * 5};
    for (int i = 0; i < count; i++)
        map_add(&map, i * steps[form], old, length);
    return map;
}

static struct map indexed(const struct map *old) {
    struct map map = {0};
    int count = between(0, MOST), form = between(0, 3), lengths[MOST], places[MOST];
    MPI_Aint offsets[MOST];
    for (int i = 0; i < MOST; i++) {
        lengths[i] = form < 2 || i == 0 ? between(0, MOST) : lengths[0];
        places[i] = between(-20, 20);
        offsets[i] = places[i] * (form % 2 ? 3 : extent_of(old));
    }
    if (form == 0)
        MPI_Type_indexed(count, lengths, places, old->type, &map.type);
    else if (form == 1)
        MPI_Type_create_hindexed(count, lengths, offsets, old->type, &map.type);
    else if (form == 2)
        MPI_Type_create_indexed_block(count, lengths[0], places, old->type, &map.type);
    else
        MPI_Type_create_hindexed_block(count, lengths[0], offsets, old->type, &map.type);
    for (int i = 0; i < count; i++)
        map_add(&map, offsets[i], old, lengths[i]);
    return map;
}

struct axis {
    int size, start, length; /* of a subarray */
    int block, processes, coordinate;
};

/* Visits every element of the array, and keeps those that each axis selects. */
static void add_selected(struct map *map, const struct map *old, const struct axis *axes, int ndims,
                         int order) {
    int total = 1;
    for (int i = 0; i < ndims; i++)
        total *= axes[i].size;
    for (int element = 0; element < total; element++) {
        bool selected = true;
        for (int i = 0, rest = element; i < ndims; i++) {
            const struct axis *axis = &axes[order == MPI_ORDER_C ? ndims - 1 - i : i];
            int at = rest % axis->size;
            rest /= axis->size;
            selected &= axis->block ? at / axis->block % axis->processes == axis->coordinate
                                    : at >= axis->start && at < axis->start + axis->length;
        }
        map_add(map, element * extent_of(old), old, selected);
    }
    map_resize(map, 0, total * extent_of(old));
}

static struct map subarray(const struct map *old, int ndims, int order) {
    struct map map = {0};
    struct axis axes[DIMENSIONS];
    int sizes[DIMENSIONS], lengths[DIMENSIONS], starts[DIMENSIONS];
    for (int i = 0; i < ndims; i++) {
        sizes[i] = between(1, MOST);
        lengths[i] = between(1, sizes[i]);
        starts[i] = between(0, sizes[i] - lengths[i]);
        axes[i] = (struct axis){.size = sizes[i], .start = starts[i], .length = lengths[i]};
    }
    MPI_Type_create_subarray(ndims, sizes, lengths, starts, order, old->type, &map.type);
    add_selected(&map, old, axes, ndims, order);
    return map;
}

static struct map darray(const struct map *old, int ndims, int order) {
    struct map map = {0};
    struct axis axes[DIMENSIONS];
    int sizes[DIMENSIONS], kinds[DIMENSIONS], arguments[DIMENSIONS], grid[DIMENSIONS];
    int size = 1, rank = 0;
    for (int i = 0; i < ndims; i++) {
        int form = between(0, 3);
        sizes[i] = between(1, 7);
        grid[i] = form == 0 ? 1 : between(1, 3);
        int blocks[] = {sizes[i], (sizes[i] + grid[i] - 1) / grid[i], 1, between(1, 3)};
        kinds[i] =
            form < 2 ? (form ? MPI_DISTRIBUTE_BLOCK : MPI_DISTRIBUTE_NONE) : MPI_DISTRIBUTE_CYCLIC;
        arguments[i] = form == 3 ? blocks[3] : MPI_DISTRIBUTE_DFLT_DARG;
        axes[i] = (struct axis){sizes[i], 0, 0, blocks[form], grid[i], between(0, grid[i] - 1)};
        size *= grid[i];
        rank = rank * grid[i] + axes[i].coordinate;
    }
    MPI_Type_create_darray(size, rank, ndims, sizes, kinds, arguments, grid, order, old->type,
                           &map.type);
    add_selected(&map, old, axes, ndims, order);
    return map;
}

static struct map random_map(int depth);

static struct map structure(int depth) {
    struct map map = {0}, members[MOST];
    int count = between(1, MOST), lengths[MOST];
    MPI_Aint offsets[MOST];
    MPI_Datatype types[MOST];
    for (int i = 0; i < count; i++) {
        members[i] = random_map(between(0, depth));
        types[i] = members[i].type;
        lengths[i] = between(0, 3);
        offsets[i] = between(-50, 200);
        map_add(&map, offsets[i], &members[i], lengths[i]);
    }
    MPI_Type_create_struct(count, lengths, offsets, types, &map.type);
    while (!map.marked && map.count && extent_of(&map) % map.alignment)
        map.ub++;
    for (int i = 0; i < count; i++)
        map_free(members[i]);
    return map;
}

static struct map random_map(int depth) {
    if (depth == 0)
        return leaf();
    int form = between(0, 7), ndims = between(1, DIMENSIONS);
    int order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    if (form >= 6)
        return structure(depth - 1);
    struct map old = random_map(depth - 1), map = {0};
    if (form <= 1) {
        map = vector(&old);
    } else if (form == 2) {
        map = indexed(&old);
    } else if (form <= 4) {
        map = form == 3 ? subarray(&old, ndims, order) : darray(&old, ndims, order);
    } else {
        map_add(&map, 0, &old, 1);
        map_resize(&map, between(-9, 9), between(-9, 40));
        MPI_Type_create_resized(old.type, map.lb, extent_of(&map), &map.type);
    }
    map_free(old);
    return map;
}

static void true_bounds(const struct map *map, long *low, long *high) {
    *low = map->count ? LONG_MAX : 0;
    *high = map->count ? LONG_MIN : 0;
    for (int i = 0; i < map->count; i++) {
        long offset = map->entries[i].offset, end = offset + map->entries[i].size;
        *low = offset < *low ? offset : *low;
        *high = end > *high ? end : *high;
    }
}

static void check_measures(const struct map *map) {
    int size;
    long low, high;
    MPI_Aint lb, extent;
    MPI_Type_size(map->type, &size);
    CHECK_EQUAL(size, map->size);
    MPI_Type_get_extent(map->type, &lb, &extent);
    CHECK_EQUAL(lb, map->lb);
    CHECK_EQUAL(extent, extent_of(map));
    MPI_Type_get_true_extent(map->type, &lb, &extent);
    true_bounds(map, &low, &high);
    CHECK_EQUAL(lb, low);
    CHECK_EQUAL(extent, high - low);
}

static void check_counts(const struct map *stream, MPI_Datatype type, int item_size) {
    int elements = between(0, stream->count), bytes = 0, got;
    for (int i = 0; i < elements; i++)
        bytes += stream->entries[i].size;
    MPI_Status status = {0};
    MPI_Status_set_elements(&status, type, elements);
    MPI_Get_count(&status, MPI_BYTE, &got);
    CHECK_EQUAL(got, bytes);
    MPI_Get_count(&status, type, &got);
    CHECK_EQUAL(got, bytes == 0 ? 0 : (bytes % item_size ? MPI_UNDEFINED : bytes / item_size));
    MPI_Get_elements(&status, type, &got);
    CHECK_EQUAL(got, elements);
    if (elements < stream->count && stream->entries[elements].size > 1) {
        MPI_Status_set_elements(&status, MPI_BYTE, bytes + 1);
        MPI_Get_elements(&status, type, &got);
        CHECK_EQUAL(got, MPI_UNDEFINED);
    }
}

/* Entries may overlap, which is harmless here: every copy of a byte has the same value. */
static void check_data(const struct map *stream, MPI_Datatype type, int count, int rank) {
    long low, high;
    true_bounds(stream, &low, &high);
    size_t span = (size_t)(high - low), size = (size_t)stream->size;
    char *memory = calloc(span + 1, 1), *copy = calloc(span + 1, 1), *sparse = calloc(span + 1, 1);
    char *packed = malloc(size + 1), *native = malloc(size + 1), *swapped = malloc(size + 1);
    pattern_fill(memory, span, seed);
    for (int i = 0, at = 0; i < stream->count; at += stream->entries[i++].size) {
        for (int k = 0; k < stream->entries[i].size; k++) {
            long place = stream->entries[i].offset + k - low;
            sparse[place] = native[at + k] = memory[place];
            swapped[at + stream->entries[i].size - 1 - k] = memory[place];
        }
    }
    int position = 0;
    MPI_Pack(memory - low, count, type, packed, (int)size, &position, MPI_COMM_SELF);
    CHECK(position == (int)size && memcmp(packed, native, size) == 0);
    MPI_Unpack(packed, (int)size, &(int){0}, copy - low, count, type, MPI_COMM_SELF);
    CHECK(memcmp(copy, sparse, span) == 0);

    MPI_Aint end = 0;
    MPI_Pack_external("external32", memory - low, count, type, packed, (MPI_Aint)size, &end);
    CHECK(end == (MPI_Aint)size && memcmp(packed, swapped, size) == 0);
    memset(copy, 0, span);
    MPI_Unpack_external("external32", packed, end, &(MPI_Aint){0}, copy - low, count, type);
    CHECK(memcmp(copy, sparse, span) == 0);

    memset(copy, 0, span);
    MPI_Sendrecv(memory - low, count, type, 1 - rank, 0, copy - low, count, type, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(memcmp(copy, sparse, span) == 0);
    free(memory), free(copy), free(sparse), free(packed), free(native), free(swapped);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 1500; round++) {
        struct map map = random_map(between(1, DEPTH)), stream = {0};
        int count = between(0, map.count < 100 ? 40 : 2);
        check_measures(&map);
        MPI_Type_commit(&map.type);
        map_add(&stream, 0, &map, count);
        check_counts(&stream, map.type, map.size);
        if (labs(extent_of(&map)) < 100000)
            check_data(&stream, map.type, count, rank);
        free(stream.entries);
        map_free(map);
    }
    return MPI_Finalize();
}
