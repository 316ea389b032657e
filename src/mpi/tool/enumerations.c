/* Enumerations. A handle is an `enum enumeration`. */
#include "mpi/tool/tool.h"

static const struct {
    const char *name, *items[5];
} enumerations[ENUMERATIONS] = {
    [ENUM_SWITCH] = {"switch", {"no", "yes"}},
    [ENUM_PATH] = {"path", {"unused", "self", "shared_memory", "network"}},
    [ENUM_EARLY_MESSAGE] = {"unexpected_message_elements", {"source", "tag", "bytes"}},
    [ENUM_RENDEZVOUS] = {"rendezvous_send_elements", {"peer", "tag", "bytes"}},
    [ENUM_PEER_PAUSED] = {"sender_paused_elements", {"peer", "unexpected_bytes"}},
    [ENUM_COLLECTIVE] = {"collective_elements", {"kind", "ranks", "nanoseconds"}},
};

/* 0 for a bad handle. */
static int item_count(MPI_T_enum handle) {
    int count = 0;
    while ((uintptr_t)handle < ENUMERATIONS && enumerations[(uintptr_t)handle].items[count])
        count++;
    return count;
}

int PMPI_T_enum_get_info(MPI_T_enum handle, int *count, char *name, int *name_length) {
    ENTER_TOOL();
    CHECK(item_count(handle), MPI_T_ERR_INVALID_HANDLE);
    PUT(count, item_count(handle));
    put_text(name, name_length, enumerations[(uintptr_t)handle].name);
    return MPI_SUCCESS;
}

int PMPI_T_enum_get_item(MPI_T_enum handle, int index, int *value, char *name, int *name_length) {
    ENTER_TOOL();
    CHECK(item_count(handle), MPI_T_ERR_INVALID_HANDLE);
    CHECK(index >= 0 && index < item_count(handle), MPI_T_ERR_INVALID_INDEX);
    PUT(value, index);
    put_text(name, name_length, enumerations[(uintptr_t)handle].items[index]);
    return MPI_SUCCESS;
}
