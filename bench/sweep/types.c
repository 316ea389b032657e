/* Derived datatypes, packed, sent and made; and the reduction kernels. A size counts data, not
 * gaps.
 */
#include "../mpi_job.h"
#include "sweep.h"

#include <stdint.h>

enum { SPREAD = 4 }; /* no layout spans more than this many times its data */

static char *out, *in, *packed;

/* Each of these describes about `size` bytes, the first of them at offset 0. */
typedef MPI_Datatype maker(int size);

static MPI_Datatype column(int size) {
    MPI_Datatype made;
    MPI_Type_vector(size / 8, 1, 3, MPI_DOUBLE, &made);
    return made;
}

static MPI_Datatype rows(int size) {
    MPI_Datatype made;
    int length = size < 400 ? 3 : 25;
    MPI_Type_vector(size / 8 / length, length, 2 * length, MPI_DOUBLE, &made);
    return made;
}

static MPI_Datatype listed(int size, int is_random) {
    int count = size / 12, *lengths = (int *)packed, *places = lengths + count;
    uint32_t noise = 1;
    for (int i = 0; i < count; i++) {
        noise = is_random ? noise * 1664525 + 1013904223 : 2 << 24;
        lengths[i] = 1 + (int)(noise >> 24) % 5;
        places[i] = i ? places[i - 1] + lengths[i - 1] + 1 + (int)(noise >> 16 & 3) : 0;
    }
    MPI_Datatype made;
    MPI_Type_indexed(count, lengths, places, MPI_INT, &made);
    return made;
}

static MPI_Datatype indexed_regular(int size) {
    return listed(size, 0);
}

static MPI_Datatype indexed_random(int size) {
    return listed(size, 1);
}

/* Frees the item. */
static MPI_Datatype repeated(MPI_Datatype item, int count, MPI_Aint stride) {
    MPI_Datatype made;
    MPI_Type_create_hvector(count, 1, stride, item, &made);
    MPI_Type_free(&item);
    return made;
}

static MPI_Datatype structures(int size) {
    MPI_Datatype made;
    MPI_Type_create_struct(3, (int[]){1, 2, 1}, (MPI_Aint[]){0, 8, 32},
                           (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_FLOAT}, &made);
    return repeated(made, size / 24, 40);
}

static MPI_Datatype subarray(int size) {
    int edge = 1;
    while ((edge + 1) * (edge + 1) * 24 <= size)
        edge++;
    MPI_Datatype made;
    MPI_Type_create_subarray(3, (int[]){edge + 1, edge + 1, 6}, (int[]){edge, edge, 3},
                             (int[]){0, 0, 0}, MPI_ORDER_C, MPI_DOUBLE, &made);
    return made;
}

static MPI_Datatype nested(int size) {
    int inner = size < 1500 ? 1 : 5;
    return repeated(repeated(structures(24), inner, 48), size / 24 / inner, 48 * inner + 16);
}

static maker *make;
static MPI_Datatype type;
static size_t made_for;
static int bytes;

/* A row's first run is not timed. */
static void need_type(size_t size) {
    if (size == made_for)
        return;
    if (made_for)
        MPI_Type_free(&type);
    type = make((int)size);
    MPI_Type_commit(&type);
    MPI_Type_size(type, &bytes);
    made_for = size;
}

static void pack_once(long mark) {
    out[0] = (char)mark;
    MPI_Pack(out, 1, type, packed, bytes, &(int){0}, WORLD);
}

static void unpack_once(long mark) {
    MPI_Unpack(packed, bytes, &(int){0}, in, 1, type, WORLD);
    expect(in[0] == (char)mark, "unpack");
}

static void pack(long n, size_t size) {
    need_type(size);
    for (long i = 0; rank == 0 && i < n; i++) {
        pack_once(i);
        unpack_once(i);
    }
}

static void send(long n, size_t size) {
    need_type(size);
    for (long i = 0; i < 2 * n; i++) {
        if (i % 2 == rank) {
            out[0] = (char)i;
            MPI_Send(out, 1, type, peer, 0, WORLD);
        } else {
            MPI_Recv(in, 1, type, peer, 0, WORLD, MPI_STATUS_IGNORE);
            expect(in[0] == (char)i, "send");
        }
    }
}

static void send_composed(long n, size_t size) {
    need_type(size);
    for (long i = 0; i < 2 * n; i++) {
        if (i % 2 == rank) {
            pack_once(i);
            MPI_Send(packed, bytes, MPI_PACKED, peer, 0, WORLD);
        } else {
            MPI_Recv(packed, bytes, MPI_PACKED, peer, 0, WORLD, MPI_STATUS_IGNORE);
            unpack_once(i);
        }
    }
}

