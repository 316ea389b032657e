/* OpenSHMEM's families, between two PEs. Libraries older than OpenSHMEM 1.6 leave out signals,
 * teams and waits on vectors, which some declare and do not provide. */
#include "../shmem_job.h"
#include "sweep.h"

#define IS_RECENT (SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= 106)

enum { WINDOW = 16, STRIDE = 3, BLOCK = 5, STATIC_BYTES = 2 * MIB, MOST_FLAGS = 3000 };

static char static_data[STATIC_BYTES];
static char *local, *target, *source, *dest;
static long *flags, sync_arrays[2][SHMEM_SYNC_SIZE];
static uint64_t signal_word, turn;
static int *work;
static shmem_ctx_t context;

static void put(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++) {
        freshen(local, size, i);
        shmem_putmem(target, local, size, peer);
        shmem_quiet();
    }
}

static void get(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++) {
        shmem_getmem(local, target, size, peer);
        expect_fresh(local, size, *local, "get");
    }
}

static void put_window(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++) {
        freshen(local, size, i);
        for (size_t k = 0; k < WINDOW; k++)
            shmem_putmem_nbi(target + k * size, local, size, peer);
        shmem_quiet();
    }
}

static void get_window(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++) {
        for (size_t k = 0; k < WINDOW; k++)
            shmem_getmem_nbi(local + k * size, target + k * size, size, peer);
        shmem_quiet();
    }
}

static void put_on_context(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++) {
        freshen(local, size, i);
        shmem_ctx_putmem(context, target, local, size, peer);
        shmem_ctx_quiet(context);
    }
}

static void iput(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++)
        shmem_long_iput((long *)dest, (long *)source, STRIDE, 1, size / 8, peer);
    shmem_quiet();
}

static void iput_composed(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++)
        for (size_t k = 0; k < size / 8; k++)
            shmem_long_p((long *)dest + k * STRIDE, ((long *)source)[k], peer);
    shmem_quiet();
}

static void iget(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++)
        shmem_int_iget((int *)dest, (int *)source, 1, STRIDE, size / 4, peer);
}

typedef void signaller(size_t size);

static void put_then_flag(size_t size) {
    shmem_putmem(target, local, size, peer);
    shmem_fence();
    shmem_uint64_atomic_set(&signal_word, turn, peer);
}

static void bounce(long n, size_t size, signaller *send) {
    for (long i = 0; i < 2 * n; i++) {
        turn++;
        if (i % 2 == me) {
            freshen(local, size, i);
            send(size);
        } else {
            shmem_uint64_wait_until(&signal_word, SHMEM_CMP_EQ, turn);
            expect_fresh(target, size, i, "signal");
        }
    }
}

static void signal_composed(long n, size_t size) {
    bounce(n, size, put_then_flag);
}

static void swap(long n, size_t size) {
    (void)size;
    for (long i = 0; me == 0 && i < n; i++)
        shmem_long_atomic_swap(flags, i, peer);
}

static void compare_swap(long n, size_t size) {
    (void)size;
    for (long i = 0; me == 0 && i < n; i++)
        shmem_int_atomic_compare_swap((int *)flags, (int)i, (int)i + 1, peer);
}

static void toggle(long n, size_t size) {
    (void)size;
    for (long i = 0; me == 0 && i < n; i++)
        shmem_uint64_atomic_xor((uint64_t *)flags, 1, peer);
    shmem_quiet();
}

static void contend(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++)
        shmem_long_atomic_fetch_inc(flags, 0);
}

/* Each collective is followed by the barrier that lets its buffers be used again. */
typedef void collective(size_t size);

static collective *calling;
static size_t parts_sent;

static void repeat(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        freshen(source, parts_sent * size, i);
        calling(size);
        if (me == 1)
            expect_fresh(dest, size, i, "collective");
        shmem_barrier_all();
    }
}

static void sweep_collective(const char *name, collective *call, size_t parts) {
    calling = call;
    parts_sent = parts;
    sweep(name, repeat, 8, LARGEST, 1);
}

static void broadcast(size_t size) {
    shmem_broadcast64(dest, source, size / 8, 0, 0, 0, pes, sync_arrays[0]);
}

static void put_all_and_meet(size_t size, size_t source_step) {
    for (int pe = 0; pe < pes; pe++)
        shmem_putmem_nbi(dest + me * size, source + pe * source_step, size, pe);
    shmem_barrier_all();
}

