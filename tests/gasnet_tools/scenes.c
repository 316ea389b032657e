/* Plays the scene that its argument names, mostly a mistake. test_messages.py reads the output. */
#define GASNET_DEBUG
#include <gasnet_tools.h>
#include <signal.h>

#define SCENE(name) if (strcmp(scene, name) == 0)

static int client_backtrace(int fd) {
    return dprintf(fd, "the client's backtrace\n") < 0;
}

gasnett_backtrace_type_t gasnett_backtrace_user = {"CLIENT", client_backtrace, 1};

static void print_status(int status) {
    printf("leaving with %d\n", status);
}

static void play_assertions(const char *scene) {
    int three = 3;
    gasnett_static_assert(sizeof three == 4);
    gasnett_assert_int(three++, ==, 3);
    SCENE("int") gasnett_assert_int(three % 5, <, -1);
    SCENE("uint") gasnett_assert_uint(UINT64_MAX, <=, three);
    SCENE("double") gasnett_assert_dbl(0.5, >, three);
    SCENE("pointer") gasnett_assert_ptr((void *)0x10, ==, &three);
    SCENE("result") gasnett_assert_zeroret(close(-1));
    SCENE("assume") gasnett_assume(three == 0);
    SCENE("fatal") gasnett_fatalerror("%d is too many", three);
}

static void play_locks(const char *scene) {
    static gasnett_mutex_t mutex = GASNETT_MUTEX_INITIALIZER;
    static gasnett_cond_t condition = GASNETT_COND_INITIALIZER;
    static gasnett_rwlock_t rwlock = GASNETT_RWLOCK_INITIALIZER;
    SCENE("unlock") gasnett_mutex_unlock(&mutex);
    SCENE("wait") gasnett_cond_wait(&condition, &mutex);
    SCENE("rw-unlock") gasnett_rwlock_unlock(&rwlock);
    gasnett_mutex_lock(&mutex);
    gasnett_rwlock_rdlock(&rwlock);
    SCENE("relock") gasnett_mutex_lock(&mutex);
    SCENE("destroy") gasnett_mutex_destroy(&mutex);
    SCENE("upgrade") gasnett_rwlock_wrlock(&rwlock);
    gasnett_rwlock_unlock(&rwlock);
    gasnett_mutex_unlock(&mutex);
}

static void play_heap(const char *scene) {
    char *bytes = gasnett_debug_malloc(10);
    SCENE("overrun") bytes[10] = 0;
    SCENE("underrun") bytes[-1] = 0;
    SCENE("wild") gasnett_debug_free(bytes + 1);
    gasnett_debug_free(bytes);
    SCENE("twice") gasnett_debug_free(bytes);
    SCENE("late") bytes[4] = 0;
    gasnett_debug_memcheck_all();
}

int main(int argc, char **argv) {
    const char *scene = argc > 1 ? argv[1] : "";
    gasnett_backtrace_init(argv[0]);
    play_assertions(scene);
    play_locks(scene);
    play_heap(scene);
    for (int i = 0; i < 2; i++)
        gasnett_getenv_int_withdefault("SCENE_SIZE", 4096, 1024);
    SCENE("signal") raise(SIGUSR1);
    SCENE("exit") {
        gasnett_registerExitHandler(print_status);
        return 3;
    }
    return 0;
}
