/* Random collectives of every kind and form, checked against a model of who gets which words. */
#pragma once

#include "job.h"
#include "support/random.h"

enum kind { BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, REDUCE, ALLREDUCE, SHARES, SCAN, EXSCAN };
enum { KINDS = EXSCAN + 1, EVERYBODY = -1, UNTOUCHED = 0x5a5a5a5a };

/* All ranks draw the same trial. */
struct trial {
    uint64_t seed;
    MPI_Comm comm;
    int rank, size;
    int side, other_side, others; /* the other side is this one, unless in an intercommunicator */
    enum kind kind;
    int form, count;
    int variant; /* plain, v or w */
    bool in_place, by_user;
    int root, root_side;
    MPI_Request request;
};

/* Words with or without a gap after each, in parts with a gap between them. */
struct words {
    uint32_t *memory;
    size_t length;
    int step;
    MPI_Datatype type;
    int counts[MOST_RANKS], starts[MOST_RANKS], byte_starts[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
};

static MPI_Datatype gapped;
static MPI_Op composition;

/* A word is the function ax + b on 16 bits. Composing those is associative but not commutative. */
static inline uint32_t compose(uint32_t first, uint32_t second) {
    return (first >> 16) * (second >> 16) << 16 | (uint16_t)(first * (second >> 16) + second);
}

static inline void compose_all(void *in, void *inout, int *count, MPI_Datatype *type) {
    size_t step = *type == gapped ? 2 : 1;
    for (size_t i = 0; i < (size_t)*count * step; i += step)
        ((uint32_t *)inout)[i] = compose(((uint32_t *)in)[i], ((uint32_t *)inout)[i]);
}

static inline uint32_t word(const struct trial *t, int side, int from, int to, int index) {
    uint32_t mixed =
        ((uint32_t)t->seed + (uint32_t)(side * 97 + from) * 40503 + (uint32_t)to * 131);
    return (mixed + (uint32_t)index) * 2654435761U | 1 << 16;
}

/* The same both ways, as an alltoall in place needs. */
static inline int count_between(const struct trial *t, int a, int b) {
    uint64_t state = t->seed + (uint64_t)((a + 2) * (b + 2));
    if (t->variant == 0)
        return t->count;
    return random_below(&state, 4) ? (int)random_below(&state, (size_t)t->count + 1) : 0;
}

static inline struct words *words_create(int step, int parts, const int *counts, int gap) {
    struct words *words = malloc(sizeof *words);
    words->step = step;
    words->type = step == 2 ? gapped : MPI_UINT32_T;
    int start = 0;
    for (int i = 0; i < parts; start += counts[i++] + gap) {
        words->counts[i] = counts[i];
        words->starts[i] = start;
        words->byte_starts[i] = start * step * (int)sizeof(uint32_t);
        words->types[i] = words->type;
    }
    words->length = (size_t)start * (size_t)step + 1;
    words->memory = malloc(words->length * sizeof(uint32_t));
    memset(words->memory, (char)UNTOUCHED, words->length * sizeof(uint32_t));
    return words;
}

static inline uint32_t *word_at(const struct words *words, int part, int index) {
    return &words->memory[(size_t)(words->starts[part] + index) * (size_t)words->step];
}

static inline void words_fill(struct words *words, int part, const struct trial *t, int side,
                              int from, int to) {
    for (int i = 0; i < words->counts[part]; i++)
        *word_at(words, part, i) = word(t, side, from, to, i);
}

static inline void words_free(struct words *words) {
    free(words->memory);
    free(words);
}

static inline void words_compare(const struct trial *t, const struct words *got,
                                 const struct words *wanted, size_t length) {
    if (memcmp(got->memory, wanted->memory, length * sizeof(uint32_t)) == 0)
        return;
    fprintf(stderr, "rank %d of %d: kind %d, variant %d, form %d, count %d, root %d, in place %d\n",
            t->rank, t->size, t->kind, t->variant, t->form, t->count, t->root, t->in_place);
    for (size_t i = 0; i < length; i++)
        CHECK_EQUAL(got->memory[i], wanted->memory[i]);
}

#define START(name, nonblocking, ...)                                \
    (t->form == 0   ? name(__VA_ARGS__, t->comm)                     \
     : t->form == 1 ? nonblocking(__VA_ARGS__, t->comm, &t->request) \
                    : name##_init(__VA_ARGS__, t->comm, MPI_INFO_NULL, &t->request))

static inline void complete(struct trial *t) {
    if (t->form == 2)
        MPI_Start(&t->request);
    if (t->form)
        MPI_Wait(&t->request, MPI_STATUS_IGNORE);
    if (t->form == 2)
        MPI_Request_free(&t->request);
}

static inline bool is_root(const struct trial *t) {
    return t->side == t->root_side && t->rank == t->root;
}

static inline bool is_leaf(const struct trial *t) {
    return t->other_side == t->root_side;
}

static inline int root_argument(const struct trial *t) {
    return is_leaf(t) ? t->root : is_root(t) ? MPI_ROOT : MPI_PROC_NULL;
}

static inline void start_move(struct trial *t, struct words *out, struct words *in, bool in_place) {
    void *from = in_place && t->kind != SCATTER ? MPI_IN_PLACE : out->memory;
    void *to = in_place && t->kind == SCATTER ? MPI_IN_PLACE : in->memory;
    int root = root_argument(t);
    if (t->kind == BCAST)
        START(MPI_Bcast, MPI_Ibcast, to, t->count, in->type, root);
    else if (t->kind == GATHER && t->variant)
        START(MPI_Gatherv, MPI_Igatherv, from, out->counts[0], out->type, to, in->counts,
              in->starts, in->type, root);
    else if (t->kind == GATHER)
        START(MPI_Gather, MPI_Igather, from, t->count, out->type, to, t->count, in->type, root);
    else if (t->kind == SCATTER && t->variant)
        START(MPI_Scatterv, MPI_Iscatterv, from, out->counts, out->starts, out->type, to,
              in->counts[0], in->type, root);
    else if (t->kind == SCATTER)
        START(MPI_Scatter, MPI_Iscatter, from, t->count, out->type, to, t->count, in->type, root);
    else if (t->kind == ALLGATHER && t->variant)
        START(MPI_Allgatherv, MPI_Iallgatherv, from, out->counts[0], out->type, to, in->counts,
              in->starts, in->type);
    else if (t->kind == ALLGATHER)
        START(MPI_Allgather, MPI_Iallgather, from, t->count, out->type, to, t->count, in->type);
    else if (t->variant == 2)
        START(MPI_Alltoallw, MPI_Ialltoallw, from, out->counts, out->byte_starts, out->types, to,
              in->counts, in->byte_starts, in->types);
    else if (t->variant == 1)
        START(MPI_Alltoallv, MPI_Ialltoallv, from, out->counts, out->starts, out->type, to,
              in->counts, in->starts, in->type);
    else
        START(MPI_Alltoall, MPI_Ialltoall, from, t->count, out->type, to, t->count, in->type);
}

/* Each rank chooses its own gaps here, since only the streams must agree. */
static inline void try_move(struct trial *t, int out_step, int in_step) {
    bool sends_parts = t->kind == SCATTER || t->kind == ALLTOALL;
    bool gets_parts = t->kind != SCATTER && t->kind != BCAST;
    bool from_root = t->kind == BCAST || t->kind == SCATTER;
    bool gets = from_root ? is_leaf(t) : t->kind != GATHER || is_root(t);
    bool in_place = t->in_place && t->kind != BCAST && (t->kind >= ALLGATHER || is_root(t));
    int own_count = count_between(t, t->rank, EVERYBODY);
    int counts[MOST_RANKS];
    for (int i = 0; i < t->others; i++)
        counts[i] = count_between(t, i, t->kind == ALLTOALL ? t->rank : EVERYBODY);

    int gap = t->variant > 0;
    int out_parts = sends_parts ? t->others : 1;
    int in_parts = gets_parts ? t->others : 1;
    struct words *out = words_create(out_step, out_parts, sends_parts ? counts : &own_count, gap);
    struct words *in = words_create(in_step, in_parts, gets_parts ? counts : &own_count, gap);
    struct words *wanted = words_create(in_step, in_parts, in->counts, gap);
    for (int i = 0; i < out_parts; i++)
        words_fill(out, i, t, t->side, t->rank, sends_parts ? i : EVERYBODY);
    for (int i = 0; gets && i < in_parts && !(in_place && t->kind == SCATTER); i++)
        words_fill(wanted, i, t, t->other_side, from_root ? t->root : i,
                   sends_parts ? t->rank : EVERYBODY);
    for (int i = 0; in_place && gets_parts && i < in_parts; i++)
        if (sends_parts || i == t->rank)
            words_fill(in, i, t, t->side, t->rank, sends_parts ? i : EVERYBODY);
    if (t->kind == BCAST && is_root(t)) {
        words_fill(in, 0, t, t->side, t->rank, EVERYBODY);
        words_fill(wanted, 0, t, t->side, t->rank, EVERYBODY);
    }

    start_move(t, out, in, in_place);
    complete(t);
    words_compare(t, in, wanted, in->length);
    words_free(out);
    words_free(in);
    words_free(wanted);
}

static inline void start_reduction(struct trial *t, const void *from, struct words *in,
                                   const int *shares) {
    MPI_Op op = t->by_user ? composition : MPI_SUM;
    void *to = in->memory;
    if (t->kind == REDUCE)
        START(MPI_Reduce, MPI_Ireduce, from, to, t->count, in->type, op, root_argument(t));
    else if (t->kind == ALLREDUCE)
        START(MPI_Allreduce, MPI_Iallreduce, from, to, t->count, in->type, op);
    else if (t->kind == SCAN)
        START(MPI_Scan, MPI_Iscan, from, to, t->count, in->type, op);
    else if (t->kind == EXSCAN)
        START(MPI_Exscan, MPI_Iexscan, from, to, t->count, in->type, op);
    else if (t->variant)
        START(MPI_Reduce_scatter, MPI_Ireduce_scatter, from, to, shares, in->type, op);
    else
        START(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, from, to, shares[0], in->type,
              op);
}

/* Both sides of an intercommunicator must come to the same total. */
static inline int deal_shares(const struct trial *t, int *shares) {
    bool is_inter = t->side != t->other_side;
    int total = 0;
    for (int i = 0; i < t->size; i++) {
        shares[i] = is_inter ? t->count * t->others : count_between(t, i, EVERYBODY);
        total += shares[i];
    }
    return total;
}

static inline void try_reduction(struct trial *t, int step) {
    int shares[MOST_RANKS];
    int total = t->kind == SHARES ? deal_shares(t, shares) : t->count;
    int count = t->kind == SHARES ? shares[t->rank] : t->count;
    int first = 0;
    for (int i = 0; t->kind == SHARES && i < t->rank; i++)
        first += shares[i];
    int operands = t->kind >= SCAN ? t->rank + (t->kind == SCAN) : t->others;
    if (t->kind == REDUCE && !is_root(t))
        operands = 0;
    bool in_place = t->in_place && (t->kind != REDUCE || is_root(t));

    struct words *out = words_create(step, 1, &total, 0);
    struct words *in = words_create(step, 1, in_place ? &total : &count, 0);
    struct words *wanted = words_create(step, 1, &count, 0);
    words_fill(in_place ? in : out, 0, t, t->side, t->rank, EVERYBODY);
    if (in_place)
        words_fill(wanted, 0, t, t->side, t->rank, EVERYBODY);
    for (int i = 0; operands && i < count; i++) {
        uint32_t result = word(t, t->other_side, 0, EVERYBODY, first + i);
        for (int rank = 1; rank < operands; rank++) {
            uint32_t next = word(t, t->other_side, rank, EVERYBODY, first + i);
            result = t->by_user ? compose(result, next) : result + next;
        }
        *word_at(wanted, 0, i) = result;
    }

    start_reduction(t, in_place ? MPI_IN_PLACE : out->memory, in, shares);
    complete(t);
    words_compare(t, in, wanted, wanted->length - in_place);
    words_free(out);
    words_free(in);
    words_free(wanted);
}

/* No rank handles much more than 2^bits words in a trial. `side` is for an intercommunicator. */
static inline void try_collectives(MPI_Comm comm, int side, int trials, unsigned bits) {
    int is_inter;
    struct trial t = {.comm = comm, .rank = rank_in(comm), .size = size_of(comm), .side = side};
    MPI_Comm_test_inter(comm, &is_inter);
    t.other_side = side ^ is_inter;
    t.others = t.size;
    if (is_inter)
        MPI_Comm_remote_size(comm, &t.others);
    MPI_Type_create_resized(MPI_UINT32_T, 0, 2 * sizeof(uint32_t), &gapped);
    MPI_Type_commit(&gapped);
    MPI_Op_create(compose_all, false, &composition);

    uint64_t state = (uint64_t)(t.size * t.others) + bits;
    uint64_t own_state = (uint64_t)t.rank;
    for (int trial = 0; trial < trials; trial++) {
        t.seed = random_next(&state);
        t.kind = (enum kind)(trial % (is_inter ? SCAN : KINDS));
        t.form = (int)(random_below(&state, 5) % 4 % 3);
        t.variant = t.kind == BCAST ? 0 : (int)(random_below(&state, 4) % 3);
        t.in_place = !is_inter && random_below(&state, 3) == 0;
        t.by_user = random_below(&state, 2);
        t.root_side = is_inter ? (int)random_below(&state, 2) : side;
        t.root = (int)random_below(&state, (size_t)(t.root_side == side ? t.size : t.others));
        size_t words = random_below(&state, 4) ? random_size(&state, bits)
                                               : random_below(&state, (size_t)1 << bits);
        bool has_parts = (t.kind > BCAST && t.kind < REDUCE) || t.kind == SHARES;
        size_t parts = (size_t)(is_inter ? t.size * t.others : t.size);
        t.count = (int)(has_parts ? (words + parts - 1) / parts : words);
        int shared_step = 1 + (random_below(&state, 3) == 0);
        if (t.kind < REDUCE)
            try_move(&t, shared_step, 1 + (random_below(&own_state, 3) == 0));
        else
            try_reduction(&t, shared_step);
        if (trial % 7 == 0)
            MPI_Barrier(comm);
    }
    MPI_Op_free(&composition);
    MPI_Type_free(&gapped);
}
