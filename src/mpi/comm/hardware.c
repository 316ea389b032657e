/* Splitting communicators along the hardware. hwloc takes milliseconds to start, so it is loaded
 * only when a call asks about the inside of a node. */
#include "boot/boot.h"
#include "coll/coll.h"
#include "mpi/comm/group.h"
#include "transport/peer.h"

#include <dlfcn.h>
#include <hwloc.h>
#include <limits.h>
#include <pthread.h>
#include <strings.h>

#define RESOURCE_KEY "mpi_hw_resource_type"
#define SCHEME "hwloc://"
#define SHARED_MEMORY "mpi_shared_memory"

/* From large to small. */
static const struct level {
    const char *name, *other_name;
    hwloc_obj_type_t type;
} levels[] = {
    {SCHEME "Machine", SHARED_MEMORY, HWLOC_OBJ_MACHINE},
    {SCHEME "Package", "socket", HWLOC_OBJ_PACKAGE},
    {SCHEME "NUMANode", "numa", HWLOC_OBJ_NUMANODE},
    {SCHEME "L3Cache", "l3", HWLOC_OBJ_L3CACHE},
    {SCHEME "L2Cache", "l2", HWLOC_OBJ_L2CACHE},
    {SCHEME "L1Cache", "l1", HWLOC_OBJ_L1CACHE},
    {SCHEME "Core", "cpu", HWLOC_OBJ_CORE},
    {SCHEME "PU", "hwthread", HWLOC_OBJ_PU},
};

enum { NODE_LEVEL = 0, LEVELS = HW_COUNT_OF(levels), SEVERAL = -1, ABSENT = -2 };

/* For each level, the number of the one resource that this process is bound within. */
struct position {
    int at[LEVELS];
};

static void *hwloc;
static hwloc_topology_t topology;

#define HWLOC(function) ((__typeof__(hwloc_##function) *)dlsym(hwloc, "hwloc_" #function))

/* Ranks may be confined to different parts of a node, and must number its resources alike. */
static void load_topology(void) {
    hwloc = dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_LOCAL);
    if (!hwloc) {
        hw_warn("cannot tell the parts of a node apart: %s", dlerror());
    } else if (HWLOC(topology_init)(&topology) ||
               HWLOC(topology_set_flags)(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) ||
               HWLOC(topology_load)(topology)) {
        hw_warn("cannot tell the parts of a node apart: hwloc failed: %m");
        topology = NULL;
    }
}

static int resource_around(hwloc_const_cpuset_t binding, hwloc_obj_type_t type) {
    int depth = HWLOC(get_type_depth)(topology, type);
    hwloc_obj_t resource = HWLOC(get_obj_by_depth)(topology, depth, 0);
    if (!resource)
        return ABSENT;
    while (resource && !HWLOC(bitmap_isincluded)(binding, resource->cpuset))
        resource = resource->next_cousin;
    return resource ? (int)resource->logical_index : SEVERAL;
}

/* Nodes of different jobs get different numbers. */
static int node_color(void) {
    return (int)((hw_job_id + hw_job.node) & INT_MAX);
}

static struct position locate(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_topology);
    hwloc_cpuset_t binding = topology ? HWLOC(bitmap_alloc)() : NULL;
    bool is_known = binding && HWLOC(get_cpubind)(topology, binding, HWLOC_CPUBIND_PROCESS) == 0;
    struct position position = {.at[NODE_LEVEL] = node_color()};
    for (int level = NODE_LEVEL + 1; level < LEVELS; level++)
        position.at[level] = is_known ? resource_around(binding, levels[level].type) : ABSENT;
    if (binding)
        HWLOC(bitmap_free)(binding);
    return position;
}

int PMPI_Get_hw_resource_info(MPI_Info *result) {
    REQUIRE_RUNNING();
    REQUIRE_POINTER(NULL, result);
    struct position position = locate();
    struct info info = {0};
    for (int level = 0; level < LEVELS; level++)
        if (position.at[level] != ABSENT)
            info_set(&info, levels[level].name, position.at[level] >= 0 ? "true" : "false");
    *result = info_hand_over(&info);
    return MPI_SUCCESS;
}

