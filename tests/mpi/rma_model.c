/* Random accesses with random datatypes, in every kind of epoch and window, against plain arrays.
 * Each origin has a slice of each window to itself, and every rank follows all origins' draws.
 * Ranks: 1 2 3 5 */
#include "support/random.h"
#include "window.h"

enum { SLICE = 48 * 1024, MOST_BITS = 13, ROUNDS = 8, ACCESSES = 3 };
enum call { PUT, GET, ACCUMULATE, GET_ACCUMULATE, CALLS };
enum epoch { FENCE, START, LOCK, LOCK_ALL, EPOCHS };
enum { SUM, MAX, XOR, REPLACE, NO_OP, OPS };

static int rank, ranks;

/* Where `count` integers lie in an array. */
struct shape {
    int count, span;
    int *at;
};

struct access {
    enum call call;
    int op, target, start;
    struct shape origin, result, there;
    unsigned *sent, *fetched, *expected;
    MPI_Request request;
};

/* Contiguous, strided, irregular, or backwards. */
static struct shape draw_shape(uint64_t *seed, int count) {
    struct shape shape = {count, 0, calloc((size_t)count + 1, sizeof(int))};
    size_t form = random_below(seed, 5);
    for (int i = 0; i < count; i++) {
        shape.span += form == 2 ? i % 3 == 0 : form == 3 ? (int)random_below(seed, 2) : 0;
        shape.at[form == 4 ? count - 1 - i : i] = shape.span++;
    }
    return shape;
}

static MPI_Datatype type_of(struct shape shape) {
    MPI_Datatype type;
    MPI_Type_create_indexed_block(shape.count, 1, shape.at, MPI_UNSIGNED, &type);
    MPI_Type_commit(&type);
    return type;
}

static struct access draw_access(uint64_t *seed, int origin, int index) {
    int count = (int)random_size(seed, MOST_BITS);
    struct access access = {.call = (enum call)random_below(seed, CALLS)};
    access.op = (int)random_below(seed, access.call == GET_ACCUMULATE ? OPS : NO_OP);
    access.target = (int)random_below(seed, (size_t)ranks);
    access.origin = draw_shape(seed, count);
    access.result = draw_shape(seed, count);
    access.there = draw_shape(seed, count);
    /* Accumulates all meet in the first part, where their order counts. Others may not conflict. */
    int part = access.call >= ACCUMULATE ? 0 : index;
    access.start = origin * SLICE + part * (SLICE / ACCESSES);
    if (index == 0 && access.call < ACCUMULATE)
        access.call = GET_ACCUMULATE;
    access.sent = calloc((size_t)access.origin.span + 1, sizeof(unsigned));
    access.fetched = calloc((size_t)access.result.span + 1, sizeof(unsigned));
    access.expected = calloc((size_t)access.result.span + 1, sizeof(unsigned));
    for (int i = 0; i < access.origin.span; i++)
        access.sent[i] = (unsigned)random_next(seed);
    return access;
}

static unsigned combine(int op, unsigned old, unsigned new) {
    const unsigned results[OPS] = {old + new, old > new ? old : new, old ^ new, new, old};
    return results[op];
}

static void apply(struct access *access, unsigned *model) {
    int op = access->call == PUT ? REPLACE : access->call == GET ? NO_OP : access->op;
    for (int i = 0; i < access->there.count; i++) {
        unsigned *element = &model[access->start + access->there.at[i]];
        if (access->call == GET || access->call == GET_ACCUMULATE)
            access->expected[access->result.at[i]] = *element;
        *element = combine(op, *element, access->sent[access->origin.at[i]]);
    }
}

