/* The heap and the static data, across forks and repeated start-ups. Ranks: 2 */
#include "pes.h"

#include <pshmem.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, SLOTS = 16 };

static long initialized = 11, written_early;
static char sparse[64 * MIB];

static size_t resident_bytes(char *memory, size_t size) {
    size_t page = (size_t)getpagesize(), resident = 0;
    unsigned char *pages = malloc(size / page + 1);
    CHECK(pages && !mincore(memory - (uintptr_t)memory % page, size, pages));
    for (size_t i = 0; i < size / page; i++)
        resident += (pages[i] & 1) * page;
    free(pages);
    return resident;
}

/* Each object is filled by a neighbour, which shows that it has one offset on all PEs. */
static void random_calls(void) {
    static char pattern[1 << 16];
    char *objects[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    uint64_t seed = 3;
    for (int step = 0; step < 200; step++) {
        size_t slot = random_below(&seed, SLOTS), size = random_size(&seed, 16);
        size_t alignment = (size_t)8 << random_below(&seed, 20);
        if (objects[slot]) {
            objects[slot] = shmem_realloc(objects[slot], size);
            CHECK(pattern_holds(objects[slot], size < sizes[slot] ? size : sizes[slot], slot));
        } else if (step % 2) {
            objects[slot] = shmem_align(alignment, size);
            CHECK((uintptr_t)objects[slot] % alignment == 0);
        } else {
            objects[slot] = shmem_calloc(size, 1);
            for (size_t i = 0; i < size; i++)
                CHECK(!objects[slot][i]);
        }
        CHECK(!objects[slot] == !size);
        sizes[slot] = size;
        pattern_fill(pattern, size, slot);
        shmem_sync_all();
        shmem_putmem(objects[slot], pattern, size, next);
    }
}

static void large_objects(void) {
    size_t size = (size_t)2048 * MIB;
    char *large = shmem_calloc(size, 1);
    CHECK(large && resident_bytes(large, size) < 8 * MIB);
    shmem_p(&large[size - 1], 5, next);
    memset(large, 1, 20 * MIB);
    shmem_barrier_all();
    CHECK_EQUAL(large[size - 1], 5);
    shmem_free(large);
    CHECK(resident_bytes(large, size) < 8 * MIB);
}

/* An object that is made again and again keeps its pages, but only until that stops. */
static void recurring_object(void) {
    enum { SIZE = 20 * MIB, PATIENCE = 6000 };
    char *object = NULL;
    bool was_kept = false;
    /* A PE that stalls for long between two calls loses them. */
    for (int round = 0; round < 4; round++) {
        object = shmem_calloc(SIZE, 1);
        for (size_t at = 0; at < SIZE; at += 1000)
            CHECK(!object[at]);
        shmem_sync_all();
        memset(object, 1, round % 2 ? SIZE : SIZE / 3);
        shmem_free(object);
        was_kept |= resident_bytes(object, SIZE) > SIZE / 2;
    }
    CHECK(was_kept);
    for (int naps = 0; resident_bytes(object, SIZE) > SIZE / 2; naps++) {
        CHECK(naps < PATIENCE);
        usleep(10000);
    }
}

/* The object that was freed last is taken again only once, and only if it fits. */
static void reuse(void) {
    char *freed = shmalloc(200), *wall = shmalloc(1);
    memset(freed, 1, 200);
    shfree(freed);
    char *same = shmem_calloc(1, 250), *other = shmalloc(250);
    CHECK(same == freed && other != same && !same[0] && !same[199]);
    shfree(same);
    char *larger = shmalloc(257);
    CHECK(larger > wall || larger + 257 <= wall);
    shfree(larger);
    char *aligned = shmem_align(MIB, 257);
    CHECK((uintptr_t)aligned % MIB == 0);
    shfree(aligned);
    shfree(other);
    shfree(wall);
}

static void refusals(void) {
    char *kept = shmem_malloc_with_hints(1, SHMEM_MALLOC_ATOMICS_REMOTE);
    *kept = 9;
    CHECK(!shmem_malloc((size_t)1 << 50) && !shmem_calloc(SIZE_MAX / 2 + 2, 2));
    CHECK(!shmem_realloc(kept, SIZE_MAX) && *kept == 9);
    CHECK(!shmemalign(0, 8) && !shmemalign(3, 8) && !shmem_malloc(0));
    shmem_free(kept);
    CHECK(!shrealloc(kept, 8));
    shmem_free(NULL);
}

static void static_data_is_whole(void) {
    CHECK(shmem_g(&initialized, next) == 11 && shmem_g(&written_early, next) == 12);
    CHECK(shmem_g(&sparse[40 * MIB], next) == 13 &&
          resident_bytes(sparse, sizeof sparse) < 8 * MIB);
}

static void fork_shares_nothing(void) {
    int go[2], status;
    CHECK(!pipe(go));
    pid_t child = fork();
    if (child == 0) {
        char byte;
        bool is_intact = read(go[0], &byte, 1) == 1 && initialized == 11 &&
                         sparse[40 * MIB] == 13 && sparse[MIB] == 0;
        written_early = 0;
        _exit(!is_intact);
    }
    initialized = 1;
    sparse[MIB] = 1;
    CHECK(write(go[1], "", 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
    CHECK(written_early == 12 && resident_bytes(sparse, sizeof sparse) < 8 * MIB);
    initialized = 11;
    sparse[MIB] = 0;
    shmem_barrier_all();
}

/* A profiler's replacements. No call may go round them, and the library's own must not reach them.
 */
static int frees, fetches;

long shmem_long_g(const long *source, int pe) {
    fetches++;
    return pshmem_long_g(source, pe);
}

void shmem_free(void *ptr) {
    frees++;
    pshmem_free(ptr);
}

static bool is_initialized(void) {
    int answer;
    shmem_query_initialized(&answer);
    return answer;
}

int main(void) {
    written_early = 12;
    sparse[40 * MIB] = 13;
    for (int life = 0; life < 2; life++) {
        CHECK(!is_initialized());
        shmem_init();
        shmem_init();
        shmem_finalize();
        CHECK(is_initialized());
        meet_pes();
        static_data_is_whole();
        reuse();
        random_calls();
        large_objects();
        if (life == 1)
            recurring_object();
        refusals();
        fork_shares_nothing();
        shmem_finalize();
    }
    CHECK(frees == 10 && fetches == 4);
    return 0;
}
