/* Start-up, versions, clocks and memory, with floating-point traps on. Ranks: 2 */
#include "job.h"

#include <fenv.h>
#include <unistd.h>

static void check_state(int initialized, int finalized) {
    int flag;
    MPI_Initialized(&flag);
    CHECK_EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    CHECK_EQUAL(flag, finalized);
}

static void versions(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int major, minor, length;
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Hawser ", 7) == 0 && length == (int)strlen(text));
    MPI_Get_version(&major, &minor);
    CHECK(major == 5 && minor == 0);
    MPI_Abi_get_version(&major, &minor);
#ifdef MPI_ABI_VERSION
    CHECK(major == 1 && minor == 0);
#else
    CHECK(major == -1 && minor == -1);
#endif
    MPI_Info info;
    MPI_Abi_get_info(&info);
    CHECK(same_text(value_of(info, "mpi_count_size"), "8"));
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    CHECK(same_text(value_of(info, "mpi_real8_supported"), "true"));
    MPI_Info_free(&info);
}

static void memory(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    char *block;
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "64 bits");
    CHECK_FAILS(MPI_Alloc_mem(100, info, &block), MPI_ERR_INFO_VALUE);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", " 8k");
    CHECK_EQUAL(MPI_Alloc_mem(100, info, &block), MPI_SUCCESS);
    CHECK_EQUAL((uintptr_t)block % 8192, 0);
    memset(block, 1, 100);
    CHECK_EQUAL(MPI_Free_mem(block), MPI_SUCCESS);
    CHECK_FAILS(MPI_Free_mem(&info), MPI_ERR_BASE);
    CHECK_FAILS(MPI_Alloc_mem((MPI_Aint)1 << 60, info, &block), MPI_ERR_NO_MEM);
    MPI_Info_free(&info);
}

/* As a profiling tool would. */
static int intercepted;

int MPI_Comm_size(MPI_Comm comm, int *size) {
    intercepted++;
    return PMPI_Comm_size(comm, size);
}

int main(void) {
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
    check_state(0, 0);
    versions();
    MPI_Init(NULL, NULL);
    check_state(1, 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK_FAILS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
    CHECK(size_of(MPI_COMM_WORLD) == 2 && intercepted == 1);

    char name[MPI_MAX_PROCESSOR_NAME], host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(name, &length);
    CHECK(gethostname(host, sizeof host) == 0 && same_text(name, host));
    double before = MPI_Wtime();
    usleep(2000);
    CHECK(MPI_Wtime() - before > 0.0019 && MPI_Wtick() > 0);
    memory();
    MPI_Finalize();
    check_state(1, 1);
    return 0;
}
