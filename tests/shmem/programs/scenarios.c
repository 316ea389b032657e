/* Runs the scenario that its argument names, on two or more PEs. */
#include "shmem/pes.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#ifdef OTHER_EXECUTABLE
long padding[5000] = {1};
#endif

static const char *scenario;
static long variable[2];

static bool is(const char *name) {
    return !strcmp(scenario, name);
}

static void misuse(long *object) {
    static const long constant = 1;
    long local = 0;
    shmem_ctx_t ctx;
    if (is("stack"))
        shmem_long_p(&local, 1, 0);
    if (is("wait_on_stack"))
        shmem_long_wait_until(&local, SHMEM_CMP_EQ, 1);
    if (is("constant"))
        shmem_long_p((long *)&constant, 2, 0);
    if (is("overrun"))
        shmem_long_iput(object, variable, 1000000, 1, 2, 0);
    if (is("overflow"))
        shmem_long_put(object, variable, SIZE_MAX / 8 + 2, 0);
    if (is("high_pe"))
        shmem_long_g(variable, pes);
    if (is("negative_pe"))
        shmem_long_atomic_inc(object, -1);
    if (is("unaligned"))
        shmem_int_atomic_inc((int *)((char *)variable + 1), 0);
    if (is("comparison"))
        shmem_long_test(variable, 99, 0);
    if (is("bad_free"))
        shmem_free(variable);
    if (is("active_set"))
        shmem_barrier(0, 1, pes, variable);
    if (is("dead_context") && !shmem_ctx_create(0, &ctx)) {
        shmem_ctx_destroy(ctx);
        shmem_ctx_long_p(ctx, variable, 1, 0);
    }
    if (is("other_executable"))
        shmem_long_p(variable, 1, 0);
}

static int count_threads(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void say_goodbye(void) {
    puts("exit handler ran");
    shmem_finalize();
}

static void *idle(void *unused) {
    pause();
    return unused;
}

/* Says how the neighbour's static data is reached. A signal must not go to the helper thread. */
static void describe(long *object, int threads_before) {
    sigset_t user;
    sigemptyset(&user);
    sigaddset(&user, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &user, NULL);
    if (!is("describe_late")) {
        kill(getpid(), SIGUSR1);
        CHECK_EQUAL(sigwaitinfo(&user, NULL), SIGUSR1);
    }
    shmem_p(object, 5, next);
    if (shmem_pe_accessible(next))
        shmem_p(variable, 5, next);
    shmem_barrier_all();
    CHECK(*object == 5 && (*variable == 5 || !shmem_pe_accessible(previous)));
    if (me == 0)
        printf("accessible=%d mapped=%d helpers=%d\n", shmem_pe_accessible(next),
               shmem_ptr(variable, next) != NULL, count_threads() - threads_before);
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    scenario = argv[1];
    if (is("early"))
        shmem_long_p(variable, 1, 0);
    if (is("describe_late"))
        CHECK(!pthread_create(&(pthread_t){0}, NULL, idle, NULL));
    int threads_before = count_threads();
    shmem_init();
    meet_pes();
    long *object = shmem_malloc(is("sizes") ? 8 + 8 * (size_t)me : 8);
    if (me == 1)
        misuse(object);
    if (is("allocate"))
        puts(shmem_malloc(strtoull(argv[2], NULL, 10)) ? "allocated" : "NULL");
    if (is("describe") || is("describe_late"))
        describe(object, threads_before);
    if (is("exit")) {
        printf("PE %d was here\n", me);
        shmem_barrier_all();
        if (me == 1 && !atexit(say_goodbye))
            shmem_global_exit((int)strtol(argv[2], NULL, 10));
    }
    shmem_finalize();
    CHECK_EQUAL(count_threads() - threads_before, 0);
    return 0;
}