static void issue(struct access *a, const struct window *window, bool with_request) {
    const MPI_Op ops[OPS] = {MPI_SUM, MPI_MAX, MPI_BXOR, MPI_REPLACE, MPI_NO_OP};
    MPI_Datatype origin = type_of(a->origin), result = type_of(a->result),
                 there = type_of(a->there);
    MPI_Aint at = window->starts[a->target] + a->start * (MPI_Aint)sizeof(unsigned);
    MPI_Win win = window->win;
    a->request = MPI_REQUEST_NULL;
    if (a->call == PUT && with_request)
        MPI_Rput(a->sent, 1, origin, a->target, at, 1, there, win, &a->request);
    else if (a->call == PUT)
        MPI_Put(a->sent, 1, origin, a->target, at, 1, there, win);
    else if (a->call == GET && with_request)
        MPI_Rget_c(a->fetched, 1, result, a->target, at, 1, there, win, &a->request);
    else if (a->call == GET)
        MPI_Get(a->fetched, 1, result, a->target, at, 1, there, win);
    else if (a->call == ACCUMULATE && with_request)
        MPI_Raccumulate(a->sent, 1, origin, a->target, at, 1, there, ops[a->op], win, &a->request);
    else if (a->call == ACCUMULATE)
        MPI_Accumulate(a->sent, 1, origin, a->target, at, 1, there, ops[a->op], win);
    else if (with_request)
        MPI_Rget_accumulate(a->sent, 1, origin, a->fetched, 1, result, a->target, at, 1, there,
                            ops[a->op], win, &a->request);
    else
        MPI_Get_accumulate(a->sent, 1, origin, a->fetched, 1, result, a->target, at, 1, there,
                           ops[a->op], win);
    MPI_Type_free(&origin);
    MPI_Type_free(&result);
    MPI_Type_free(&there);
}

static void check_fetched(const struct access *access) {
    size_t size = (size_t)access->result.span * sizeof(unsigned);
    CHECK(memcmp(access->fetched, access->expected, size) == 0);
}

/* Once complete here, an access has fetched its data, and no longer reads its source. */
static void complete_locally(struct access *access, MPI_Win win, bool by_request) {
    if (!by_request)
        MPI_Win_flush_local(access->target, win);
    else
        MPI_Wait(&access->request, MPI_STATUS_IGNORE);
    check_fetched(access);
    memset(access->sent, 0, (size_t)access->origin.span * sizeof(unsigned));
    MPI_Wait(&access->request, MPI_STATUS_IGNORE);
}

static void run_epoch(enum epoch epoch, struct access *accesses, const struct window *window,
                      uint64_t *seed) {
    MPI_Win win = window->win;
    MPI_Group all;
    MPI_Win_get_group(win, &all);
    if (epoch == FENCE)
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    if (epoch == START) {
        MPI_Win_post(all, 0, win);
        MPI_Win_start(all, 0, win);
    }
    if (epoch == LOCK_ALL)
        MPI_Win_lock_all(0, win);
    for (struct access *access = accesses; access < accesses + ACCESSES; access++) {
        if (epoch == LOCK)
            MPI_Win_lock(rank % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, access->target, 0, win);
        bool with_request = epoch >= LOCK && random_below(seed, 2);
        issue(access, window, with_request);
        if (with_request || (epoch >= LOCK && random_below(seed, 2)))
            complete_locally(access, win, with_request && random_below(seed, 2));
        if (epoch == LOCK)
            MPI_Win_unlock(access->target, win);
    }
    if (epoch == FENCE)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    if (epoch == START) {
        MPI_Win_complete(win);
        MPI_Win_wait(win);
    }
    if (epoch == LOCK_ALL)
        MPI_Win_unlock_all(win);
    if (epoch >= LOCK)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Group_free(&all);
}

static void discard(struct access *access) {
    free(access->origin.at);
    free(access->result.at);
    free(access->there.at);
    free(access->sent);
    free(access->fetched);
    free(access->expected);
}

static void check_kind(enum kind kind) {
    size_t length = (size_t)ranks * SLICE;
    struct window window = window_open(kind, (MPI_Aint)(length * sizeof(unsigned)));
    unsigned *models = calloc((size_t)ranks * length, sizeof(unsigned));
    uint64_t seed = kind * 100 + (unsigned)ranks;
    uint64_t own_seed = seed + 1000 * (uint64_t)rank;
    for (int round = 0; round < ROUNDS; round++) {
        struct access own[ACCESSES];
        for (int step = 0; step < ranks * ACCESSES; step++) {
            struct access access = draw_access(&seed, step / ACCESSES, step % ACCESSES);
            apply(&access, models + (size_t)access.target * length);
            if (step / ACCESSES == rank)
                own[step % ACCESSES] = access;
            else
                discard(&access);
        }
        run_epoch((enum epoch)(round % EPOCHS), own, &window, &own_seed);
        CHECK(memcmp(window.base, models + (size_t)rank * length, length * sizeof(unsigned)) == 0);
        for (int index = 0; index < ACCESSES; index++) {
            check_fetched(&own[index]);
            discard(&own[index]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(models);
    window_close(&window);
}

int main(void) {
    MPI_Init(NULL, NULL);
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    for (enum kind kind = 0; kind < KINDS; kind++)
        check_kind(kind);
    return MPI_Finalize();
}
