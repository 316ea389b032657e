/* Random views, memory types, hints and calls against a serial model of the file, byte for byte.
 * Ranks: 1 2 3 5 */
#include "files.h"
#include "support/random.h"

enum {
    ROUNDS = 120,
    MOST_BYTES = 1 << 13,
    MOST_EXTENT = 1 << 15,
    ROOM = 1 << 18,
    UNTOUCHED = 0xee
};

/* A type of bytes, and where each of them lies. */
struct shape {
    MPI_Datatype type;
    int size, extent;
    int offsets[MOST_BYTES];
};

static void add_copies(struct shape *to, const struct shape *item, int at, int count) {
    for (int copy = 0; copy < count; copy++)
        for (int i = 0; i < item->size; i++)
            to->offsets[to->size++] = at + copy * item->extent + item->offsets[i];
}

static int below(uint64_t *seed, int limit) {
    return (int)random_below(seed, (size_t)limit);
}

/* Repeats the shape evenly or unevenly, unless that makes it too large. */
static void wrap(struct shape *shape, uint64_t *seed) {
    enum { MOST_BLOCKS = 48 };
    int blocks = 1 + below(seed, MOST_BLOCKS), lengths[MOST_BLOCKS], starts[MOST_BLOCKS];
    int length = 1 + below(seed, 3), gap = below(seed, 3), items = 0, end = 0;
    bool is_even = below(seed, 2);
    for (int i = 0; i < blocks; i++) {
        starts[i] = end + (is_even ? (i ? gap : 0) : below(seed, 3));
        lengths[i] = is_even ? length : below(seed, 4) + (i == 0);
        end = starts[i] + lengths[i];
        items += lengths[i];
    }
    if (items * shape->size > MOST_BYTES || end * shape->extent > MOST_EXTENT)
        return;

    static struct shape item;
    item = *shape;
    shape->size = 0;
    shape->extent = end * item.extent + below(seed, 2) * below(seed, 50);
    for (int i = 0; i < blocks; i++)
        add_copies(shape, &item, starts[i] * item.extent, lengths[i]);
    MPI_Datatype inner;
    if (is_even)
        MPI_Type_vector(blocks, length, length + gap, item.type, &inner);
    else
        MPI_Type_indexed(blocks, lengths, starts, item.type, &inner);
    MPI_Type_create_resized(inner, 0, shape->extent, &shape->type);
    MPI_Type_free(&inner);
    MPI_Type_free(&item.type);
}

static void make_shape(struct shape *shape, uint64_t *seed) {
    shape->size = shape->extent = 1 + (int)random_size(seed, 11);
    MPI_Type_contiguous(shape->size, MPI_BYTE, &shape->type);
    for (int i = 0; i < shape->size; i++)
        shape->offsets[i] = i;
    for (int depth = below(seed, 4); depth > 0; depth--)
        wrap(shape, seed);
    MPI_Type_commit(&shape->type);
}

static int offset_of(const struct shape *shape, int byte) {
    return byte / shape->size * shape->extent + shape->offsets[byte % shape->size];
}

/* One rank's access. Every rank can work out every other's. */
struct access {
    struct shape view, memory;
    int displacement, offset, count, size;
};

static int position_of(const struct access *access, int byte) {
    return access->displacement + offset_of(&access->view, access->offset + byte);
}

static void make_access(struct access *access, uint64_t seed) {
    make_shape(&access->view, &seed);
    make_shape(&access->memory, &seed);
    access->displacement = below(&seed, 5000);
    access->offset = below(&seed, 2 * access->view.size);
    int bytes = below(&seed, 8) ? below(&seed, 70000) : 0;
    for (access->count = bytes / access->memory.size;; access->count /= 2) {
        access->size = access->count * access->memory.size;
        if (access->count == 0 || (position_of(access, access->size) < ROOM &&
                                   access->count * access->memory.extent < ROOM))
            return;
    }
}

static void free_access(struct access *access) {
    MPI_Type_free(&access->view.type);
    MPI_Type_free(&access->memory.type);
}

static void set_view(MPI_File file, const struct access *access, uint64_t *seed) {
    static const char *const stripes[] = {"97", "1000", "4096", "50000", "1048576"};
    static const char *const switches[] = {"automatic", "automatic", "enable", "disable"};
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size",
                 stripes[below(seed, 20) ? 2 + below(seed, 3) : below(seed, 2)]);
    MPI_Info_set(info, "cb_nodes", (char[]){(char)('1' + below(seed, 6)), 0});
    MPI_Info_set(info, "romio_cb_read", switches[below(seed, 4)]);
    MPI_Info_set(info, "romio_cb_write", switches[below(seed, 4)]);
    OK(MPI_File_set_view(file, access->displacement, MPI_BYTE, access->view.type, "native", info));
    MPI_Info_free(&info);
}

