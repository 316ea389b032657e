/* Reductions on slots. A rank folds the others' posts along the tree of tree.h, in chunks that stay
 * in its first cache. */
#include "coll/fold.h"
#include "coll/slots.h"
#include "data/copy.h"

enum {
    CHUNK = 2 * HW_KIB,
    LEVELS = 13, /* of partial results, enough for a node of MAX_RANKS */
    MAX_RANKS = 1 << (LEVELS - 2),
    /* What a rank may read in excess when it folds everything, before a second round is cheaper. */
    EXCESS = 8 * HW_KIB,
    CROWDED_EXCESS = 64 * HW_KIB,
    /* Two ranks read nothing in excess, but can halve the combining of a long allreduce. */
    LONG_FOR_PAIR = 64 * HW_KIB,
};

struct operands {
    struct hw_slots *slots;
    const char *own;
    size_t at; /* where the others' lie in their posts */
};

static const char *operand(const struct hw_fold *fold, int rank) {
    const struct operands *operands = fold->context;
    return rank == operands->slots->rank
               ? operands->own
               : hw_slots_read(operands->slots, rank).payload + operands->at;
}

/* The ranks whose data this rank combines are those before this one. */
static int operand_count(const struct hw_slots_call *call) {
    if (call->call->kind < HW_COLL_SCAN)
        return call->slots->size;
    return call->slots->rank + (call->call->kind == HW_COLL_SCAN);
}

HW_NOINLINE static void fold_in_chunks(const struct hw_slots_call *call, const struct hw_buffer *to,
                                       size_t offset, const char *own, size_t at, size_t size) {
    _Alignas(HW_CACHE_LINE) char spare[LEVELS * CHUNK];
    struct hw_fold fold = {.reduction = call->call->reduction,
                           .tree = hw_tree_of(call->slots->size),
                           .operand = operand,
                           .context = &(struct operands){call->slots, own, at}};
    if (call->call->kind >= HW_COLL_SCAN)
        fold.tree = (struct hw_tree){.leaves = operand_count(call)};
    size_t item_size = fold.reduction->item_size;
    size_t chunk = CHUNK / item_size * item_size;
    for (size_t done = 0; done < size; done += chunk) {
        size_t length = hw_min(chunk, size - done);
        fold.at = done;
        fold.count = length / item_size;
        char *out = to->layout ? spare : to->base + offset + done;
        const char *result = hw_fold(&fold, out, spare);
        if (to->layout || result != out)
            hw_unpack(to, offset + done, result, length);
    }
}

/* Combines `size` bytes at `at` in the others' posts with `own`, into `to` at `offset`. */
static void fold_posts(const struct hw_slots_call *call, const struct hw_buffer *to, size_t offset,
                       const char *own, size_t at, size_t size) {
    struct hw_slots *slots = call->slots;
    const struct hw_reduction *reduction = call->call->reduction;
    if (size == 0)
        return;
    if (operand_count(call) != 2 || to->layout) {
        fold_in_chunks(call, to, offset, own, at, size);
        return;
    }
    hw_reduce(
        reduction, to->base + offset, slots->rank == 0 ? own : hw_slots_read(slots, 0).payload + at,
        slots->rank == 1 ? own : hw_slots_read(slots, 1).payload + at, size / reduction->item_size);
}

/* Whole: each rank posts its data, and each that wants the result folds all of it. One round for
 * short data, and (p - 1) n bytes read by each such rank. */

static bool post_whole(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    int reader = asked->kind == HW_COLL_REDUCE ? asked->root : HW_EVERY_RANK;
    bool is_unread = asked->kind >= HW_COLL_SCAN ? call->slots->rank == call->slots->size - 1
                                                 : call->slots->rank == reader;
    if (is_unread && !asked->send.buffer.layout)
        return true;
    size_t size = hw_min(call->size - call->done, call->piece);
    char *payload = hw_slots_reserve(call, size);
    if (!payload)
        return false;
    hw_slots_pack(call->slots, payload, &asked->send.buffer, call->done, size);
    hw_slots_post(call, 0, reader);
    return true;
}

static bool take_whole(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    const struct hw_buffer *input = &asked->send.buffer;
    int rank = call->slots->rank;
    size_t size = hw_min(call->size - call->done, call->piece);
    if ((asked->kind != HW_COLL_REDUCE || rank == asked->root) && operand_count(call)) {
        if (!hw_slots_await(call, 0, operand_count(call)))
            return false;
        if (size)
            fold_posts(call, &asked->receive.buffer, call->done,
                       input->layout ? call->posted : input->base + call->done, 0, size);
    }
    call->done += size;
    return true;
}

/* Shared out: each rank folds one share of the data. A round takes a piece of every share, and a
 * post has a portion for each. Each rank reads n bytes, and n more if all want the whole result,
 * which a second round after each of these hands out. */

static const struct hw_slots_algorithm shared_out, handing_out;

struct share {
    size_t start, size;
};

