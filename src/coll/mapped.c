#include "coll/mapped.h"

#include "base/memory.h"
#include "coll/tree.h"

#include <string.h>

/* Partial results, and the result until all have their copy, stay in the first cache. */
enum { CHUNK = 8 * HW_KIB };

struct fold {
    const struct hw_mapped_buffers *buffers;
    const struct hw_reduction *reduction;
    struct hw_tree tree;
    size_t at, count;
};

/* Returns where the result is: in `out`, which is written last, or in a single rank's input. */
static const char *fold_leaves(const struct fold *fold, int first, int count, char *out,
                               char *spare) {
    const char *left;
    const char *right;
    if (count > 1) {
        int half = hw_power_of_two_in(count - 1);
        left = fold_leaves(fold, first, half, spare, spare);
        right = fold_leaves(fold, first + half, count - half, spare + CHUNK, spare + CHUNK);
    } else {
        const struct hw_mapped_buffers *leaf =
            &fold->buffers[hw_tree_first_rank(fold->tree, first)];
        left = leaf[0].input + fold->at;
        if (first >= fold->tree.pairs)
            return left;
        right = leaf[1].input + fold->at;
    }
    hw_reduce(fold->reduction, out, left, right, fold->count);
    return out;
}

void hw_coll_reduce_share(const struct hw_team *team, const struct hw_mapped_buffers *buffers,
                          size_t count, const struct hw_reduction *reduction) {
    size_t item_size = reduction->item_size;
    size_t start = hw_even_start(count, team->size, team->rank);
    size_t end = hw_even_start(count, team->size, team->rank + 1);
    struct fold fold = {buffers, reduction, hw_tree_of(team->size), 0, 0};
    char *spare = hw_allocate((size_t)(__builtin_ctz((unsigned)fold.tree.leaves) + 1) * CHUNK);
    for (size_t first = start; first < end; first += fold.count) {
        fold.at = first * item_size;
        fold.count = hw_min(end - first, CHUNK / item_size);
        const char *result =
            fold_leaves(&fold, 0, fold.tree.leaves, buffers[team->rank].output + fold.at, spare);
        for (int rank = 0; rank < team->size; rank++)
            if (buffers[rank].output + fold.at != result)
                memcpy(buffers[rank].output + fold.at, result, fold.count * item_size);
    }
    free(spare);
}
