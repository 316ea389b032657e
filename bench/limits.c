/* What the hardware and the kernel allow two processes, with no library in between.
 * Rows are nanoseconds per one-way message, named after the technique. */
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

enum { MAX_BYTES = 16 * MIB, SLOTS = 1024, WINDOW = 64, CHUNK = 8 * KIB, CHUNKS = 32 };

typedef struct {
    _Alignas(128) atomic_long value;
} counter;
typedef struct {
    _Alignas(64) atomic_long sequence;
    long payload;
} slot;

static struct {
    counter ball, step[2], filled[2], drained[2];
    _Alignas(128) atomic_int word;
    _Alignas(128) double elapsed[2];
    pid_t pid[2];
    slot ring[2][SLOTS];
    _Alignas(4096) char chunks[2][CHUNKS][CHUNK];
    char mapped[2][2][MAX_BYTES];
} * shared;

static int rank, peer, polite;
static char *out, *in; /* private, and at the same address in both processes */

static int my_rank(void) {
    return rank;
}
static int rank_count(void) {
    return 2;
}

static void await(atomic_long *cell, long value) {
    while (atomic_load_explicit(cell, memory_order_acquire) < value)
        if (polite)
            sched_yield();
}

static void publish(atomic_long *cell, long value) {
    atomic_store_explicit(cell, value, memory_order_release);
}

static void meet(void) {
    static long steps;
    publish(&shared->step[rank].value, ++steps);
    await(&shared->step[peer].value, steps);
}

static double slowest(double ns) {
    shared->elapsed[rank] = ns;
    meet();
    if (shared->elapsed[peer] > ns)
        ns = shared->elapsed[peer];
    meet();
    return ns;
}

static void one_line(long n, size_t size) {
    static long hits;
    (void)size;
    for (long i = 0; i < n; i++, hits += 2) {
        await(&shared->ball.value, hits + rank);
        publish(&shared->ball.value, hits + rank + 1);
    }
}

static long sent, received;

static void ring_send(void) {
    slot *s = &shared->ring[peer][sent % SLOTS];
    s->payload = sent;
    publish(&s->sequence, ++sent);
}

static void ring_receive(void) {
    slot *s = &shared->ring[rank][received % SLOTS];
    await(&s->sequence, received + 1);
    expect(s->payload == received++, "ring");
}

static void ring_burst(long n, int burst) {
    for (long i = 0; i < n; i++) {
        for (int k = 0; k < burst; k++)
            rank == 0 ? ring_send() : ring_receive();
        rank == 0 ? ring_receive() : ring_send();
    }
}

static void ring_pingpong(long n, size_t size) {
    (void)size;
    ring_burst(n, 1);
}
static void ring_rate(long n, size_t size) {
    (void)size;
    ring_burst(n, WINDOW);
}

static void barrier(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++)
        meet();
}

static void kernel_copy(int reading, size_t offset, size_t size) {
    struct iovec to = {in + offset, size}, from = {out + offset, size};
    ssize_t moved = reading ? process_vm_readv(shared->pid[peer], &to, 1, &from, 1, 0)
                            : process_vm_writev(shared->pid[peer], &from, 1, &to, 1, 0);
    expect(moved == (ssize_t)size, "process_vm copy");
}

static void kernel_read(long n, size_t size) {
    for (long i = 0; i < 2 * n; i++) {
        if (i % 2 == rank)
            kernel_copy(1, 0, size);
        meet();
    }
}

static void kernel_both_halves(long n, size_t size) {
    for (long i = 0; i < 2 * n; i++) {
        int reading = i % 2 == rank;
        kernel_copy(reading, reading ? 0 : size / 2, size / 2);
        meet();
    }
}

static void mapped_read(long n, size_t size) {
    for (long i = 0; i < 2 * n; i++) {
        if (i % 2 == rank)
            memcpy(shared->mapped[rank][1], shared->mapped[peer][0], size);
        meet();
    }
}

static void mapped_both_halves(long n, size_t size) {
    for (long i = 0; i < 2 * n; i++) {
        int to = (int)(i % 2);
        size_t offset = to == rank ? 0 : size / 2;
        memcpy(shared->mapped[to][1] + offset, shared->mapped[!to][0] + offset, size / 2);
        meet();
    }
}

