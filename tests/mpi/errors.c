/* Error codes, their texts, and handlers. Ranks: 1 */
#include "job.h"

static int calls, last_code;
static MPI_Comm last_comm;

static void note(MPI_Comm *comm, int *code, ...) {
    calls++;
    last_comm = *comm;
    last_code = *code;
}

static void texts_name_the_call_and_the_value(void) {
    MPI_Comm comm;
    int code = MPI_Comm_split(MPI_COMM_WORLD, -7, 0, &comm);
    int twin = MPI_Type_size(MPI_DATATYPE_NULL, &(int){0});
    int large = MPI_Type_size_c(MPI_DATATYPE_NULL, &(MPI_Count){0});
    int nested = MPI_Attr_put(MPI_COMM_WORLD, MPI_TAG_UB, NULL);
    CHECK_EQUAL(class_of(code), MPI_ERR_ARG);
    CHECK(code <= MPI_ERR_LASTCODE);
    CHECK(strstr(text_of(code), "MPI_Comm_split: color is -7"));
    CHECK(strstr(text_of(twin), "MPI_Type_size: the datatype is MPI_DATATYPE_NULL"));
    CHECK(strstr(text_of(large), "MPI_Type_size_c: "));
    CHECK(strstr(text_of(nested), "MPI_Attr_put: "));

    for (int i = 0; i < 200; i++)
        CHECK_FAILS(MPI_Comm_rank(MPI_COMM_NULL, &i), MPI_ERR_COMM);
    CHECK_EQUAL(class_of(code), MPI_ERR_ARG);
    CHECK(strstr(text_of(code), "MPI_ERR_ARG"));
}

static void freed_and_foreign_handles_are_recognised(void) {
    MPI_Comm comm, next;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &next);
    int rank;
    CHECK_FAILS(MPI_Comm_rank(stale, &rank), MPI_ERR_COMM);
    CHECK_FAILS(MPI_Comm_free(&stale), MPI_ERR_COMM);
    CHECK_FAILS(MPI_Group_size(MPI_Group_fromint(MPI_Comm_toint(next)), &rank), MPI_ERR_GROUP);
    CHECK(MPI_Comm_fromint(MPI_Comm_toint(next)) == next);
    MPI_Comm_free(&next);
}

static void a_handler_outlives_its_handle(void) {
    MPI_Errhandler handler, seen;
    MPI_Comm_create_errhandler(note, &handler);
    MPI_Comm parent, child;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler value = handler;
    MPI_Errhandler_free(&handler);
    CHECK_FAILS(MPI_Errhandler_free(&(MPI_Errhandler){value}), MPI_ERR_ERRHANDLER);
    MPI_Comm_dup(parent, &child);
    MPI_Comm_free(&parent);

    int code = MPI_Comm_rank(child, NULL);
    CHECK(calls == 1 && last_comm == child && last_code == code);
    CHECK_EQUAL(MPI_Comm_call_errhandler(child, MPI_ERR_IO), MPI_SUCCESS);
    CHECK(calls == 2 && last_code == MPI_ERR_IO);
    MPI_Comm_get_errhandler(child, &seen);
    CHECK(seen == value);

    MPI_Comm_set_errhandler(MPI_COMM_SELF, seen);
    MPI_Info_free(NULL);
    CHECK(calls == 3 && last_comm == MPI_COMM_SELF);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&seen);
    MPI_Comm_free(&child);
}

static int last_used_code(void) {
    int *value, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &found);
    return *value;
}

static void users_codes_come_and_go(void) {
    int error_class, code;
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &code);
    CHECK(error_class > MPI_ERR_LASTCODE && last_used_code() == error_class);
    CHECK_EQUAL(class_of(code), error_class);
    CHECK(same_text(text_of(code), ""));
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "100% second");
    CHECK(same_text(text_of(code), "100% second"));

    CHECK_FAILS(MPI_Add_error_string(MPI_ERR_ARG, "mine"), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Remove_error_class(error_class), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_EQUAL(MPI_Remove_error_string(code), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Remove_error_class(error_class), MPI_SUCCESS);
    CHECK_FAILS(MPI_Error_class(code, &error_class), MPI_ERR_ARG);
    CHECK_EQUAL(last_used_code(), MPI_ERR_LASTCODE);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    texts_name_the_call_and_the_value();
    freed_and_foreign_handles_are_recognised();
    a_handler_outlives_its_handle();
    users_codes_come_and_go();
    return MPI_Finalize();
}
