/* Teams, and the teams that stand for active sets. Making one takes no communication. */
#include "base/memory.h"
#include "base/table.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "shmem/address.h"
#include "shmem/collective.h"

static struct hw_lock lock; /* over the next three */
static struct hw_table handles = {.first_generation = 1};
static struct hw_list made = HW_LIST_EMPTY(made);
static struct hw_map active_sets; /* by id, kept until shmem_finalize */

static void team_init(struct team *team, uint64_t id, struct hw_group *group, int rank) {
    team->core = hw_team_create(id, group, rank);
    hw_group_release(group);
    hw_list_init(&team->contexts);
}

/* The PEs that can map each other's heaps. */
static struct hw_group *shared_group(void) {
    bool is_mapped = face.heap.region.card.place.block_offset;
    int *pes = hw_allocate((size_t)hw_job.local_size * sizeof *pes);
    int count = 0;
    for (int i = 0; i < hw_job.local_size; i++) {
        int pe = hw_job.local_ranks[i];
        if (pe == hw_job.rank ||
            (is_mapped && face.heap.region.targets[pe].card.place.block_offset))
            pes[count++] = pe;
    }
    struct hw_group *group = hw_group_listed(pes, count);
    free(pes);
    return group;
}

void teams_start(void) {
    face.world.handle = SHMEM_TEAM_WORLD;
    hw_list_init(&face.world.contexts);
    struct hw_group *group = shared_group();
    team_init(&face.shared, hw_team_id_next(face.world.core, (uint64_t)hw_group_peer(group, 0)),
              group, hw_group_rank(group, hw_job.rank));
    face.shared.handle = SHMEM_TEAM_SHARED;
    hw_team_set_name(face.world.core, "SHMEM_TEAM_WORLD");
    hw_team_set_name(face.shared.core, "SHMEM_TEAM_SHARED");
}

static void team_end(struct team *team) {
    contexts_destroy(team);
    hw_coll_check_leftovers(team->core);
    hw_team_destroy(team->core);
}

void teams_quiesce(void) {
    HW_LIST_EACH (node, &made)
        contexts_destroy(HW_CONTAINER_OF(node, struct team, node));
    contexts_destroy(&face.shared);
    contexts_destroy(&face.world);
    complete_default_context();
}

void teams_stop(void) {
    HW_LIST_EACH (node, &made)
        shmem_team_destroy(HW_CONTAINER_OF(node, struct team, node)->handle);
    for (size_t i = 0; i < active_sets.capacity; i++) {
        if (!active_sets.entries[i].value)
            continue;
        hw_coll_check_leftovers(active_sets.entries[i].value);
        hw_team_destroy(active_sets.entries[i].value);
    }
    hw_map_clear(&active_sets);
    team_end(&face.shared);
    team_end(&face.world);
}

struct team *team_of(shmem_team_t handle, const char *call) {
    require_start(call);
    if (handle == SHMEM_TEAM_WORLD)
        return &face.world;
    if (handle == SHMEM_TEAM_SHARED)
        return &face.shared;
    if (handle == SHMEM_TEAM_INVALID)
        return NULL;
    struct team *team = hw_table_find(&handles, (uint32_t)(uintptr_t)handle);
    if (!team || team->handle != handle)
        misuse(call, "%p is no team, or one that has been destroyed", (void *)handle);
    return team;
}

struct hw_team *core_team(shmem_team_t handle, const char *call) {
    const struct team *team = team_of(handle, call);
    return team ? team->core : NULL;
}

static bool triplet_fits(int start, int64_t stride, int size, int limit) {
    int64_t last = start + stride * ((int64_t)size - 1);
    return size > 0 && start >= 0 && start < limit && last >= 0 && last < limit &&
           (stride != 0 || size == 1);
}

struct hw_team *find_active_set(int start, int log_stride, int size, const long *sync,
                                const char *call) {
    require_start(call);
    if (log_stride < 0 || log_stride > 30 || !triplet_fits(start, 1 << log_stride, size, face.pes))
        misuse(call, "%d PEs from PE %d with a stride of 2^%d are out of range: the job has %d",
               size, start, log_stride, face.pes);
    int distance = hw_job.rank - start;
    int rank = distance >> log_stride;
    if (distance < 0 || rank << log_stride != distance || rank >= size)
        return NULL;

    uint64_t salt = hw_mix((uint64_t)start << 32 | (uint64_t)size, (uint64_t)log_stride);
    /* Threads may run collectives on one set at once, which only their pSync arrays tell apart. */
    if (face.is_threaded)
        salt = hw_mix(salt, symmetric_name(sync));
    hw_guard(&lock);
    struct hw_team *team = hw_map_find(&active_sets, salt);
    if (HW_UNLIKELY(!team)) {
        struct hw_group *group = hw_group_strided(start, 1 << log_stride, size);
        team = hw_team_create(hw_team_id_salted(face.world.core->id, salt), group, rank);
        hw_group_release(group);
        hw_map_set(&active_sets, salt, team);
    }
    hw_unguard(&lock);
    return team;
}

