/* Attributes, names and info objects. Ranks: 1 */
#include "job.h"

static char deleted[32]; /* the values that have gone, in order */
static int refusal;

static int note_delete(MPI_Comm comm, int key, void *value, void *state) {
    (void)key, (void)state;
    int finalized;
    MPI_Finalized(&finalized);
    CHECK(!finalized && size_of(comm) > 0);
    if (!refusal)
        deleted[strlen(deleted)] = *(char *)value;
    return refusal;
}

static int copy_next(MPI_Comm comm, int key, void *state, void *value, void *copy, int *wanted) {
    (void)comm, (void)key;
    *(char **)copy = (char *)value + 1;
    *wanted = 1;
    return state ? *(int *)state : MPI_SUCCESS;
}

static int attribute_of(MPI_Comm comm, int key) {
    char *value;
    int found;
    CHECK_EQUAL(MPI_Comm_get_attr(comm, key, &value, &found), MPI_SUCCESS);
    return found ? *value : '-';
}

static void callbacks_follow_the_communicator(void) {
    int next, same, none, failing, failure = MPI_SUCCESS;
    MPI_Comm_create_keyval(copy_next, note_delete, &next, NULL);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_delete, &same, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &none, NULL);
    MPI_Comm_create_keyval(copy_next, MPI_COMM_NULL_DELETE_FN, &failing, &failure);
    MPI_Comm comm, copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_attr(comm, next, "x");
    MPI_Comm_set_attr(comm, next, "ab");
    MPI_Comm_set_attr(comm, same, "s");
    MPI_Comm_set_attr(comm, none, "n");
    MPI_Comm_set_attr(comm, failing, "fg");
    MPI_Comm_dup(comm, &copy);
    CHECK(attribute_of(copy, next) == 'b' && attribute_of(copy, same) == 's');
    CHECK_EQUAL(attribute_of(copy, none), '-');
    MPI_Comm_free(&copy);
    CHECK(same_text(deleted, "xsb"));

    failure = MPI_ERR_IO;
    CHECK_FAILS(MPI_Comm_dup(comm, &copy), MPI_ERR_IO);
    CHECK(copy == MPI_COMM_NULL && same_text(deleted, "xsbsb"));

    MPI_Comm_free_keyval(&same);
    refusal = MPI_ERR_OTHER;
    CHECK_FAILS(MPI_Comm_free(&comm), MPI_ERR_OTHER);
    CHECK_EQUAL(attribute_of(comm, next), 'a');
    refusal = MPI_SUCCESS;
    MPI_Comm_free(&comm);
    CHECK(same_text(deleted, "xsbsbsa"));
    CHECK_FAILS(MPI_Type_set_attr(MPI_INT, next, NULL), MPI_ERR_KEYVAL);
}

static int predefined(int key) {
    int *value, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    CHECK(found);
    return *value;
}

static void names_are_trimmed_and_cut(void) {
    char name[MPI_MAX_OBJECT_NAME], long_name[2 * MPI_MAX_OBJECT_NAME] = {0};
    int length;
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    CHECK(same_text(name, "MPI_COMM_WORLD"));
    MPI_Comm_get_name(MPI_COMM_NULL, name, &length);
    CHECK(same_text(name, "MPI_COMM_NULL"));
    MPI_Comm_set_name(MPI_COMM_WORLD, " all  ");
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    CHECK(same_text(name, " all") && length == 4);
    memset(long_name, 'x', sizeof long_name - 1);
    MPI_Type_set_name(MPI_INT, long_name);
    MPI_Type_get_name(MPI_INT, name, &length);
    CHECK_EQUAL(length, MPI_MAX_OBJECT_NAME - 1);
}

/* This needs no MPI_Init. */
static void info_keeps_its_order(void) {
    MPI_Info info, copy;
    MPI_Info_create(&info);
    const char *const keys[] = {"a", "b", "c", "a"};
    for (int i = 0; i < 4; i++)
        MPI_Info_set(info, keys[i], i < 3 ? "old" : "newer");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(copy, "b");
    CHECK(same_text(value_of(info, "b"), "old") && !value_of(copy, "b"));

    char key[MPI_MAX_INFO_KEY + 1], value[4];
    int count, found, length = sizeof value;
    MPI_Info_get_nkeys(copy, &count);
    MPI_Info_get_nthkey(copy, 1, key);
    CHECK(count == 2 && same_text(key, "c"));
    MPI_Info_get_string(copy, "a", &length, value, &found);
    CHECK(found && length == 6 && same_text(value, "new"));
    MPI_Info_get(copy, "a", 2, value, &found);
    MPI_Info_get_valuelen(copy, "a", &length, &found);
    CHECK(same_text(value, "ne") && length == 5);
    MPI_Info_free(&copy);
    MPI_Info_free(&info);

    MPI_Info_create_env(3, (char *[]){"solve", "-n", "7"}, &info);
    CHECK(same_text(value_of(info, "command"), "solve"));
    CHECK(same_text(value_of(info, "argv"), "-n 7"));
    MPI_Info_free(&info);
}

int main(int argc, char **argv) {
    info_keeps_its_order();
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK(same_text(value_of(MPI_INFO_ENV, "command"), argv[0]));
    CHECK(same_text(value_of(MPI_INFO_ENV, "maxprocs"), "1"));
    CHECK_FAILS(MPI_Info_delete(MPI_INFO_ENV, "absent"), MPI_ERR_INFO_NOKEY);
    CHECK_FAILS(MPI_Info_set(MPI_INFO_ENV, "", "x"), MPI_ERR_INFO_KEY);
    CHECK(predefined(MPI_TAG_UB) >= 32767 && predefined(MPI_IO) == MPI_ANY_SOURCE);
    CHECK(predefined(MPI_APPNUM) == 0 && predefined(MPI_UNIVERSE_SIZE) >= 1);
    callbacks_follow_the_communicator();
    names_are_trimmed_and_cut();

    memset(deleted, 0, sizeof deleted);
    int first, second;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_delete, &first, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_delete, &second, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, first, "w");
    MPI_Comm_set_attr(MPI_COMM_SELF, first, "1");
    MPI_Comm_set_attr(MPI_COMM_SELF, second, "2");
    MPI_Finalize();
    CHECK(same_text(deleted, "21w"));
    return 0;
}
