#include "mpi/environment/memory_kinds.h"

#include "base/settings.h"
#include "mpi/comm/comm.h"

#include <stdio.h>
#include <string.h>

static const char supported_key[] = "mpi_memory_alloc_kinds";
static const char asserted_key[] = "mpi_assert_memory_alloc_kinds";

static bool is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

/* A kind is a name and any restrictors, such as "mpi:alloc_mem:win_allocate". */
static bool is_supported(const char *kind) {
    size_t length = strcspn(kind, ":");
    if (!is_word(kind, length, "mpi"))
        return strcasecmp(kind, "system") == 0;
    while (kind[length]) {
        kind += length + 1;
        length = strcspn(kind, ":");
        if (!is_word(kind, length, "alloc_mem") && !is_word(kind, length, "win_allocate") &&
            !is_word(kind, length, "win_allocate_shared"))
            return false;
    }
    return true;
}

/* Takes the next kind off a list, which it cuts up. NULL at the end. */
static const char *next_kind(char **list) {
    return strtok_r(*list, ", \t\r\n", list);
}

void memory_kinds_grant(struct info *info, const struct info *hints) {
    const char *asked = info_find(hints, supported_key);
    char granted[MPI_MAX_INFO_VAL] = "mpi,system", copy[MPI_MAX_INFO_VAL + 1], *rest = copy;
    copy_text(copy, asked ? asked : hw_settings.memory_alloc_kinds, sizeof copy);
    /* Programs look for the very words that they asked with. */
    for (const char *kind; (kind = next_kind(&rest));) {
        size_t used = strlen(granted);
        if (is_supported(kind) && strcmp(kind, "mpi") != 0 && strcmp(kind, "system") != 0 &&
            used + 1 + strlen(kind) < sizeof granted)
            snprintf(granted + used, sizeof granted - used, ",%s", kind);
    }
    info_set(info, supported_key, granted);
}

void memory_kinds_report(struct info *info, const struct comm *comm) {
    memory_kinds_grant(info, comm->session ? &comm->session->hints : NULL);
}

void memory_kinds_keep_assertion(struct info *kept, const struct info *hints) {
    const char *asserted = info_find(hints, asserted_key);
    if (!asserted)
        return;
    char copy[MPI_MAX_INFO_VAL + 1], *rest = copy;
    copy_text(copy, asserted, sizeof copy);
    for (const char *kind; (kind = next_kind(&rest));)
        if (!is_supported(kind))
            return;
    info_set(kept, asserted_key, asserted);
}
