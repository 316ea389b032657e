/* Prints what mpiexec's flags have set; see test_lifetime.py. */
#include "../job.h"

static void show(const char *label, MPI_Info info, const char *key) {
    const char *value = value_of(info, key);
    printf("%s %s\n", label, value ? value : "unset");
}

static void show_kinds(const char *label, MPI_Info info) {
    show(label, info, "mpi_memory_alloc_kinds");
    MPI_Info_free(&info);
}

static void show_session(void) {
    MPI_Info info;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "mpi:win_allocate,rocm");
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "system");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "kinds", info, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "cuda");
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    MPI_Comm_get_info(comm, &info);
    show("asserted", info, "mpi_assert_memory_alloc_kinds");
    show_kinds("session", info);
    MPI_File file;
    MPI_File_open(comm, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_get_info(file, &info);
    show_kinds("file", info);
    MPI_File_close(&file);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

static void errors_return_everywhere_but_in_windows(void) {
    MPI_Win win;
    MPI_Errhandler handler;
    CHECK_FAILS(MPI_Comm_rank(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Comm_rank(MPI_COMM_SELF, NULL), MPI_ERR_ARG);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_get_errhandler(win, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Win_free(&win);
}

int main(void) {
    int rank;
    MPI_Info info;
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS);
    MPI_Init(NULL, NULL);
    errors_return_everywhere_but_in_windows();
    show("handler", MPI_INFO_ENV, "mpi_initial_errhandler");
    show("asked", MPI_INFO_ENV, "mpi_memory_alloc_kinds");
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    show_kinds("world", info);
    show_session();
    MPI_Finalize();
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS);
    return 0;
}
