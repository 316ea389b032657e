/* OpenSHMEM yardstick. It keeps to OpenSHMEM 1.4 calls so that every peer builds it. */
#include "shmem_job.h"

enum { MAX_BYTES = 4 * MIB, MAX_DOUBLES = MAX_BYTES / 8 };

static long static_data[MAX_BYTES / 8], *heap_data, *target, *local;
static long sync_arrays[2][SHMEM_SYNC_SIZE], lock, flag, turn;
static double *work[2], *addends, *sums;
static unsigned collectives; /* alternates the pSync and pWrk arrays */

static void put_quiet(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++) {
        shmem_putmem(target, local, size, peer);
        shmem_quiet();
    }
}

static void scatter_words(long n, size_t size) {
    (void)size;
    for (long i = 0; me == 0 && i < n; i++)
        shmem_long_p(&target[i * 7 % 1024], i, peer);
    shmem_quiet();
    if (me == 0)
        expect(shmem_long_g(&target[(n - 1) * 7 % 1024], peer) == n - 1, "p");
}

static void get(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++)
        shmem_getmem(local, target, size, peer);
}

static void strided_put(long n, size_t size) {
    for (long i = 0; me == 0 && i < n; i++)
        shmem_long_iput(target, local, 3, 1, size / 8, peer);
    shmem_quiet();
}

static void fetch_add(long n, size_t size) {
    (void)size;
    if (me != 0)
        return;
    long first = shmem_long_atomic_fetch(target, peer);
    for (long i = 0; i < n; i++)
        expect(shmem_long_atomic_fetch_add(target, 1, peer) == first + i, "fetch_add");
}

static void pingpong(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++) {
        turn++;
        if (me == 0)
            shmem_long_p(&flag, turn, peer);
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, turn);
        if (me == 1)
            shmem_long_p(&flag, turn, peer);
    }
}

static void barrier(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++)
        shmem_barrier_all();
}

static void reduce(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        unsigned k = collectives++ % 2;
        double *source = addends + k * MAX_DOUBLES, *result = sums + k * MAX_DOUBLES;
        source[0] = (double)i;
        shmem_double_sum_to_all(result, source, (int)(size / 8), 0, 0, pes, work[k],
                                sync_arrays[k]);
        expect(result[0] == (double)i * pes, "reduce");
    }
}

static void broadcast(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        addends[0] = (double)i;
        shmem_broadcast64(sums, addends, size / 8, 0, 0, 0, pes, sync_arrays[0]);
        expect(me == 0 || sums[0] == (double)i, "broadcast");
        shmem_barrier_all();
    }
}

static void contended_lock(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++) {
        shmem_set_lock(&lock);
        shmem_long_p(heap_data, shmem_long_g(heap_data, 0) + 1, 0);
        shmem_clear_lock(&lock);
    }
}

static void allocate(long n, size_t size) {
    for (long i = 0; i < n; i++)
        shmem_free(shmem_malloc(size));
}

static void pair_rows(void) {
    target = heap_data;
    row("heap.p", scatter_words, 8, 1);
    row("heap.put", put_quiet, 8, 1);
    row("heap.put", put_quiet, 256 * KIB, 1);
    row("heap.get", get, 8, 1);
    row("heap.iput", strided_put, 8 * KIB, 1);
    row("heap.fetch_add", fetch_add, 8, 1);
    target = static_data;
    row("static.p", scatter_words, 8, 1);
    row("static.put", put_quiet, 256 * KIB, 1);
    row("static.get", get, 8, 1);
    row("static.fetch_add", fetch_add, 8, 1);
    row("static.pingpong", pingpong, 8, 2);
    row("coll.barrier", barrier, 0, 1);
    for (size_t size = 8; size <= 2 * MIB; size *= 512)
        row("coll.reduce", reduce, size, 1);
    row("coll.broadcast", broadcast, 4 * KIB, 1);
    row("coll.lock", contended_lock, 0, 1);
    row("coll.malloc", allocate, 4 * KIB, 1);
}

int main(int argc, char **argv) {
    shmem_init();
    if (argc > 1 && !strcmp(argv[1], "start")) {
        shmem_finalize();
        return 0;
    }
    find_pes();
    local = calloc(1, MAX_BYTES);
    heap_data = shmem_calloc(1, MAX_BYTES);
    addends = shmem_calloc(2, MAX_BYTES);
    sums = shmem_calloc(2, MAX_BYTES);
    expect(local && heap_data && addends && sums && pes >= 2, "set-up");
    memset(local, 1, MAX_BYTES);
    for (int k = 0; k < 2; k++) {
        work[k] = shmem_malloc(MAX_BYTES);
        for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
            sync_arrays[k][i] = SHMEM_SYNC_VALUE;
    }

    if (pes == 2) {
        pair_rows();
    } else {
        row("crowd.barrier", barrier, 0, 1);
        row("crowd.reduce", reduce, 8, 1);
    }
    shmem_finalize();
    return 0;
}
