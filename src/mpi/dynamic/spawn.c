/* Starting jobs. The root runs mpiexec, and the new job's MPI_Init connects to the root's port. */
#include "base/settings.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "core/wait.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/dynamic/order.h"
#include "mpi/dynamic/port.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A run of mpiexec, held by the spawning call and by the thread that watches it. */
struct launch {
    struct command command;
    int status;
    bool is_connected;
    atomic_int holders; /* sequentially consistent: each holder's stores come before its release */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t launch_ended = PTHREAD_COND_INITIALIZER;
static atomic_int running; /* launches; changed under the lock */
static pid_t stopped;      /* this process, while MPI is stopped */
static struct comm *parent;

static void release(struct launch *launch) {
    if (--launch->holders)
        return;
    if (launch->is_connected && launch->status) {
        hw_warn("a job that this process spawned failed with status %d", launch->status);
        hw_boot_abort(launch->status);
    }
    command_free(&launch->command);
    free(launch);
}

static _Noreturn void become_mpiexec(const struct command *command, pid_t spawner) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    closefrom(STDERR_FILENO + 1);
    if (getppid() == spawner)
        execve(command->words.items[0], command->words.items, command->variables.items);
    _exit(EXIT_FAILURE);
}

/* mpiexec dies with the thread that forked it, so that thread must be one of Hawser's. */
static void *run_and_watch(void *argument) {
    struct launch *launch = argument;
    /* A rank's share of the cores is too small for a job: take its launcher's. */
    cpu_set_t cores;
    if (hw_job.size > 1 && sched_getaffinity(getppid(), sizeof cores, &cores) == 0)
        sched_setaffinity(0, sizeof cores, &cores);
    pid_t self = getpid(), mpiexec = fork();
    if (mpiexec == 0)
        become_mpiexec(&launch->command, self);
    int outcome = W_EXITCODE(mpiexec < 0, 0);
    if (mpiexec > 0)
        TEMP_FAILURE_RETRY(waitpid(mpiexec, &outcome, 0));
    launch->status = WIFSIGNALED(outcome) ? 128 + WTERMSIG(outcome) : WEXITSTATUS(outcome);
    release(launch);
    pthread_mutex_lock(&lock);
    running--;
    pthread_cond_signal(&launch_ended);
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* A process that ends well lets its children finish. Any other takes them with it. */
static void outlive_children(int status, void *unused) {
    (void)unused;
    if (status || stopped != getpid())
        return;
    pthread_mutex_lock(&lock);
    while (running)
        pthread_cond_wait(&launch_ended, &lock);
    pthread_mutex_unlock(&lock);
}

static void arrange_exit(void) {
    on_exit(outlive_children, NULL);
}

static int run_until_called(struct comm *comm, struct launch *launch, const char *port_name,
                            int *socket) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, arrange_exit);
    pthread_mutex_lock(&lock);
    running++;
    pthread_mutex_unlock(&lock);
    launch->holders++;
    pthread_detach(hw_thread_start("hawser-spawn", run_and_watch, launch));

    struct hw_waiter waiter = hw_waiter_unannounced(comm->team->lane);
    for (; (*socket = port_answer(port_name)) < 0; hw_wait_step(&waiter)) {
        REQUIRE(comm, errno == EAGAIN, MPI_ERR_SPAWN, "cannot accept the new job: %s",
                strerror(errno));
        REQUIRE(comm, launch->holders > 1, MPI_ERR_SPAWN,
                "the new job ended with status %d before MPI_Init", launch->status);
    }
    return MPI_SUCCESS;
}

static int start_job(struct comm *comm, struct launch *launch, const struct order *order,
                     int *socket) {
    TRY(command_write(comm, &launch->command, order));
    char port_name[PORT_NAME_SIZE];
    int error = port_open(port_name, launch->command.names_hosts);
    REQUIRE(comm, !error, MPI_ERR_SPAWN, "cannot open a port: %s", strerror(error));
    command_set_port(&launch->command, port_name);
    error = run_until_called(comm, launch, port_name, socket);
    port_close(port_name);
    return error;
}

