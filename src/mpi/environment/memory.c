/* Memory for the program. */
#include "core/region/mappable.h"
#include "mpi/object/info.h"

#include <string.h>

/* Other ranks of the node can map this memory, so messages from or to it take one copy. */
int PMPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *result) {
    REQUIRE_RUNNING();
    size_t alignment;
    TRY(info_alignment(NULL, NEED_INFO(NULL, info), &alignment));
    REQUIRE_NOT_NEGATIVE(NULL, size, MPI_ERR_ARG);
    REQUIRE_POINTER(NULL, result);

    struct hw_refusal refusal;
    void *memory = hw_mappable_allocate(hw_max(size, 1), alignment, 1, &refusal);
    REQUIRE(NULL, memory, MPI_ERR_NO_MEM, "%s", refusal.text);
    memcpy(result, &memory, sizeof memory);
    return MPI_SUCCESS;
}

int PMPI_Free_mem(void *memory) {
    REQUIRE_RUNNING();
    REQUIRE(NULL, !memory || hw_mappable_free(memory), MPI_ERR_BASE,
            "%p did not come from MPI_Alloc_mem, or was already freed", memory);
    return MPI_SUCCESS;
}
