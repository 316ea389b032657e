/* The library's version, the host's name and the clock. */
#include "base/clock.h"
#include "mpi/face.h"

#include <sys/utsname.h>

int PMPI_Get_version(int *version, int *subversion) {
    REQUIRE_POINTER(NULL, version);
    REQUIRE_POINTER(NULL, subversion);
    *version = MPI_VERSION;
    *subversion = MPI_SUBVERSION;
    return MPI_SUCCESS;
}

int PMPI_Get_library_version(char *text, int *length) {
#ifdef MPI_ABI_VERSION
    const char *version = "Hawser " HAWSER_VERSION ", MPI 5.0, standard ABI";
#else
    const char *version = "Hawser " HAWSER_VERSION ", MPI 5.0, ABI of libmpi.so.12";
#endif
    REQUIRE_POINTER(NULL, text);
    REQUIRE_POINTER(NULL, length);
    *length = copy_text(text, version, MPI_MAX_LIBRARY_VERSION_STRING);
    return MPI_SUCCESS;
}

int PMPI_Get_processor_name(char *name, int *length) {
    REQUIRE_POINTER(NULL, name);
    REQUIRE_POINTER(NULL, length);
    struct utsname host = {0};
    uname(&host);
    *length = copy_text(name, host.nodename, MPI_MAX_PROCESSOR_NAME);
    return MPI_SUCCESS;
}

double PMPI_Wtime(void) {
    return (double)hw_now() * (1.0 / HW_SECOND);
}

double PMPI_Wtick(void) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC, &tick);
    return (double)tick.tv_sec + (double)tick.tv_nsec / HW_SECOND;
}

/* It exists for profiling tools to intercept. */
int PMPI_Pcontrol(const int level, ...) {
    (void)level;
    return MPI_SUCCESS;
}
