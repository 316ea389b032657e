/* Reduce, allreduce and reduce-scatter, on the tree of tree.h. First one rank of each pair hands
 * its data to the other, which then acts for their leaf. */
#include "coll/plan.h"
#include "coll/tree.h"

/* From here on, halving saves more in bytes than its extra steps cost. */
enum { LONG_DATA = 32 * HW_KIB };

struct range {
    size_t start, end;
};

struct reducer {
    struct hw_plan *plan;
    struct hw_tree tree;
    int leaf;
    size_t size;
    const char *partial; /* what has been combined so far: at first the input, and then `work` */
    char *work, *incoming;
};

static struct hw_buffer slice(const char *bytes, struct range range) {
    return hw_bytes(range.start ? bytes + range.start : bytes, range.end - range.start);
}

static struct range whole(const struct reducer *reducer) {
    return (struct range){0, reducer->size};
}

/* The root acts for its pair, and otherwise the lower rank does. */
static int actor(const struct reducer *reducer, int leaf) {
    int root = reducer->plan->call->root;
    if (leaf == hw_tree_leaf_of(reducer->tree, root))
        return root;
    return hw_tree_first_rank(reducer->tree, leaf);
}

/* Receives a range of that rank's partial result, and combines the two in rank order. */
static void absorb(struct reducer *reducer, int rank, struct range range) {
    struct hw_plan *plan = reducer->plan;
    struct hw_buffer out = slice(reducer->work, range);
    const char *own = slice(reducer->partial, range).base;
    char *theirs = out.base;
    if (reducer->partial == reducer->work) {
        /* Ranges only shrink, so the first is the largest. */
        if (!reducer->incoming)
            reducer->incoming = hw_plan_scratch(plan, out.size);
        theirs = reducer->incoming;
    }
    hw_plan_receive(plan, rank, hw_bytes(theirs, out.size));
    if (rank < plan->rank)
        hw_plan_combine(plan, out.base, theirs, own, out.size);
    else
        hw_plan_combine(plan, out.base, own, theirs, out.size);
    reducer->partial = reducer->work;
}

/* Recursive doubling, for short data that all need: log2 p exchanges of n bytes. */
static void double_up(struct reducer *reducer) {
    for (int bit = 1; bit < reducer->tree.leaves; bit *= 2) {
        int partner = actor(reducer, reducer->leaf ^ bit);
        hw_plan_send(reducer->plan, partner, slice(reducer->partial, whole(reducer)));
        absorb(reducer, partner, whole(reducer));
    }
}

/* For short data that the root needs: the half of those exchanges that lead towards it. */
static void climb_to_root(struct reducer *reducer) {
    int root_leaf = hw_tree_leaf_of(reducer->tree, reducer->plan->call->root);
    for (int bit = 1; bit < reducer->tree.leaves; bit *= 2) {
        int partner = actor(reducer, reducer->leaf ^ bit);
        if ((reducer->leaf ^ root_leaf) & bit) {
            hw_plan_send(reducer->plan, partner, slice(reducer->partial, whole(reducer)));
            return;
        }
        absorb(reducer, partner, whole(reducer));
    }
}

/* What a leaf still looks after, once it has halved the data with each partner below `limit`. */
static struct range range_of(const struct reducer *reducer, int leaf, int limit) {
    size_t item_size = reducer->plan->call->reduction->item_size;
    struct range range = whole(reducer);
    for (int bit = 1; bit < limit; bit *= 2) {
        size_t middle = range.start + (range.end - range.start) / item_size / 2 * item_size;
        if (leaf & bit)
            range.start = middle;
        else
            range.end = middle;
    }
    return range;
}

/* Recursive halving, for long data: log2 p exchanges, of n bytes in all. */
static void halve(struct reducer *reducer) {
    for (int bit = 1; bit < reducer->tree.leaves; bit *= 2) {
        int other = reducer->leaf ^ bit;
        hw_plan_send(reducer->plan, actor(reducer, other),
                     slice(reducer->partial, range_of(reducer, other, 2 * bit)));
        absorb(reducer, actor(reducer, other), range_of(reducer, reducer->leaf, 2 * bit));
    }
}

/* The same steps backwards bring every range to every leaf, for n bytes more. */
static void rejoin(struct reducer *reducer) {
    for (int bit = reducer->tree.leaves / 2; bit; bit /= 2) {
        int other = reducer->leaf ^ bit;
        hw_plan_receive(reducer->plan, actor(reducer, other),
                        slice(reducer->work, range_of(reducer, other, 2 * bit)));
        hw_plan_send(reducer->plan, actor(reducer, other),
                     slice(reducer->work, range_of(reducer, reducer->leaf, 2 * bit)));
        hw_plan_wait(reducer->plan);
    }
}

static struct range overlap(struct range a, struct range b) {
    size_t start = hw_max(a.start, b.start);
    return (struct range){start, hw_max(start, hw_min(a.end, b.end))};
}