static void commit(long n, size_t size) {
    for (long i = 0; rank == 0 && i < n; i++) {
        MPI_Datatype made = make((int)size);
        MPI_Type_commit(&made);
        MPI_Type_free(&made);
    }
}

/* As a program that builds a type for each message, so that no work hides in the first use. */
static void use_once(long n, size_t size) {
    for (long i = 0; rank == 0 && i < n; i++) {
        MPI_Datatype made = make((int)size);
        MPI_Type_commit(&made);
        MPI_Pack(out, 1, made, packed, 2 * LARGEST, &(int){0}, WORLD);
        MPI_Type_free(&made);
    }
}

static const char *named(const char *family, const char *member) {
    static char name[64];
    snprintf(name, sizeof name, "%s.%s", family, member);
    return name;
}

static void sweep_type(const char *name, maker *shape) {
    make = shape;
    made_for = 0;
    sweep(named(name, "pack"), pack, 24, LARGEST, 2);
    sweep(named(name, "send"), send, 24, LARGEST, 2);
    sweep(named(name, "send.composed"), send_composed, 24, LARGEST, 2);
    row(named(name, "commit"), commit, 96, 1);
    row(named(name, "commit"), commit, 96000, 1);
    row(named(name, "use_once"), use_once, 96, 1);
    row(named(name, "use_once"), use_once, 96000, 1);
    if (made_for)
        MPI_Type_free(&type);
}

static MPI_Op operation;
static MPI_Datatype element;
static MPI_Aint element_extent;

/* As floats or doubles the values lie between 0.5 and 2, so that products of a few stay normal. */
static void fill(char *data, size_t size, uint32_t noise) {
    for (size_t at = 0; at + 4 <= size; at += 4) {
        noise = noise * 1664525 + 1013904223;
        memcpy(data + at, &(uint32_t){0x3fe00000 | noise >> 11}, 4);
    }
    for (size_t i = 0; element == MPI_LONG_DOUBLE && i < size / sizeof(long double); i++)
        ((long double *)data)[i] = (long double)i;
}

static void reduce(long n, size_t size) {
    if (size != made_for) {
        fill(out, size, 1);
        fill(in, size, 2);
        if (operation == MPI_PROD) /* it would overflow */
            memset(in, 0, size);
        made_for = size;
    }
    for (long i = 0; rank == 0 && i < n; i++)
        MPI_Reduce_local(out, in, (int)((MPI_Aint)size / element_extent), element, operation);
}

static void sweep_reduction(const char *name, MPI_Op op, MPI_Datatype of) {
    operation = op;
    element = of;
    made_for = 0;
    MPI_Type_get_extent(of, &(MPI_Aint){0}, &element_extent);
    for (size_t size = 48; size < 2 * MIB; size *= 30)
        row(named("reduce", name), reduce, size, 1);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    find_ranks();
    expect(ranks == 2, "set-up");
    out = sweep_buffer((size_t)SPREAD * LARGEST);
    in = sweep_buffer((size_t)SPREAD * LARGEST);
    packed = sweep_buffer((size_t)2 * LARGEST);
    /* Pages that were never written are all the same one. */
    freshen(out, SPREAD * sweep_largest(LARGEST), 1);
    sweep_type("column", column);
    sweep_type("rows", rows);
    sweep_type("regular", indexed_regular);
    sweep_type("random", indexed_random);
    sweep_type("struct", structures);
    sweep_type("subarray", subarray);
    sweep_type("nested", nested);

    sweep_reduction("sum.int", MPI_SUM, MPI_INT);
    sweep_reduction("sum.double", MPI_SUM, MPI_DOUBLE);
    sweep_reduction("sum.long_double", MPI_SUM, MPI_LONG_DOUBLE);
    sweep_reduction("prod.long", MPI_PROD, MPI_LONG);
    sweep_reduction("prod.complex", MPI_PROD, MPI_C_DOUBLE_COMPLEX);
    sweep_reduction("max.short", MPI_MAX, MPI_SHORT);
    sweep_reduction("min.float", MPI_MIN, MPI_FLOAT);
    sweep_reduction("max.double", MPI_MAX, MPI_DOUBLE);
    sweep_reduction("land.int", MPI_LAND, MPI_INT);
    sweep_reduction("bxor.byte", MPI_BXOR, MPI_BYTE);
    sweep_reduction("minloc.int", MPI_MINLOC, MPI_2INT);
    sweep_reduction("maxloc.double", MPI_MAXLOC, MPI_DOUBLE_INT);
    return MPI_Finalize();
}