/* `previous_end` is where the share of the rank before ends. */
static struct share share_of(const struct hw_slots_call *call, int rank, size_t previous_end) {
    const struct hw_coll_call *asked = call->call;
    if (asked->kind == HW_COLL_REDUCE_SCATTER)
        return (struct share){previous_end, hw_part(&asked->receive, rank).size};
    size_t start = hw_min((size_t)rank * call->size, asked->send.buffer.size);
    return (struct share){start, hw_min(call->size, asked->send.buffer.size - start)};
}

/* The part of a share that this round deals with. */
static struct share piece_of(const struct hw_slots_call *call, struct share share) {
    size_t done = hw_min(call->done, share.size);
    return (struct share){share.start + done, hw_min(share.size - done, call->piece)};
}

/* Where the reader's portion is in a post. In a pair the poster's own comes last, so that it need
 * take no room, and a result goes onto the lines that its rank has just read. */
static size_t portion_at(const struct hw_slots_call *call, int poster, int reader) {
    return (size_t)(call->slots->size == 2 ? reader == poster : reader) * call->piece;
}

/* The own portion is posted if it needs packing, or if results might overwrite it. */
static bool posts_own_portion(const struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    return asked->send.buffer.layout || asked->kind >= HW_COLL_SCAN ||
           (asked->kind == HW_COLL_REDUCE_SCATTER &&
            hw_part(&asked->receive, call->slots->rank).base == asked->send.buffer.base);
}

static bool post_portions(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    size_t portions = slots->size == 2 && !call->rereads_posts ? 1 : (size_t)slots->size;
    char *payload = hw_slots_reserve(call, portions * call->piece);
    if (!payload)
        return false;
    struct share share = {0};
    for (int rank = 0; rank < slots->size; rank++) {
        share = share_of(call, rank, share.start + share.size);
        struct share piece = piece_of(call, share);
        if (rank != slots->rank || posts_own_portion(call))
            hw_slots_pack(call->slots, payload + portion_at(call, slots->rank, rank),
                          &call->call->send.buffer, piece.start, piece.size);
    }
    hw_slots_post(call, 0, HW_EVERY_RANK);
    return true;
}

/* A rank that wants no result has nowhere to keep its piece, except in its own portion. */
static bool keeps_piece_in_portion(const struct hw_slots_call *call) {
    return call->call->kind == HW_COLL_REDUCE && call->slots->rank != call->call->root;
}

static bool take_portions(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    const struct hw_coll_call *asked = call->call;
    if (!hw_slots_await(call, 0, slots->size))
        return false;
    bool scatters = asked->kind == HW_COLL_REDUCE_SCATTER;
    size_t start = scatters ? hw_share_start(asked, slots->rank) : 0;
    struct share piece = piece_of(call, share_of(call, slots->rank, start));
    size_t at = portion_at(call, !slots->rank, slots->rank);
    call->kept = call->posted + portion_at(call, slots->rank, slots->rank);
    struct hw_buffer to = hw_part(&asked->receive, slots->rank);
    size_t offset = scatters ? call->done : piece.start;
    if (keeps_piece_in_portion(call)) {
        to = hw_bytes(call->kept, piece.size);
        offset = 0;
    }
    if (piece.size)
        fold_posts(call, &to, offset,
                   posts_own_portion(call) ? call->kept : asked->send.buffer.base + piece.start, at,
                   piece.size);
    if (scatters)
        call->done += call->piece;
    else
        call->algorithm = &handing_out;
    return true;
}

/* The last round's post is still intact, as the ring holds at least two. */
static bool post_result(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    if (asked->kind == HW_COLL_REDUCE && !keeps_piece_in_portion(call))
        return true;
    struct share piece = piece_of(call, share_of(call, call->slots->rank, 0));
    char *payload = hw_slots_reserve(call, piece.size);
    if (!payload)
        return false;
    if (keeps_piece_in_portion(call))
        hw_copy(payload, call->kept, piece.size);
    else
        hw_slots_pack(call->slots, payload, &asked->receive.buffer, piece.start, piece.size);
    hw_slots_post(call, 0, keeps_piece_in_portion(call) ? asked->root : HW_EVERY_RANK);
    return true;
}

static bool take_results(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    if (!keeps_piece_in_portion(call)) {
        if (!hw_slots_await(call, 0, slots->size))
            return false;
        for (int rank = 0; rank < slots->size; rank++) {
            struct share piece = piece_of(call, share_of(call, rank, 0));
            if (rank != slots->rank)
                hw_slots_unpack(slots, &call->call->receive.buffer, piece.start,
                                hw_slots_read(slots, rank).payload, piece.size);
        }
    }
    call->done += call->piece;
    call->algorithm = &shared_out;
    return true;
}

/* A long scan is shared out too. Each rank turns its portion of every post into that poster's
 * prefix, where it lies. After a second round, each finds its whole result in its own post. */

static const struct hw_slots_algorithm scanning, collecting;

static char *portion_from(const struct hw_slots_call *call, int rank) {
    return hw_slots_read(call->slots, rank).payload + portion_at(call, rank, call->slots->rank);
}