static void broadcast_composed(size_t size) {
    if (me == 0)
        shmem_putmem(dest, source, size, peer);
    shmem_barrier_all();
}

static void collect(size_t size) {
    shmem_collect64(dest, source, size / 8, 0, 0, pes, sync_arrays[0]);
}

static void fcollect(size_t size) {
    shmem_fcollect64(dest, source, size / 8, 0, 0, pes, sync_arrays[0]);
}

static void fcollect_composed(size_t size) {
    put_all_and_meet(size, 0);
}

static void alltoall(size_t size) {
    freshen(source + size, size, *source);
    shmem_alltoall64(dest, source, size / 8, 0, 0, pes, sync_arrays[0]);
}

static void alltoall_composed(size_t size) {
    freshen(source + size, size, *source);
    put_all_and_meet(size, size);
}

static void maximum(size_t size) {
    shmem_int_max_to_all((int *)dest, (int *)source, (int)(size / 4), 0, 0, pes, work,
                         sync_arrays[0]);
}

static void alltoalls(size_t size) {
    shmem_alltoalls64(dest, source, STRIDE, 2, size / 8, 0, 0, pes, sync_arrays[0]);
}

static void alltoalls_composed(size_t size) {
    size_t count = size / 8;
    for (int pe = 0; pe < pes; pe++)
        shmem_long_iput((long *)dest + me * count * STRIDE, (long *)source + pe * count * 2, STRIDE,
                        2, count, pe);
    shmem_barrier_all();
}

static void repeat_strided(long n, size_t size) {
    size_t count = pes * size / 8;
    for (long i = 0; i < n; i++) {
        long differs = 0;
        for (size_t k = 0; k < count; k++)
            ((long *)source)[k * 2] = i;
        calling(size);
        for (size_t k = 0; k < count; k++)
            differs |= ((long *)dest)[k * STRIDE] ^ i;
        expect(!differs, "strided collective");
        shmem_barrier_all();
    }
}

static void set_barrier(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++)
        shmem_barrier(0, 0, pes, sync_arrays[1]);
}

static void allocate(long n, size_t size) {
    for (long i = 0; i < n; i++)
        shmem_free(shmem_malloc(size));
}

static void allocate_zeroed(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        char *object = shmem_calloc(1, size);
        freshen(object, size, 1);
        shmem_free(object);
    }
}

static void allocate_zeroed_composed(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        char *object = memset(shmem_malloc(size), 0, size);
        freshen(object, size, 1);
        shmem_free(object);
    }
}

#if IS_RECENT
/* No flag is ever negative. */
static void wait_all(long n, size_t size) {
    for (long i = 0; i < n; i++)
        shmem_long_wait_until_all(flags, size / 8, NULL, SHMEM_CMP_GE, 0);
}

static void wait_all_composed(long n, size_t size) {
    for (long i = 0; i < n; i++)
        for (size_t k = 0; k < size / 8; k++)
            shmem_long_wait_until(&flags[k], SHMEM_CMP_GE, 0);
}

static void test_any(long n, size_t size) {
    for (long i = 0; i < n; i++)
        expect(shmem_long_test_any(flags, size / 8, NULL, SHMEM_CMP_LT, 0) == SIZE_MAX, "any");
}

static void test_some(long n, size_t size) {
    static size_t indices[MOST_FLAGS];
    for (long i = 0; i < n; i++)
        expect(shmem_long_test_some(flags, size / 8, indices, NULL, SHMEM_CMP_GE, 0) == size / 8,
               "some");
}

static void put_with_signal(size_t size) {
    shmem_putmem_signal(target, local, size, &signal_word, turn, SHMEM_SIGNAL_SET, peer);
}

static void signal_bounce(long n, size_t size) {
    bounce(n, size, put_with_signal);
}

static void ibput(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++)
        shmem_long_ibput((long *)dest, (long *)source, BLOCK + 2, BLOCK, BLOCK, size / 8 / BLOCK,
                         peer);
    shmem_quiet();
}

static void team_broadcast(size_t size) {
    shmem_broadcastmem(SHMEM_TEAM_WORLD, dest, source, size, 0);
}

static void scan(size_t size) {
    shmem_uchar_sum_exscan(SHMEM_TEAM_WORLD, (unsigned char *)dest, (unsigned char *)source, size);
}

static void split(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++) {
        shmem_team_t team;
        shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team);
        shmem_team_sync(team);
        shmem_team_destroy(team);
    }
}

