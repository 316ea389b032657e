/* Start-up and shutdown, which nest and repeat. */
#include "boot/boot.h"
#include "coll/coll.h"
#include "core/core.h"
#include "core/region/heap.h"
#include "report/report.h"
#include "shmem/face.h"
#include "shmem/static_data.h"

#include <stdlib.h>
#include <unistd.h>

struct face face;

static atomic_int starts; /* that no shmem_finalize has matched yet */
static int thread_level;

/* The world's id says whether teams spread over the lanes, so threading is agreed on first. */
static void make_world(bool is_threaded) {
    static uint64_t generation;
    struct hw_team *meeting =
        hw_team_create_world(hw_team_id_named("shmem_init", generation, false));
    hw_coll_allreduce(meeting, &face.is_threaded, &is_threaded, 1, HW_OP_MAX, HW_TYPE_OF(bool));
    hw_team_destroy(meeting);
    face.world.core =
        hw_team_create_world(hw_team_id_named("shmem", generation++, face.is_threaded));
    face.context = (struct context){
        .lane = face.world.core->lane, .team = &face.world, .handle = SHMEM_CTX_DEFAULT};
}

static void start(int level) {
    if (starts > 0) {
        /* Locks cannot be brought in now, but nothing else separates the other levels. */
        if (level > thread_level)
            thread_level = level < SHMEM_THREAD_MULTIPLE ? level : SHMEM_THREAD_SERIALIZED;
        starts++;
        return;
    }
    size_t heap_size = environment_heap_size();
    hw_heap_end_sweeper(); /* which would count as another user */
    bool was_alone = static_data_has_one_user();
    thread_level = level;
    exit_start();
    hw_core_start(level == SHMEM_THREAD_MULTIPLE);
    static_data_share(was_alone);
    make_world(level == SHMEM_THREAD_MULTIPLE);
    environment_report();
    heap_start(heap_size);
    static_data_start();
    teams_start();
    face.pes = hw_job.size;
    inline_map_start();
    hw_report_start(observe_routines);
    starts++;
}

static void stop(void) {
    teams_quiesce();
    hw_coll_barrier(face.world.core);
    inline_map_stop();
    teams_stop();
    hw_region_close(&face.data.region);
    heap_stop();
    face = (struct face){0};
    hw_core_stop();
}

void shmem_init(void) {
    start(SHMEM_THREAD_SINGLE);
}

int shmem_init_thread(int requested, int *provided) {
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
        hw_warn("%s: %d is none of the SHMEM_THREAD constants", __func__, requested);
        return 1;
    }
    start(requested);
    if (provided)
        *provided = thread_level;
    return 0;
}

void shmem_finalize(void) {
    if (starts == 0 || is_exiting)
        return;
    if (starts > 1)
        shmem_barrier_all();
    else
        stop();
    starts--;
}

/* A PE that fails must not wait for the others, and a forked child is no PE. */
static void finalize_at_exit(int status, void *process) {
    if (status == 0 && (pid_t)(intptr_t)process == getpid())
        shmem_finalize();
}

void start_pes(int npes) {
    (void)npes;
    if (starts > 0)
        return;
    start(SHMEM_THREAD_SINGLE);
    on_exit(finalize_at_exit, (void *)(intptr_t)getpid());
}

void shmem_query_initialized(int *initialized) {
    *initialized = starts > 0;
}

void shmem_query_thread(int *provided) {
    *provided = thread_level;
}

int shmem_my_pe(void) {
    require_start(__func__);
    return hw_job.rank;
}

int shmem_n_pes(void) {
    require_start(__func__);
    return face.pes;
}

int _my_pe(void) {
    require_start(__func__);
    return hw_job.rank;
}

int _num_pes(void) {
    require_start(__func__);
    return face.pes;
}
