/* Starting and stopping.
 *
 * The world model and each session are users of MPI. A rank may leave only once no other needs it,
 * but sessions come and go without the other ranks. So after a session, or a start that the program
 * did not ask for, MPI keeps the core until the process exits. */
#include "boot/boot.h"
#include "coll/coll.h"
#include "core/core.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/p2p/request.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum world_state { NOT_STARTED, STARTED_UNASKED, INITIALIZED, FINALIZING, FINALIZED };

static _Atomic enum world_state world_state;
static int thread_level = MPI_THREAD_SINGLE;
static pthread_t main_thread;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct module *modules;
static atomic_int users;
static bool holds_core;
static pid_t keeps_core; /* if it does until exit: this process's id, which a fork does not share */
static struct hw_team *job; /* of all ranks, if MPI was the face that started the core */
static bool teams_spread;

void module_add(struct module *module) {
    module->next = modules;
    modules = module;
    if (module->load)
        module->load();
}

uint64_t team_id_named(const char *name, uint64_t number) {
    return hw_team_id_named(name, number, teams_spread);
}

static int note_mpi_library(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    static const char *const names[] = {"libmpi.so", "libmpich.so", "libmpi_abi.so"};
    const char **found = data;
    for (size_t i = 0; i < HW_COUNT_OF(names); i++)
        if (strncmp(basename(library->dlpi_name), names[i], strlen(names[i])) == 0)
            found[found[0] != NULL] = library->dlpi_name;
    return 0;
}

/* Calls would go to one library or the other, depending on who makes them. */
static int refuse_second_mpi(const void *on) {
    const char *found[2] = {NULL, NULL};
    dl_iterate_phdr(note_mpi_library, found);
    REQUIRE(on, !found[1], MPI_ERR_OTHER,
            "two MPI libraries are loaded, %s and %s; link every part of the program to one, or "
            "start it with Hawser's mpiexec",
            found[0], found[1]);
    return MPI_SUCCESS;
}

static void take_core(bool threaded) {
    static bool started_before;
    bool all_ranks_come = !started_before && !hw_core_is_running();
    started_before = true;
    hw_core_start(threaded);
    if (holds_core) { /* that start only turned the locks on */
        hw_core_stop();
        return;
    }
    holds_core = true;
    if (all_ranks_come) {
        /* Ranks may differ in their thread levels, but must agree on the lanes of their teams. */
        job = hw_team_create_world(team_id_named("MPI", 0));
        hw_team_set_name(job, "the job");
        uint8_t mine = threaded, any;
        hw_coll_allreduce(job, &any, &mine, 1, HW_OP_MAX, HW_UINT8);
        teams_spread = any;
    }
}

static void give_up_core(void) {
    if (job) {
        hw_coll_barrier(job);
        hw_team_destroy(job);
        job = NULL;
    }
    holds_core = false;
    hw_core_stop();
}

static void add_user(bool threaded) {
    take_core(threaded);
    if (users++ > 0)
        return;
    environment_describe();
    for (struct module *module = modules; module; module = module->next)
        if (module->start)
            module->start();
}

static void stop_modules_if_last_user(void) {
    for (struct module *module = modules; module && users == 1; module = module->next)
        if (module->stop)
            module->stop();
}

/* A rank that fails, or has not finalized, must not wait for the others. */
static void leave_at_exit(int status, void *unused) {
    (void)unused;
    bool in_use = users > (world_state == STARTED_UNASKED);
    if (keeps_core == getpid() && status == 0 && !in_use)
        give_up_core();
    keeps_core = 0;
}

static void keep_core(void) {
    if (!keeps_core)
        on_exit(leave_at_exit, NULL);
    keeps_core = getpid();
}