/* -1 if there is none. */
static int level_named(const char *name) {
    for (int level = 0; name && level < LEVELS; level++) {
        const char *full = levels[level].name;
        if (strcasecmp(name, full) == 0 || strcasecmp(name, full + sizeof SCHEME - 1) == 0 ||
            strcasecmp(name, levels[level].other_name) == 0)
            return level;
    }
    return -1;
}

/* Takes over the team, which may be NULL. */
static struct hw_team *split_further(struct hw_team *team, int color) {
    if (!team)
        return NULL;
    struct hw_team *part = hw_coll_split(team, color, 0);
    hw_team_destroy(team);
    return part;
}

/* Ranks that asked for different levels end up apart. */
static struct hw_team *split_at_level(struct hw_team *team, int level, int key) {
    struct hw_team *node = hw_coll_split(team, level < 0 ? -1 : node_color(), key);
    int resource = level > NODE_LEVEL ? locate().at[level] : 0;
    return split_further(node, resource < 0 ? -1 : resource * LEVELS + level);
}

static struct hw_team *split_by_process_set(struct hw_team *team, const char *name, int key) {
    struct hw_group *members = process_set_named(name);
    if (!members)
        return hw_coll_split(team, -1, key);
    int first = hw_group_peer(members, 0);
    hw_group_release(members);
    return split_further(hw_coll_split(team, (int)(hw_job_id & INT_MAX), key), first);
}

/* Splits at the largest level where the ranks differ, if there is one. */
static struct hw_team *split_unguided(struct hw_team *team, int key, int *level) {
    struct hw_team *willing = hw_coll_split(team, 0, key);
    struct position mine = locate(), lowest, highest;
    hw_coll_allreduce(willing, &lowest, &mine, LEVELS, HW_OP_MIN, HW_INT32);
    hw_coll_allreduce(willing, &highest, &mine, LEVELS, HW_OP_MAX, HW_INT32);
    for (*level = 0; *level < LEVELS; ++*level)
        if (lowest.at[*level] != highest.at[*level])
            return split_further(willing, mine.at[*level]);
    hw_team_destroy(willing);
    return NULL;
}

static struct hw_team *split_by_type(struct hw_team *team, int type, const struct info *hints,
                                     int key, int *level) {
    if (type == MPI_COMM_TYPE_SHARED || type == MPI_UNDEFINED)
        return hw_coll_split(team, type == MPI_UNDEFINED ? -1 : node_color(), key);
    if (type == MPI_COMM_TYPE_HW_UNGUIDED)
        return split_unguided(team, key, level);
    const char *process_set = info_find(hints, "mpi_pset_name");
    if (type == MPI_COMM_TYPE_RESOURCE_GUIDED && process_set)
        return split_by_process_set(team, process_set, key);
    *level = level_named(info_find(hints, RESOURCE_KEY));
    return split_at_level(team, *level, key);
}

int PMPI_Comm_split_type(MPI_Comm handle, int type, int key, MPI_Info info, MPI_Comm *result) {
    struct comm *comm = NEED_COMM(handle);
    const struct info *hints = NEED_INFO(comm, info);
    REQUIRE(comm,
            type == MPI_UNDEFINED || type == MPI_COMM_TYPE_SHARED ||
                type == MPI_COMM_TYPE_HW_GUIDED || type == MPI_COMM_TYPE_HW_UNGUIDED ||
                type == MPI_COMM_TYPE_RESOURCE_GUIDED,
            MPI_ERR_ARG, "%d is no split type", type);
    REQUIRE_POINTER(comm, result);

    int level = -1;
    struct hw_team *team = comm_is_inter(comm) ? comm_join_sides(comm) : comm->team;
    struct comm *part = comm_create_part(comm, split_by_type(team, type, hints, key, &level));
    if (team != comm->team)
        hw_team_destroy(team);
    comm_set_hints(part, hints);
    *result = comm_handle(part);
    if (!part || level < 0)
        return MPI_SUCCESS;
    info_set(&part->hints, RESOURCE_KEY, levels[level].name);
    if (type == MPI_COMM_TYPE_HW_UNGUIDED && hints)
        return PMPI_Info_set(info, RESOURCE_KEY, levels[level].name);
    return MPI_SUCCESS;
}