/* After the step with bit b, each has the prefix within its aligned block of 2b ranks. */
static void scan_chunk(const struct hw_slots_call *call, size_t at, size_t size) {
    const struct hw_reduction *reduction = call->call->reduction;
    bool is_exclusive = call->call->kind == HW_COLL_EXCLUSIVE_SCAN;
    int ranks = call->slots->size - is_exclusive;
    for (int bit = 1; bit < ranks; bit *= 2) {
        for (int rank = bit; rank < ranks; rank = (rank + 1) | bit) {
            char *prefix = portion_from(call, rank) + at;
            hw_reduce(reduction, prefix, portion_from(call, (rank & -bit) - 1) + at, prefix,
                      size / reduction->item_size);
        }
    }
    for (int rank = ranks; is_exclusive && rank > 0; rank--)
        hw_copy(portion_from(call, rank) + at, portion_from(call, rank - 1) + at, size);
}

static bool take_prefixes(struct hw_slots_call *call) {
    if (!hw_slots_await(call, 0, call->slots->size))
        return false;
    size_t size = piece_of(call, share_of(call, call->slots->rank, 0)).size;
    size_t chunk = CHUNK / call->call->reduction->item_size * call->call->reduction->item_size;
    for (size_t at = 0; at < size; at += chunk)
        scan_chunk(call, at, hw_min(chunk, size - at));
    call->kept = call->posted;
    call->algorithm = &collecting;
    return true;
}

static bool take_own_prefix(struct hw_slots_call *call) {
    struct hw_slots *slots = call->slots;
    if (!hw_slots_await(call, 0, slots->size))
        return false;
    for (int rank = 0; operand_count(call) && rank < slots->size; rank++) {
        struct share piece = piece_of(call, share_of(call, rank, 0));
        hw_slots_unpack(slots, &call->call->receive.buffer, piece.start,
                        call->kept + portion_at(call, slots->rank, rank), piece.size);
    }
    call->done += call->piece;
    call->algorithm = &scanning;
    return true;
}

static const struct hw_slots_algorithm scanning = {post_portions, take_prefixes};
static const struct hw_slots_algorithm collecting = {hw_slots_post_flag, take_own_prefix};
static const struct hw_slots_algorithm whole = {post_whole, take_whole};
static const struct hw_slots_algorithm shared_out = {post_portions, take_portions};
static const struct hw_slots_algorithm handing_out = {post_result, take_results};

/* `size` becomes that of the largest share. */
static bool choose_shared_out(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    size_t ranks = (size_t)call->slots->size;
    size_t item_size = asked->reduction->item_size;
    if (asked->kind == HW_COLL_REDUCE_SCATTER) {
        call->size = 0;
        for (int rank = 0; rank < call->slots->size; rank++)
            call->size = hw_max(call->size, hw_part(&asked->receive, rank).size);
    } else {
        call->size = (call->size / item_size + ranks - 1) / ranks * item_size;
    }
    /* Longer posts suit trays, and save switches. The ring holds only two of them, so they are not
     * for the kinds that go back to an earlier post. */
    bool doubles = (ranks == 2 || call->slots->is_crowded) &&
                   (asked->kind == HW_COLL_ALLREDUCE || asked->kind == HW_COLL_REDUCE_SCATTER);
    size_t largest_piece = (call->slots->largest_portion << doubles) / item_size * item_size;
    call->piece = hw_min(call->size, largest_piece);
    call->algorithm = asked->kind >= HW_COLL_SCAN ? &scanning : &shared_out;
    call->rereads_posts = posts_own_portion(call) || asked->kind == HW_COLL_REDUCE;
    return largest_piece > 0;
}

static bool is_long(const struct hw_slots_call *call) {
    enum hw_coll_kind kind = call->call->kind;
    size_t ranks = (size_t)call->slots->size;
    if (ranks == 2)
        return kind == HW_COLL_ALLREDUCE && call->size > LONG_FOR_PAIR;
    size_t excess = call->size * (ranks - 2);
    size_t allowed = call->slots->is_crowded ? CROWDED_EXCESS : EXCESS;
    /* Sharing out a scan moves the data three times. */
    if (kind >= HW_COLL_SCAN)
        return ranks > 4 && excess > 4 * allowed;
    /* A root that folds alone makes nobody wait, which saves most where waits are switches. */
    return excess > (kind == HW_COLL_REDUCE && call->slots->is_crowded ? 16 * allowed : allowed);
}

bool hw_slots_choose_reduction(struct hw_slots_call *call) {
    const struct hw_coll_call *asked = call->call;
    size_t item_size = asked->reduction->item_size;
    int ranks = call->slots->size;
    if (HW_UNLIKELY(item_size - 1 >= CHUNK || ranks > MAX_RANKS))
        return false;
    call->shape = call->size;
    if (asked->kind == HW_COLL_REDUCE_SCATTER || is_long(call))
        return choose_shared_out(call);
    call->algorithm = &whole;
    call->rereads_posts = asked->send.buffer.layout;
    size_t piece = asked->kind == HW_COLL_ALLREDUCE ? HW_POST_MAX : HW_ONE_WAY_PIECE;
    call->piece = call->size <= piece ? call->size : piece / item_size * item_size;
    return true;
}