/* Every PE of the parent calls this, so that all derive the same ids. */
static shmem_team_t split(struct hw_team *parent, int start, int stride, int size,
                          const shmem_team_config_t *config, long mask) {
    uint64_t id = hw_team_id_next(parent, (uint64_t)start);
    struct hw_group *group = hw_group_slice(parent->group, start, stride, size);
    int rank = hw_group_rank(group, hw_job.rank);
    if (rank < 0) {
        hw_group_release(group);
        return SHMEM_TEAM_INVALID;
    }
    struct team *team = hw_allocate_zeroed(1, sizeof *team);
    team_init(team, id, group, rank);
    if (mask & SHMEM_TEAM_NUM_CONTEXTS)
        team->config.num_contexts = config->num_contexts;
    hw_guard(&lock);
    team->handle = (shmem_team_t)(uintptr_t)hw_table_add(&handles, team);
    hw_list_append(&made, &team->node);
    hw_unguard(&lock);
    return team->handle;
}

static void check_config(const shmem_team_config_t *config, long mask, const char *call) {
    if (mask && !config)
        misuse(call, "the configuration is NULL, but its mask is %ld", mask);
}

int shmem_team_split_strided(shmem_team_t parent_team, int start, int stride, int size,
                             const shmem_team_config_t *config, long config_mask,
                             shmem_team_t *new_team) {
    struct hw_team *parent = core_team(parent_team, __func__);
    check_config(config, config_mask, __func__);
    *new_team = SHMEM_TEAM_INVALID;
    if (!parent || !triplet_fits(start, stride, size, parent->size))
        return 1;
    *new_team = split(parent, start, stride, size, config, config_mask);
    return 0;
}

int shmem_team_split_2d(shmem_team_t parent_team, int xrange,
                        const shmem_team_config_t *xaxis_config, long xaxis_mask,
                        shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config,
                        long yaxis_mask, shmem_team_t *yaxis_team) {
    struct hw_team *parent = core_team(parent_team, __func__);
    check_config(xaxis_config, xaxis_mask, __func__);
    check_config(yaxis_config, yaxis_mask, __func__);
    *xaxis_team = *yaxis_team = SHMEM_TEAM_INVALID;
    if (!parent || xrange < 1)
        return 1;
    int width = xrange < parent->size ? xrange : parent->size;
    int x = parent->rank % width;
    int row_start = parent->rank - x;
    int row_size = width < parent->size - row_start ? width : parent->size - row_start;
    *xaxis_team = split(parent, row_start, 1, row_size, xaxis_config, xaxis_mask);
    *yaxis_team =
        split(parent, x, width, (parent->size - x - 1) / width + 1, yaxis_config, yaxis_mask);
    return 0;
}

void shmem_team_destroy(shmem_team_t team) {
    struct team *found = team_of(team, __func__);
    if (!found)
        return;
    if (found == &face.world || found == &face.shared)
        misuse(__func__, "a predefined team cannot be destroyed");
    team_end(found);
    hw_guard(&lock);
    hw_table_remove(&handles, (uint32_t)(uintptr_t)team);
    hw_list_remove(&found->node);
    hw_unguard(&lock);
    free(found);
}

int shmem_team_my_pe(shmem_team_t team) {
    const struct hw_team *core = core_team(team, __func__);
    return core ? core->rank : -1;
}

int shmem_team_n_pes(shmem_team_t team) {
    const struct hw_team *core = core_team(team, __func__);
    return core ? core->size : -1;
}

int shmem_team_get_config(shmem_team_t team, long config_mask, shmem_team_config_t *config) {
    const struct team *found = team_of(team, __func__);
    if (!found)
        return 1;
    check_config(config, config_mask, __func__);
    if (config_mask & SHMEM_TEAM_NUM_CONTEXTS)
        config->num_contexts = found->config.num_contexts;
    return 0;
}

int shmem_team_translate_pe(shmem_team_t src_team, int src_pe, shmem_team_t dest_team) {
    const struct hw_team *from = core_team(src_team, __func__);
    const struct hw_team *to = core_team(dest_team, __func__);
    if (!from || !to || src_pe < 0 || src_pe >= from->size)
        return -1;
    return hw_group_rank(to->group, hw_team_peer(from, src_pe));
}