static size_t wanted_size(const struct reducer *reducer, int rank) {
    const struct hw_coll_call *call = reducer->plan->call;
    if (call->kind == HW_COLL_REDUCE)
        return rank == call->root ? reducer->size : 0;
    return hw_part(&call->receive, rank).size;
}

/* After halving, each leaf sends its range to the ranks that want some of it, into `result`. */
static void deliver(struct reducer *reducer, bool is_actor, char *result) {
    struct hw_plan *plan = reducer->plan;
    int leaves = reducer->tree.leaves;
    struct range held = is_actor ? range_of(reducer, reducer->leaf, leaves) : (struct range){0};
    struct range wanted = {0};
    struct range own = {0};
    hw_plan_wait(plan);
    for (int rank = 0; rank < plan->size; rank++) {
        wanted = (struct range){wanted.end, wanted.end + wanted_size(reducer, rank)};
        struct hw_buffer piece = slice(reducer->work, overlap(wanted, held));
        if (rank == plan->rank)
            own = wanted;
        else if (piece.size)
            hw_plan_send(plan, rank, piece);
    }
    for (int leaf = 0; leaf < leaves; leaf++) {
        struct range range = overlap(own, range_of(reducer, leaf, leaves));
        if (range.start < range.end && actor(reducer, leaf) != plan->rank)
            hw_plan_receive(plan, actor(reducer, leaf),
                            hw_bytes(result + (range.start - own.start), range.end - range.start));
    }
    struct range kept = overlap(own, held);
    if (kept.start < kept.end)
        hw_plan_copy(plan, hw_bytes(result + (kept.start - own.start), kept.end - kept.start),
                     slice(reducer->work, kept));
}

size_t hw_share_start(const struct hw_coll_call *call, int rank) {
    if (!call->is_uneven)
        return (size_t)rank * call->receive.buffer.size;
    size_t start = 0;
    for (int before = 0; before < rank; before++)
        start += hw_part(&call->receive, before).size;
    return start;
}

static void reduce_long(struct reducer *reducer, bool is_actor, struct hw_buffer output) {
    struct hw_plan *plan = reducer->plan;
    if (is_actor)
        halve(reducer);
    char *result = plan->call->kind == HW_COLL_REDUCE ? reducer->work : hw_plan_room(plan, output);
    deliver(reducer, is_actor, result);
    hw_plan_copy(plan, output, hw_bytes(result, output.size));
}

/* Brings the result to `output`, which may be empty. `mate` is the pair's other rank, or -1. */
static void reduce_as_actor(struct reducer *reducer, int mate, bool is_long,
                            struct hw_buffer output) {
    struct hw_plan *plan = reducer->plan;
    const struct hw_coll_call *call = plan->call;
    if (call->kind == HW_COLL_REDUCE) {
        climb_to_root(reducer);
    } else if (is_long) {
        halve(reducer);
        rejoin(reducer);
    } else {
        double_up(reducer);
    }

    struct range own = {0, output.size};
    struct range mates = whole(reducer);
    if (call->kind == HW_COLL_REDUCE_SCATTER) {
        own.start = hw_share_start(call, plan->rank);
        own.end += own.start;
        mates = (struct range){own.end, own.end + (mate < 0 ? 0 : wanted_size(reducer, mate))};
    }
    if (mate >= 0 && call->kind != HW_COLL_REDUCE)
        hw_plan_send(plan, mate, slice(reducer->partial, mates));
    hw_plan_copy(plan, output, slice(reducer->partial, own));
}

void hw_plan_reduce(struct hw_plan *plan) {
    const struct hw_coll_call *call = plan->call;
    struct hw_tree tree = hw_tree_of(plan->size);
    struct reducer reducer = {.plan = plan,
                              .tree = tree,
                              .leaf = hw_tree_leaf_of(tree, plan->rank),
                              .size = call->send.buffer.size};
    struct hw_buffer output = hw_bytes(NULL, 0);
    if (call->kind != HW_COLL_REDUCE || plan->rank == call->root)
        output = hw_part(&call->receive, plan->rank);
    int mate = reducer.leaf < tree.pairs ? plan->rank ^ 1 : -1;
    bool is_actor = actor(&reducer, reducer.leaf) == plan->rank;
    bool is_long = reducer.size >= LONG_DATA && plan->size > 1;
    bool delivers = is_long && call->kind != HW_COLL_ALLREDUCE;

    if (is_actor) {
        bool holds_whole = call->kind != HW_COLL_REDUCE_SCATTER && output.size == reducer.size;
        reducer.partial = hw_plan_packed(plan, call->send.buffer);
        reducer.work =
            holds_whole ? hw_plan_room(plan, output) : hw_plan_scratch(plan, reducer.size);
        if (mate >= 0)
            absorb(&reducer, mate, whole(&reducer));
    } else {
        hw_plan_send(plan, mate, call->send.buffer);
        hw_plan_wait(plan);
    }

    if (delivers)
        reduce_long(&reducer, is_actor, output);
    else if (is_actor)
        reduce_as_actor(&reducer, mate, is_long, output);
    else if (call->kind != HW_COLL_REDUCE)
        hw_plan_receive(plan, mate, output);
}
