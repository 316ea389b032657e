/* The tree that every reduction over p ranks follows, by messages or on slots. Private to src/coll.
 *
 * It is a perfect binary tree with 2^floor(log2 p) leaves, in rank order. Its first leaves each
 * stand for a pair of ranks, so that all have a place. For 6 ranks: ((0 1) (2 3)) (4 5).
 *
 * A scan over the first k ranks has a tree of its own, which splits them at the largest power of
 * two below k. For 6 ranks that is the same, and for 5 it is ((0 1) (2 3)) 4. */
#pragma once

#include "base/compiler.h"

struct hw_tree {
    int leaves, pairs;
};

/* The largest power of two that does not exceed the number, which is positive. */
static inline int hw_power_of_two_in(int number) {
    return 1 << (31 - __builtin_clz((unsigned)number));
}

static inline struct hw_tree hw_tree_of(int ranks) {
    int leaves = hw_power_of_two_in(ranks);
    return (struct hw_tree){leaves, ranks - leaves};
}

static inline int hw_tree_leaf_of(struct hw_tree tree, int rank) {
    return rank < 2 * tree.pairs ? rank / 2 : rank - tree.pairs;
}

static inline int hw_tree_first_rank(struct hw_tree tree, int leaf) {
    return leaf < tree.pairs ? 2 * leaf : leaf + tree.pairs;
}

/* Where share `index` starts, when `items` are dealt evenly into `shares`. */
static inline size_t hw_even_start(size_t items, int shares, int index) {
    return items / (size_t)shares * (size_t)index + hw_min((size_t)index, items % (size_t)shares);
}