static void create_context(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++) {
        shmem_ctx_t made;
        expect(shmem_ctx_create(0, &made) == 0, "context");
        shmem_ctx_destroy(made);
    }
}

static void recent_rows(void) {
    static shmem_team_t teams[1000];
    memset(flags, 0, MOST_FLAGS * sizeof *flags);
    sweep("wait_all", wait_all, 8, 8 * MOST_FLAGS, 1);
    sweep("wait_all.composed", wait_all_composed, 8, 8 * MOST_FLAGS, 1);
    sweep("test_any", test_any, 8, 8 * MOST_FLAGS, 1);
    sweep("test_some", test_some, 8, 8 * MOST_FLAGS, 1);
    sweep("signal", signal_bounce, 1, LARGEST, 2);
    sweep("ibput", ibput, 8 * BLOCK, LARGEST, 1);
    sweep_collective("team.broadcast", team_broadcast, 1);
    sweep_collective("team.scan", scan, 1);
    row("team.split", split, 0, 1);
    row("context.create", create_context, 0, 1);
    for (int count = 1; count <= 1000; count *= 10) {
        for (int k = 0; k < count; k++)
            shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &teams[k]);
        row("idle.teams", split, (size_t)count, 1);
        for (int k = 0; k < count; k++)
            shmem_team_destroy(teams[k]);
    }
}
#endif

static void transfer_rows(void) {
    target = static_data + 5;
    sweep("static.get", get, 1, STATIC_BYTES, 1);
    sweep("static.put", put, 1, STATIC_BYTES, 1);
    target = dest + 5;
    sweep("get", get, 1, LARGEST, 1);
    sweep("put", put, 1, LARGEST, 1);
    sweep("get_nbi", get_window, 1, LARGEST / WINDOW, WINDOW);
    sweep("put_nbi", put_window, 1, LARGEST / WINDOW, WINDOW);
    sweep("context.put", put_on_context, 1, 6000, 1);
    sweep("iput", iput, 8, LARGEST / STRIDE, 1);
    sweep("iput.composed", iput_composed, 8, LARGEST / STRIDE, 1);
    sweep("iget", iget, 4, LARGEST / STRIDE, 1);
    sweep("signal.composed", signal_composed, 1, LARGEST, 2);
}

static void atomic_rows(void) {
    row("atomic.swap", swap, 8, 1);
    row("atomic.compare_swap", compare_swap, 4, 1);
    row("atomic.xor", toggle, 8, 1);
    row("atomic.contended", contend, 8, 1);
}

static void collective_rows(void) {
    row("barrier", set_barrier, 0, 1);
    sweep_collective("broadcast", broadcast, 1);
    sweep_collective("broadcast.composed", broadcast_composed, 1);
    sweep_collective("collect", collect, 1);
    sweep_collective("fcollect", fcollect, 1);
    sweep_collective("fcollect.composed", fcollect_composed, 1);
    sweep_collective("alltoall", alltoall, 1);
    sweep_collective("alltoall.composed", alltoall_composed, 1);
    sweep_collective("reduce", maximum, 1);
    calling = alltoalls;
    sweep("alltoalls", repeat_strided, 8, LARGEST / STRIDE, 1);
    calling = alltoalls_composed;
    sweep("alltoalls.composed", repeat_strided, 8, LARGEST / STRIDE, 1);
    sweep("malloc", allocate, 400, LARGEST, 1);
    sweep("calloc", allocate_zeroed, 400, LARGEST, 1);
    sweep("calloc.composed", allocate_zeroed_composed, 400, LARGEST, 1);
}

int main(void) {
    setenv("SHMEM_SYMMETRIC_SIZE", "512M", 0);
    shmem_init();
    find_pes();
    local = sweep_buffer(LARGEST) + 3;
    source = shmem_calloc(2, LARGEST + LINE);
    dest = shmem_calloc(2, LARGEST + LINE);
    work = shmem_malloc(LARGEST);
    flags = shmem_calloc(MOST_FLAGS, sizeof *flags);
    expect(pes == 2 && source && dest && work && flags, "set-up");
    source += 8;
    dest += 24;
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
        sync_arrays[0][i] = sync_arrays[1][i] = SHMEM_SYNC_VALUE;
    if (shmem_ctx_create(0, &context))
        context = SHMEM_CTX_DEFAULT;
    transfer_rows();
    atomic_rows();
    collective_rows();
#if IS_RECENT
    recent_rows();
#endif
    shmem_finalize();
    return 0;
}
