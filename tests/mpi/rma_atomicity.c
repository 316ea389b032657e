/* Ranks that compete for one target: atomics, locks, and epochs while the target is away.
 * Ranks: 2 3 */
#include "support/random.h"
#include "window.h"

#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>

enum { REPEATS = 20, PAIRS = 3000 };

/* Its elements have a gap inside, and do not divide a packet. */
struct pair {
    short value;
    int index;
};

struct memory {
    long tickets, guarded, swapped;
    char small;
    atomic_int visitors;
    struct pair pairs[PAIRS];
};

static int rank, ranks;

#define AT(window, target, field) \
    ((window)->starts[target] + (MPI_Aint)offsetof(struct memory, field))

static void increment_by_swaps(const struct window *window) {
    for (long seen = 0, guess = -1; seen != guess;) {
        guess = seen;
        long next = guess + 1;
        MPI_Compare_and_swap(&next, &guess, &seen, MPI_LONG, 0, AT(window, 0, swapped),
                             window->win);
        MPI_Win_flush(0, window->win);
    }
}

static void check_atomics(const struct window *window) {
    long sum = 0, one = 1, total = (long)REPEATS * ranks;
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < REPEATS; i++) {
        long ticket;
        MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, AT(window, 0, tickets), MPI_SUM, window->win);
        MPI_Accumulate("\1", 1, MPI_INT8_T, 0, AT(window, 0, small), 1, MPI_INT8_T, MPI_SUM,
                       window->win);
        increment_by_swaps(window);
        long now[2];
        MPI_Fetch_and_op(NULL, now, MPI_LONG, 0, AT(window, 0, tickets), MPI_NO_OP, window->win);
        MPI_Get_accumulate(&ticket, 1, MPI_LONG, now + 1, 1, MPI_LONG, 0, AT(window, 0, tickets), 1,
                           MPI_LONG, MPI_MAX, window->win);
        MPI_Win_flush_all(window->win);
        CHECK(ticket < now[0] && now[0] <= now[1] && now[1] <= total);
        sum += ticket;
    }
    MPI_Win_unlock_all(window->win);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, total * (total - 1) / 2);
    const struct memory *memory = window->base;
    CHECK(rank || (memory->tickets == total && memory->swapped == total && memory->small == total));
}

static void check_pairs(const struct window *window) {
    static struct pair pairs[PAIRS];
    for (int i = 0; i < PAIRS; i++)
        pairs[i] = (struct pair){(short)(i % ranks == rank ? i + 2 : 1), rank};
    MPI_Win_fence(0, window->win);
    MPI_Accumulate(pairs, PAIRS, MPI_SHORT_INT, 0, AT(window, 0, pairs), PAIRS, MPI_SHORT_INT,
                   MPI_MAXLOC, window->win);
    MPI_Win_fence(0, window->win);
    const struct memory *memory = window->base;
    for (int i = 0; rank == 0 && i < PAIRS; i++)
        CHECK(memory->pairs[i].value == i + 2 && memory->pairs[i].index == i % ranks);
}

static long read_guarded(const struct window *window) {
    long value;
    MPI_Get(&value, 1, MPI_LONG, 0, AT(window, 0, guarded), 1, MPI_LONG, window->win);
    MPI_Win_flush(0, window->win);
    return value;
}

/* Readers never see the odd value that a writer leaves halfway. They keep coming until every writer
 * is done, so a lock that let them starve writers would never end. */
static void check_locks(const struct window *window) {
    for (int i = 0; i < REPEATS; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        for (int half = 0; half < 2; half++) {
            long value = read_guarded(window) + 1;
            MPI_Put(&value, 1, MPI_LONG, 0, AT(window, 0, guarded), 1, MPI_LONG, window->win);
            MPI_Win_flush(0, window->win);
        }
        MPI_Win_unlock(0, window->win);
    }
    for (long value = 0; value != 2L * REPEATS * ranks;) {
        MPI_Win_lock_all(0, window->win);
        value = read_guarded(window);
        MPI_Win_unlock_all(window->win);
        CHECK_EQUAL(value % 2, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The target leaves MPI straight from a wait, and stays out until each origin's second epoch. */
static void check_absent_target(const struct window *window) {
    struct memory *memory = window->base;
    MPI_Barrier(MPI_COMM_WORLD);
    while (rank == 0 && memory->visitors < 2 * (ranks - 1))
        usleep(100);
    for (int visit = 0; rank && visit < 2; visit++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        CHECK_EQUAL(read_guarded(window), 2L * REPEATS * ranks);
        MPI_Accumulate(&(int){1}, 1, MPI_INT, 0, AT(window, 0, visitors), 1, MPI_INT, MPI_SUM,
                       window->win);
        MPI_Win_unlock(0, window->win);
    }
}

/* Large transfers with a target that waits in a barrier, and so does a part of the work. */
static void check_waiting_target(enum kind kind) {
    enum { LARGEST = 300 * 1024 };
    static char sent[LARGEST], fetched[LARGEST];
    struct window window = window_open(kind, LARGEST + 1);
    uint64_t seed = kind;
    MPI_Win_lock_all(0, window.win);
    for (int i = 0; rank == 1 && i < 12; i++) {
        int size = LARGEST - (int)random_below(&seed, LARGEST * 3 / 4);
        pattern_fill(sent, (size_t)size, seed);
        MPI_Put(sent, size, MPI_BYTE, 0, window.starts[0] + 1, size, MPI_BYTE, window.win);
        MPI_Win_flush(0, window.win);
        MPI_Get(fetched, size - 1, MPI_BYTE, 0, window.starts[0] + 2, size - 1, MPI_BYTE,
                window.win);
        MPI_Win_flush(0, window.win);
        CHECK(memcmp(fetched, sent + 1, (size_t)size - 1) == 0);
    }
    MPI_Win_unlock_all(window.win);
    window_close(&window);
}

int main(void) {
    MPI_Init(NULL, NULL);
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct window window = window_open(kind, sizeof(struct memory));
        check_atomics(&window);
        check_pairs(&window);
        check_locks(&window);
        check_absent_target(&window);
        window_close(&window);
    }
    check_waiting_target(CREATED);
    check_waiting_target(DYNAMIC);
    return MPI_Finalize();
}
