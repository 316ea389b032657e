/* Hints. As the standard asks, a key or a value that means nothing here is ignored. */
#include "boot/boot.h"
#include "coll/coll.h"
#include "mpi/io/file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    USUAL_STRIPE = HW_MIB, /* suits the cache, and is Lustre's default */
    SMALLEST_STRIPE = 64,
    LARGEST_STRIPE = 256 * HW_MIB,
    USUAL_AGGREGATORS = 64, /* unless there are more nodes, or fewer ranks */
};

static const char *const exchange_keys[DIRECTIONS] = {"romio_cb_read", "romio_cb_write"};
static const char *const switch_names[] = {"automatic", "enable", "disable"};

struct hints hints_default(const struct hw_team *team) {
    size_t aggregators = hw_max(USUAL_AGGREGATORS, (size_t)hw_job.node_count);
    return (struct hints){.stripe_size = USUAL_STRIPE,
                          .aggregators = (int)hw_min(aggregators, (size_t)team->size),
                          .permissions = 0666};
}

/* -1 unless the value is a number. */
static long long number_of(const struct info *info, const char *key, int base) {
    const char *text = info_find(info, key);
    char *end;
    long long number = text ? strtoll(text, &end, base) : -1;
    if (!text || end == text)
        return -1;
    while (isspace((unsigned char)*end))
        end++;
    return *end ? -1 : number;
}

static void read_switch(const struct info *info, const char *key, enum hint_switch *value) {
    const char *text = info_find(info, key);
    char word[16];
    if (!text || sscanf(text, "%15s", word) != 1)
        return;
    for (size_t i = 0; i < HW_COUNT_OF(switch_names); i++)
        if (strcasecmp(word, switch_names[i]) == 0)
            *value = (enum hint_switch)i;
}

static void read_hints(struct hints *hints, int ranks, const struct info *info) {
    long long stripe = number_of(info, "cb_buffer_size", 10);
    if (stripe <= 0)
        stripe = number_of(info, "striping_unit", 10);
    if (stripe > 0)
        hints->stripe_size = hw_min(hw_max((size_t)stripe, SMALLEST_STRIPE), LARGEST_STRIPE);
    long long aggregators = number_of(info, "cb_nodes", 10);
    if (aggregators > 0)
        hints->aggregators = aggregators < ranks ? (int)aggregators : ranks;
    long long permissions = number_of(info, "file_perm", 8);
    if (permissions >= 0 && permissions <= 0777)
        hints->permissions = (int)permissions;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        if (!info_flag(info, "collective_buffering", true))
            hints->exchange[direction] = HINT_NEVER;
        else if (info_flag(info, "collective_buffering", false))
            hints->exchange[direction] = HINT_AUTOMATIC;
        read_switch(info, exchange_keys[direction], &hints->exchange[direction]);
    }
}

void hints_update(struct hints *hints, struct hw_team *team, const struct info *info) {
    if (team->rank == 0 && info)
        read_hints(hints, team->size, info);
    hw_coll_broadcast(team, hints, sizeof *hints, 0);
}

int PMPI_File_set_info(MPI_File fh, MPI_Info info) {
    struct file *file = NEED_FILE(fh);
    const struct info *given = NEED_INFO(file, info);
    file_settle(file);
    hints_update(&file->hints, file->team, given);
    return MPI_SUCCESS;
}

int PMPI_File_get_info(MPI_File fh, MPI_Info *info_used) {
    struct file *file = NEED_FILE(fh);
    REQUIRE_POINTER(file, info_used);
    const struct hints *hints = &file->hints;
    bool exchanges = hints->exchange[READ] != HINT_NEVER || hints->exchange[WRITE] != HINT_NEVER;
    struct info used = {0};
    if (strlen(file->name) < MPI_MAX_INFO_VAL)
        info_set(&used, "filename", file->name);
    info_set(&used, "collective_buffering", exchanges ? "true" : "false");
    info_set_number(&used, "cb_buffer_size", (long long)hints->stripe_size);
    info_set_number(&used, "cb_nodes", hints->aggregators);
    for (int direction = 0; direction < DIRECTIONS; direction++)
        info_set(&used, exchange_keys[direction], switch_names[hints->exchange[direction]]);
    memory_kinds_grant(&used, file->session ? &file->session->hints : NULL);
    *info_used = info_hand_over(&used);
    return MPI_SUCCESS;
}