enum form { AT, OWN, AT_ALL, ALL, NONBLOCKING_AT, NONBLOCKING_ALL, SPLIT, FORMS };

static unsigned char memory[ROOM], model[ROOM], found[ROOM];
static int model_size;

/* Returns the count in the status. */
static int call(MPI_File file, const struct access *access, enum form form, bool writes) {
    MPI_Datatype type = access->memory.type;
    int at = access->offset, n = access->count;
    MPI_Status status;
    MPI_Request request;
    OK(MPI_File_seek(file, at, MPI_SEEK_SET));
#define EITHER(prefix, suffix, ...)                           \
    OK(writes ? MPI_File_##prefix##write##suffix(__VA_ARGS__) \
              : MPI_File_##prefix##read##suffix(__VA_ARGS__))
    if (form == AT)
        EITHER(, _at, file, at, memory, n, type, &status);
    else if (form == OWN)
        EITHER(, _c, file, memory, n, type, &status);
    else if (form == AT_ALL)
        EITHER(, _at_all, file, at, memory, n, type, &status);
    else if (form == ALL)
        EITHER(, _all, file, memory, n, type, &status);
    else if (form == NONBLOCKING_AT)
        EITHER(i, _at, file, at, memory, n, type, &request);
    else if (form == NONBLOCKING_ALL)
        EITHER(i, _all, file, memory, n, type, &request);
    else
        EITHER(, _at_all_begin, file, at, memory, n, type);
    if (form == SPLIT)
        EITHER(, _at_all_end, file, memory, &status);
    if (form == NONBLOCKING_AT || form == NONBLOCKING_ALL)
        OK(MPI_Wait(&request, &status));

    MPI_Offset position;
    OK(MPI_File_get_position(file, &position));
    bool moves = form == OWN || form == ALL || form == NONBLOCKING_ALL;
    CHECK_EQUAL(position, at + (moves ? access->size : 0));
    return (int)count_in(&status, MPI_BYTE);
}

/* Views overlap at random, so a byte's value depends on its position and the round alone. */
static void write_round(MPI_File file, uint64_t *seed) {
    static struct access access;
    uint64_t round = random_next(seed);
    for (int turn = 1; turn <= ranks; turn++) {
        if (turn > 1)
            free_access(&access);
        make_access(&access, round + (uint64_t)((rank + turn) % ranks));
        for (int byte = 0; byte < access.size; byte++) {
            int position = position_of(&access, byte);
            model[position] = pattern_byte(round, (size_t)position);
            model_size = position < model_size ? model_size : position + 1;
        }
    }
    memset(memory, UNTOUCHED, ROOM);
    for (int byte = 0; byte < access.size; byte++)
        memory[offset_of(&access.memory, byte)] = model[position_of(&access, byte)];
    set_view(file, &access, seed);
    CHECK_EQUAL(call(file, &access, (enum form)below(seed, FORMS), true), access.size);
    free_access(&access);
    CHECK_EQUAL(read_whole("model", found, ROOM), model_size);
    CHECK(memcmp(found, model, (size_t)model_size) == 0);
}

static void read_round(MPI_File file, uint64_t *seed) {
    static struct access access;
    make_access(&access, random_next(seed) + (uint64_t)rank);
    memset(memory, UNTOUCHED, ROOM);
    memset(found, UNTOUCHED, ROOM);
    int size = 0;
    for (; size < access.size && position_of(&access, size) < model_size; size++)
        found[offset_of(&access.memory, size)] = model[position_of(&access, size)];
    set_view(file, &access, seed);
    CHECK_EQUAL(call(file, &access, (enum form)below(seed, FORMS), false), size);
    CHECK(memcmp(memory, found, ROOM) == 0);

    MPI_Offset position, end;
    OK(MPI_File_get_byte_offset(file, access.offset, &position));
    CHECK_EQUAL(position, position_of(&access, 0));
    OK(MPI_File_seek(file, 0, MPI_SEEK_END));
    OK(MPI_File_get_position(file, &end));
    CHECK(position_of(&access, (int)end - access.offset) >= model_size);
    CHECK(end == 0 || position_of(&access, (int)end - 1 - access.offset) < model_size);
    free_access(&access);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    enter_folder();
    MPI_File file = open_scratch("model", MPI_INFO_NULL);
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : (uint64_t)ranks;
    for (int round = 0; round < ROUNDS / ranks; round++) {
        write_round(file, &seed);
        if (below(&seed, 3) == 0) {
            int size = below(&seed, model_size + 1);
            OK(MPI_File_set_size(file, size));
            memset(model + size, 0, (size_t)(model_size - size));
            model_size = size;
        }
        read_round(file, &seed);
    }
    OK(MPI_File_close(&file));
    leave_folder();
    return MPI_Finalize();
}
