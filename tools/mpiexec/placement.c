#include "placement.h"

#include "base/memory.h"
#include "binding.h"

#include <limits.h>
#include <string.h>

/* A job that a rank starts stays on that rank's host. */
static bool is_inside_job(void) {
    return getenv("PMI_RANK") || getenv("PMIX_RANK");
}

static int number_in(const char *variable) {
    const char *text = getenv(variable);
    return text && *text ? options_count(variable, text) : 0;
}

int placement_slurm_nodes(void) {
    return is_inside_job() || number_in("SLURM_STEP_NUM_TASKS") > 1
               ? 0
               : number_in("SLURM_JOB_NUM_NODES");
}

static struct runs shared_slots(void) {
    static const char *const batch_systems[] = {"PBS_NODEFILE", "LSB_DJOB_HOSTFILE"};
    struct runs slots = hosts_of(&options.all);
    for (size_t i = 0; i < HW_COUNT_OF(batch_systems) && !slots.count && !is_inside_job(); i++) {
        const char *path = getenv(batch_systems[i]);
        if (path && *path)
            hosts_add_file(&slots, path);
    }
    return slots;
}

/* Goes round the slots, as often as it takes. */
struct cursor {
    struct runs slots;
    size_t run;
    int *used; /* of each run's slots, in this round */
    int placed;
};

static struct cursor cursor_over(struct runs slots) {
    return (struct cursor){.slots = slots, .used = hw_allocate_zeroed(slots.count, sizeof(int))};
}

static void move_on(struct cursor *cursor) {
    const struct runs *slots = &cursor->slots;
    if (++cursor->placed % slots->size == 0) {
        memset(cursor->used, 0, slots->count * sizeof *cursor->used);
        cursor->run = 0;
        return;
    }
    cursor->used[cursor->run]++;
    cursor->run = (cursor->run + options.alternates_hosts) % slots->count;
    while (cursor->used[cursor->run] == slots->items[cursor->run].ranks)
        cursor->run = (cursor->run + 1) % slots->count;
}

static void place(struct runs *placement, struct cursor *cursor, int ranks) {
    while (ranks--) {
        runs_add(placement, cursor->slots.items[cursor->run].host, 1);
        move_on(cursor);
    }
}

static int default_ranks(const struct runs *slots) {
    if (options.program_count > 1)
        return 1;
    if (options.binding.ranks_per_object)
        return binding_ranks_to_fill();
    if (slots->count)
        return slots->size;
    int nodes = placement_slurm_nodes();
    if (options.ranks_per_host)
        return (int)hw_min((size_t)options.ranks_per_host * (size_t)(nodes ? nodes : 1), INT_MAX);
    return nodes && number_in("SLURM_NTASKS") ? number_in("SLURM_NTASKS") : 1;
}

struct runs placement_make(void) {
    static struct cursor shared, own;
    struct runs placement = {0};
    bool names_host = false;
    shared = cursor_over(shared_slots());
    for (size_t i = 0; i < options.program_count; i++) {
        struct program *program = &options.programs[i];
        own = cursor_over(hosts_of(program));
        struct cursor *cursor = own.slots.count ? &own : &shared;
        names_host |= cursor->slots.count > 0;
        if (!program->ranks)
            program->ranks = default_ranks(&cursor->slots);
        if (cursor->slots.count)
            place(&placement, cursor, program->ranks);
        else
            runs_add(&placement, "localhost", program->ranks);
        free(own.used);
    }
    free(shared.used);
    placement.count = names_host ? placement.count : 0;
    return placement;
}

bool placement_is_here(const struct runs *placement) {
    for (size_t i = 0; i < placement->count; i++)
        if (!hosts_is_this_one(placement->items[i].host))
            return false;
    return placement->count || placement_slurm_nodes() <= 1;
}
