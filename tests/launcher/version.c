/* Each rank prints which MPI library it got. The tests build it as users would, as C and as C++. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Get_library_version(version, &length);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%.6s %d\n", version, size);
    return MPI_Finalize();
}
