/* The size in a status, as a count of items or of their elements. */
#include "mpi/datatype/datatype.h"
#include "mpi/p2p/status.h"

enum measure { BYTES, ELEMENTS };

static size_t measure_of(const struct datatype *type, enum measure measure) {
    return measure == BYTES ? type->size : type->elements;
}

/* Turns the length of the start of a stream into the other measure. False if it ends inside an
 * element, or does not fit. */
static bool convert(const struct datatype *type, enum measure from, size_t length,
                    MPI_Count *result) {
    enum measure to = from == BYTES ? ELEMENTS : BYTES;
    __int128 sum = 0;
    while (length) {
        if (type->size == 0)
            return false;
        sum += (__int128)(length / measure_of(type, from)) * measure_of(type, to);
        length %= measure_of(type, from);
        if (length == 0)
            break;
        if (type->field_count == 0)
            return false;
        const struct field *field = type->fields;
        for (; length >= field->count * measure_of(field->type, from); field++) {
            length -= field->count * measure_of(field->type, from);
            sum += field->count * measure_of(field->type, to);
        }
        type = field->type;
    }
    *result = (MPI_Count)sum;
    return sum <= INT64_MAX;
}

static int check_status(const MPI_Status *status) {
    REQUIRE(NULL, status && status != MPI_STATUS_IGNORE, MPI_ERR_ARG,
            "status is NULL or MPI_STATUS_IGNORE");
    return MPI_SUCCESS;
}

int PMPI_Get_count_c(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count) {
    TRY(check_status(status));
    size_t size = NEED_DATATYPE(NULL, datatype)->size, bytes = status_size(status);
    REQUIRE_POINTER(NULL, count);
    if (size == 0)
        *count = bytes ? MPI_UNDEFINED : 0;
    else
        *count = bytes % size ? MPI_UNDEFINED : (MPI_Count)(bytes / size);
    return MPI_SUCCESS;
}

int PMPI_Get_elements_c(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count) {
    TRY(check_status(status));
    const struct datatype *type = NEED_DATATYPE(NULL, datatype);
    REQUIRE_POINTER(NULL, count);
    if (!convert(type, BYTES, status_size(status), count))
        *count = MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int PMPI_Get_elements_x(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count) {
    return PMPI_Get_elements_c(status, datatype, count);
}

int PMPI_Status_set_elements_c(MPI_Status *status, MPI_Datatype datatype, MPI_Count count) {
    TRY(check_status(status));
    const struct datatype *type = NEED_DATATYPE(NULL, datatype);
    REQUIRE_COUNT(NULL, count);
    MPI_Count bytes;
    REQUIRE(NULL, convert(type, ELEMENTS, (size_t)count, &bytes), MPI_ERR_COUNT,
            "no message of this datatype has %lld elements", (long long)count);
    status_set_size(status, (size_t)bytes);
    return MPI_SUCCESS;
}

int PMPI_Status_set_elements_x(MPI_Status *status, MPI_Datatype datatype, MPI_Count count) {
    return PMPI_Status_set_elements_c(status, datatype, count);
}
