/* A binomial tree, over ranks that are counted from the root. Private to src/coll.
 *
 * The subtree at place i holds the places from i up to i + span, or to the team's end. Its parent
 * is at i - span, and its children are at i + span / 2, i + span / 4, ... */
#pragma once

#include "coll/plan.h"

struct hw_binomial {
    int place, span;
    int root, size;
};

static inline struct hw_binomial hw_binomial_of(const struct hw_plan *plan) {
    struct hw_binomial tree = {.span = 1, .root = plan->call->root, .size = plan->size};
    tree.place = (plan->rank + tree.size - tree.root) % tree.size;
    while (tree.span < tree.size && !(tree.place & tree.span))
        tree.span *= 2;
    return tree;
}

/* The rank that is `distance` places on from this one. */
static inline int hw_binomial_rank(const struct hw_binomial *tree, int distance) {
    return (tree->place + distance + tree->root) % tree->size;
}

/* The ranks in the subtree of the child at this distance, if there is such a child. */
static inline size_t hw_binomial_child_size(const struct hw_binomial *tree, int distance) {
    int beyond = tree->size - tree->place - distance;
    return beyond > 0 ? hw_min((size_t)distance, (size_t)beyond) : 0;
}

static inline size_t hw_binomial_own_size(const struct hw_binomial *tree) {
    return hw_min((size_t)tree->span, (size_t)(tree->size - tree->place));
}