/* The C library may pick a string instruction that is slow for some buffer alignments. */
__attribute__((target_clones("avx2", "default"))) static void *
vector_copy(void *to, const void *from, size_t size) {
    typedef char line __attribute__((vector_size(32), aligned(1), may_alias));
    size_t lines = size / sizeof(line);
#pragma GCC unroll 4
    for (size_t i = 0; i < lines; i++) {
        line value = ((const line *)from)[i];
        __asm__("" : : "r"(i) : "memory"); /* keeps the loop from becoming a memcpy call */
        ((line *)to)[i] = value;
    }
    return memcpy((line *)to + lines, (const line *)from + lines, size % sizeof(line));
}

static void pipelined_by(long n, size_t size, void *(*copy)(void *, const void *, size_t)) {
    static long count[2];
    for (long i = 0; i < 2 * n; i++) {
        int to = (int)(i % 2);
        for (size_t at = 0; at < size; at += CHUNK, count[to]++) {
            size_t part = size - at < CHUNK ? size - at : CHUNK;
            char *chunk = shared->chunks[to][count[to] % CHUNKS];
            if (to == rank) {
                await(&shared->filled[to].value, count[to] + 1);
                copy(in + at, chunk, part);
                publish(&shared->drained[to].value, count[to] + 1);
            } else {
                await(&shared->drained[to].value, count[to] + 1 - CHUNKS);
                copy(chunk, out + at, part);
                publish(&shared->filled[to].value, count[to] + 1);
            }
        }
    }
}

static void pipelined_memcpy(long n, size_t size) {
    pipelined_by(n, size, memcpy);
}
static void pipelined_vector(long n, size_t size) {
    pipelined_by(n, size, vector_copy);
}

/* Both sides write fresh data and read what arrives, as the MPI yardstick's halo row does. */
static void mapped_halo(long n, size_t size) {
    for (long i = 0; i < n; i++) {
        char *arrived = shared->mapped[rank][1];
        int differs = 0;
        memset(shared->mapped[rank][0], (char)i, size);
        meet();
        vector_copy(arrived, shared->mapped[peer][0], size);
        meet();
        for (size_t k = 0; k < size; k += 64)
            differs |= arrived[k] ^ (char)i;
        expect(!differs, "halo");
    }
}

static void futex_pingpong(long n, size_t size) {
    (void)size;
    for (long i = 0; i < n; i++) {
        while (atomic_load(&shared->word) != rank)
            syscall(SYS_futex, &shared->word, FUTEX_WAIT, peer, NULL, NULL, 0);
        atomic_store(&shared->word, peer);
        syscall(SYS_futex, &shared->word, FUTEX_WAKE, 1, NULL, NULL, 0);
    }
}

static void run_on(const cpu_set_t *allowed, int nth) {
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, allowed) && nth-- == 0)
            CPU_SET(cpu, &one);
    expect(sched_setaffinity(0, sizeof one, &one) == 0, "binding");
}

int main(void) {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    out = malloc(MAX_BYTES);
    in = malloc(MAX_BYTES);
    expect(shared != MAP_FAILED && out && in, "set-up");
    rank = fork() == 0;
    peer = !rank;
    run_on(&allowed, rank);
    shared->pid[rank] = getpid();
    memset(out, 1, MAX_BYTES);
    memset(in, 1, MAX_BYTES);
    memset(shared->mapped[rank], 1, 2 * MAX_BYTES);

    row("one_cache_line", one_line, 8, 2);
    row("ring.pingpong", ring_pingpong, 8, 2);
    row("ring.rate", ring_rate, 8, WINDOW);
    row("barrier", barrier, 0, 1);
    for (size_t size = 8 * KIB; size <= 8 * MIB; size *= 32) {
        row("copy.kernel_read", kernel_read, size, 2);
        row("copy.kernel_both_halves", kernel_both_halves, size, 2);
        row("copy.pipelined_memcpy", pipelined_memcpy, size, 2);
        row("copy.pipelined_vector", pipelined_vector, size, 2);
        row("copy.mapped_read", mapped_read, size, 2);
        row("copy.mapped_both_halves", mapped_both_halves, size, 2);
    }
    for (size_t size = 512; size <= 2 * MIB; size *= 64)
        row("halo.mapped", mapped_halo, size, 1);
    row("futex.two_cores", futex_pingpong, 0, 2);
    polite = 1;
    unsetenv("YARDSTICK_PROBE");
    run_on(&allowed, 0);
    row("futex.one_core", futex_pingpong, 0, 2);
    row("yield.one_core", ring_pingpong, 0, 2);
    if (rank == 0)
        wait(NULL);
    return 0;
}