/* Collective. Only the root has the shares. */
static void report_codes(struct hw_team *team, int root, const struct command *command, int error,
                         int *codes) {
    int count = command->share_count;
    hw_coll_broadcast(team, &count, sizeof count, root);
    for (int program = 0; program < count; program++) {
        struct share share = team->rank == root ? command->shares[program] : (struct share){0};
        hw_coll_broadcast(team, &share, sizeof share, root);
        for (int child = 0; codes != MPI_ERRCODES_IGNORE && child < share.asked; child++)
            *codes++ = error ? error : child < share.granted ? MPI_SUCCESS : MPI_ERR_SPAWN;
    }
}

static int spawn(const struct order *order, int root, MPI_Comm handle, MPI_Comm *result,
                 int *codes) {
    struct comm *comm = NEED_COMM(handle);
    REQUIRE_INTRA(comm);
    REQUIRE_BELOW(comm, root, comm->team->size, MPI_ERR_ROOT);
    REQUIRE_POINTER(comm, result);
    struct launch *launch = hw_allocate_zeroed(1, sizeof *launch);
    launch->holders = 1;
    struct approach approach = {.socket = -1, .error_class = MPI_ERR_SPAWN};
    if (comm->team->rank == root)
        approach.error = start_job(comm, launch, order, &approach.socket);
    int error = connect_groups(comm, root, approach, result);
    launch->is_connected = !error;
    report_codes(comm->team, root, &launch->command, error, codes);
    release(launch);
    return error;
}

int PMPI_Comm_spawn(const char *command, char *arguments[], int size, MPI_Info info, int root,
                    MPI_Comm comm, MPI_Comm *result, int codes[]) {
    struct order order = {1, &command, &arguments, &size, &info};
    return spawn(&order, root, comm, result, codes);
}

int PMPI_Comm_spawn_multiple(int count, char *commands[], char **arguments[], const int sizes[],
                             const MPI_Info infos[], int root, MPI_Comm comm, MPI_Comm *result,
                             int codes[]) {
    struct order order = {count, (const char *const *)commands, arguments, sizes, infos};
    return spawn(&order, root, comm, result, codes);
}

/* Programs that a spawned process runs inherit the setting, but find the port closed. */
static int call_parent(struct comm *world, int *socket) {
    *socket = port_call(hw_settings.parent_port, NO_DEADLINE);
    REQUIRE(world, *socket >= 0 || errno == ECONNREFUSED, MPI_ERR_SPAWN,
            "cannot reach the job that spawned this one: %s",
            errno == EDESTADDRREQ ? "its host has no interface to this one" : strerror(errno));
    return MPI_SUCCESS;
}

int parent_connect(void) {
    if (!*hw_settings.parent_port)
        return MPI_SUCCESS;
    struct comm *world = NEED_COMM(MPI_COMM_WORLD);
    struct approach approach = {.socket = -1, .error_class = MPI_ERR_SPAWN};
    if (world->team->rank == 0)
        approach.error = call_parent(world, &approach.socket);
    bool is_awaited = approach.socket >= 0 || approach.error;
    hw_coll_broadcast(world->team, &is_awaited, sizeof is_awaited, 0);
    if (!is_awaited)
        return MPI_SUCCESS;
    MPI_Comm handle;
    TRY(connect_groups(world, 0, approach, &handle));
    parent = NEED_COMM(handle);
    comm_hold(parent); /* so that no later communicator has its address */
    return PMPI_Comm_set_name(handle, "MPI_COMM_PARENT");
}

int PMPI_Comm_get_parent(MPI_Comm *result) {
    REQUIRE_RUNNING();
    REQUIRE_POINTER(NULL, result);
    *result = FIND(KIND_COMM, comm_handle(parent)) == parent ? comm_handle(parent) : MPI_COMM_NULL;
    return MPI_SUCCESS;
}

static void start(void) {
    stopped = 0;
}

static void stop(void) {
    if (parent)
        comm_release(parent);
    parent = NULL;
    if (running)
        stopped = getpid();
}

MODULE(.start = start, .stop = stop)
