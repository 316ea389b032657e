/* external32 and a user's representation, against the bytes that they must give. Ranks: 2 */
#include "files.h"

#include <stdbool.h>
#include <stddef.h>

static void set_view(MPI_File file, MPI_Offset at, MPI_Datatype etype, MPI_Datatype filetype,
                     const char *datarep) {
    OK(MPI_File_set_view(file, at, etype, filetype, datarep, MPI_INFO_NULL));
}

/* Frees the type. */
static MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
    MPI_Aint extent;
    OK(MPI_File_get_type_extent(file, type, &extent));
    MPI_Type_free(&type);
    return extent;
}

/* A long has 4 bytes in the file. Displacements in items shrink with it, and those in bytes stay.
 */
static void test_extents(MPI_File file) {
    MPI_Datatype type;
    set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32");
    MPI_Type_vector(3, 1, 5, MPI_LONG, &type);
    CHECK_EQUAL(extent_in(file, type), 11 * 4);
    MPI_Type_create_hvector_c(3, 1, 40, MPI_LONG, &type);
    CHECK_EQUAL(extent_in(file, type), 80 + 4);
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 4}, MPI_LONG, &type);
    CHECK_EQUAL(extent_in(file, type), 6 * 4);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type);
    CHECK_EQUAL(extent_in(file, type), 9);
    MPI_Type_create_subarray_c(2, (MPI_Count[]){3, 5}, (MPI_Count[]){1, 2}, (MPI_Count[]){1, 1},
                               MPI_ORDER_FORTRAN, MPI_LONG, &type);
    CHECK_EQUAL(extent_in(file, type), 15 * 4);
}

/* The ranks' longs alternate, by a distributed array. */
static void test_external32_view(MPI_File file) {
    enum { EACH = 100 };
    MPI_Datatype cyclic;
    MPI_Type_create_darray(ranks, rank, 1, (int[]){EACH * ranks}, (int[]){MPI_DISTRIBUTE_CYCLIC},
                           (int[]){1}, &ranks, MPI_ORDER_C, MPI_LONG, &cyclic);
    set_view(file, 0, MPI_LONG, committed(cyclic), "external32");
    MPI_Type_free(&cyclic);
    long values[EACH], back[EACH];
    for (int i = 0; i < EACH; i++)
        values[i] = -1 - (i * ranks + rank);
    MPI_Status status;
    OK(MPI_File_write_all(file, values, EACH, MPI_LONG, &status));
    CHECK_EQUAL(count_in(&status, MPI_LONG), EACH);

    unsigned char bytes[2 * EACH + 1][4];
    CHECK_EQUAL(read_whole("stored", bytes, sizeof bytes), 2 * EACH * 4);
    for (int i = 0; i < 2 * EACH; i++)
        CHECK(memcmp(bytes[i], (unsigned char[]){255, 255, 255, (unsigned char)~i}, 4) == 0);
    MPI_Request request;
    OK(MPI_File_iread_at_all(file, 0, back, EACH, MPI_LONG, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(memcmp(back, values, sizeof back) == 0);
}

/* The file ends within the second item's second element. */
static void test_external32_end(MPI_File file) {
    struct record {
        short tag;
        long value;
    } records[2] = {{0, 0}, {0, 77}};
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct record, value)},
                           (MPI_Datatype[]){MPI_SHORT, MPI_LONG}, &type);
    OK(MPI_File_set_size(file, 9));
    set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32");
    OK(MPI_File_write_at(file, 0, "\0\1\0\0\1\2\0\3\4", 9, MPI_BYTE, MPI_STATUS_IGNORE));
    MPI_Status status;
    OK(MPI_File_read_at(file, 0, records, 2, committed(type), &status));
    CHECK_EQUAL(count_in(&status, type), 3);
    CHECK(records[0].tag == 1 && records[0].value == 258);
    CHECK(records[1].tag == 3 && records[1].value == 77);
    MPI_Type_free(&type);
}

/* The user's representation has ints as three digits. */
static int digits_extent(MPI_Datatype type, MPI_Aint *extent, void *state) {
    *extent = *(int *)state;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int write_digits(void *memory, MPI_Datatype type, int count, void *stored,
                        MPI_Offset position, void *state) {
    CHECK(type == MPI_INT && *(int *)state == 3);
    for (MPI_Offset i = 0; i < count; i++) {
        char text[16];
        if (snprintf(text, sizeof text, "%03d", ((int *)memory)[position + i]) != 3)
            return MPI_ERR_ARG;
        memcpy((char *)stored + 3 * i, text, 3);
    }
    return MPI_SUCCESS;
}

static int read_digits(void *memory, MPI_Datatype type, MPI_Count count, void *stored,
                       MPI_Offset position, void *state) {
    CHECK(type == MPI_INT && *(int *)state == 3);
    for (const char *text = stored; count-- > 0; text += 3)
        ((int *)memory)[position++] = 100 * text[0] + 10 * text[1] + text[2] - 111 * '0';
    return MPI_SUCCESS;
}

static void test_users_representation(MPI_File file) {
    static int width = 3;
    OK(MPI_Register_datarep("digits out", MPI_CONVERSION_FN_NULL, write_digits, digits_extent,
                            &width));
    OK(MPI_Register_datarep_c("digits in", read_digits, MPI_CONVERSION_FN_NULL_C, digits_extent,
                              &width));
    CHECK_FAILS(MPI_Register_datarep("native", NULL, NULL, digits_extent, NULL),
                MPI_ERR_DUP_DATAREP);
    OK(MPI_File_set_size(file, 0));
    CHECK_FAILS(MPI_File_set_view(file, 0, MPI_FLOAT, MPI_FLOAT, "digits out", MPI_INFO_NULL),
                MPI_ERR_CONVERSION);
    set_view(file, 0, MPI_INT, MPI_INT, "digits out");
    OK(MPI_File_write_ordered(file, (int[]){rank, 990 + rank}, 2, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_FAILS(MPI_File_write(file, (int[]){1000}, 1, MPI_INT, MPI_STATUS_IGNORE),
                MPI_ERR_CONVERSION);
    char text[16] = "";
    read_whole("stored", text, sizeof text - 1);
    CHECK(same_text(text, "000990001991"));

    int values[5] = {0};
    MPI_Status status;
    CHECK_FAILS(MPI_File_read(file, values, 1, MPI_INT, &status), MPI_ERR_CONVERSION);
    set_view(file, 3, MPI_INT, MPI_INT, "digits in");
    OK(MPI_File_read(file, values, 5, MPI_INT, &status));
    CHECK_EQUAL(count_in(&status, MPI_INT), 3);
    CHECK(memcmp(values, (int[]){990, 1, 991, 0, 0}, sizeof values) == 0);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    enter_folder();
    MPI_File file = open_scratch("stored", MPI_INFO_NULL);
    test_extents(file);
    test_external32_view(file);
    test_external32_end(file);
    test_users_representation(file);
    OK(MPI_File_close(&file));
    leave_folder();
    return MPI_Finalize();
}