int lifetime_add_session(const void *on) {
    TRY(refuse_second_mpi(on));
    pthread_mutex_lock(&lock);
    add_user(true); /* threads may use different sessions at once, whatever each one's level */
    keep_core();
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

void lifetime_remove_session(void) {
    pthread_mutex_lock(&lock);
    stop_modules_if_last_user();
    users--;
    pthread_mutex_unlock(&lock);
}

static void start_world(int level) {
    add_user(level == MPI_THREAD_MULTIPLE);
    thread_level = level;
    main_thread = pthread_self();
    world_create();
}

bool mpi_runs(void) {
    if (users > 0)
        return true;
    pthread_mutex_lock(&lock);
    if (world_state == NOT_STARTED && !holds_core && hw_core_is_running()) {
        start_world(hw_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED);
        keep_core();
        world_state = STARTED_UNASKED;
    }
    pthread_mutex_unlock(&lock);
    return users > 0;
}

const char *why_no_world(void) {
    if (world_state == NOT_STARTED)
        return "MPI_Init has not been called";
    return world_state == FINALIZED ? "MPI_Finalize has already been called" : NULL;
}

static const struct {
    int level;
    const char *name;
} thread_levels[] = {
    {MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
    {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
    {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
    {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"},
};

const char *thread_level_name(int level) {
    for (size_t i = 0; i < HW_COUNT_OF(thread_levels); i++)
        if (thread_levels[i].level == level)
            return thread_levels[i].name;
    return NULL;
}

int thread_level_named(const char *name) {
    for (size_t i = 0; i < HW_COUNT_OF(thread_levels); i++)
        if (strcasecmp(thread_levels[i].name, name) == 0)
            return thread_levels[i].level;
    return -1;
}

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    (void)argc, (void)argv;
    REQUIRE(NULL, world_state != FINALIZED, MPI_ERR_OTHER,
            "MPI_Finalize has already been called; only a session can start MPI again");
    REQUIRE(NULL, world_state < INITIALIZED, MPI_ERR_OTHER, "MPI is already initialized");
    REQUIRE(NULL, thread_level_name(required), MPI_ERR_ARG, "%d is no thread level", required);
    TRY(refuse_second_mpi(NULL));

    pthread_mutex_lock(&lock);
    if (world_state == NOT_STARTED) {
        start_world(required);
    } else {
        take_core(required == MPI_THREAD_MULTIPLE);
        thread_level = required;
        main_thread = pthread_self();
    }
    environment_note_thread_level(required);
    world_state = INITIALIZED;
    pthread_mutex_unlock(&lock);
    if (provided)
        *provided = required;
    return parent_connect();
}

int PMPI_Init(int *argc, char ***argv) {
    return PMPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, NULL);
}

int PMPI_Finalize(void) {
    struct comm *world = NEED_COMM(MPI_COMM_WORLD);
    REQUIRE(world, world_state != FINALIZING, MPI_ERR_OTHER, "MPI_Finalize is already running");
    world_state = FINALIZING;
    int error = world_delete_attributes();

    pthread_mutex_lock(&lock);
    world_end_all();
    stop_modules_if_last_user();
    requests_meet_at_end(job ? job : world->team);
    world_destroy();
    users--;
    if (!keeps_core)
        give_up_core();
    world_state = FINALIZED;
    pthread_mutex_unlock(&lock);
    return error;
}

int PMPI_Initialized(int *flag) {
    REQUIRE_POINTER(NULL, flag);
    *flag = world_state != NOT_STARTED;
    return MPI_SUCCESS;
}

int PMPI_Finalized(int *flag) {
    REQUIRE_POINTER(NULL, flag);
    *flag = world_state == FINALIZED;
    return MPI_SUCCESS;
}

int PMPI_Query_thread(int *provided) {
    REQUIRE_RUNNING();
    REQUIRE_POINTER(NULL, provided);
    *provided = why_no_world() ? MPI_THREAD_MULTIPLE : thread_level;
    return MPI_SUCCESS;
}

int PMPI_Is_thread_main(int *flag) {
    REQUIRE_RUNNING();
    REQUIRE_POINTER(NULL, flag);
    *flag = world_state != NOT_STARTED && pthread_equal(main_thread, pthread_self());
    return MPI_SUCCESS;
}

/* The whole job ends, whatever the communicator, as the standard allows. */
int PMPI_Abort(MPI_Comm comm, int code) {
    (void)comm;
    hw_warn("the program called MPI_Abort with code %d", code);
    hw_boot_abort(code);
}
