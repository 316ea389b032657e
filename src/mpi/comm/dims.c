/* MPI_Dims_create: of all ways to write a number as so many factors, the one whose largest and
 * smallest differ least. Among those it takes the one whose smallest factors are largest. */
#include "mpi/face.h"

#include <limits.h>
#include <string.h>

enum {
    MOST_FACTORS = 31,    /* no int has as many above 1, so any further ones are 1 */
    MOST_DIVISORS = 1600, /* of any int */
};

struct search {
    int divisors[MOST_DIVISORS]; /* ascending */
    int divisor_count;
    int count;                                     /* of factors */
    int factors[MOST_FACTORS], best[MOST_FACTORS]; /* descending */
    int best_spread;
};

static void list_divisors(struct search *search, int number) {
    int count = 0;
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            search->divisors[count++] = divisor;
    for (int i = count - 1; i >= 0; i--)
        if (number / search->divisors[i] != search->divisors[i])
            search->divisors[count++] = number / search->divisors[i];
    search->divisor_count = count;
}

/* Exact up to INT_MAX; beyond that, some larger number. */
static long power(long base, int exponent) {
    long result = 1;
    for (; exponent > 0 && result <= INT_MAX; exponent--)
        result *= base;
    return result;
}

static void keep_if_better(struct search *search) {
    int at = search->count - 1, spread = search->factors[0] - search->factors[at];
    while (at > 0 && search->factors[at] == search->best[at])
        at--;
    if (spread < search->best_spread || search->factors[at] > search->best[at]) {
        search->best_spread = spread;
        memcpy(search->best, search->factors, sizeof search->best);
    }
}

static void choose_factor(struct search *search, int at, int rest) {
    int left = search->count - at;
    if (left == 0) {
        keep_if_better(search);
        return;
    }
    int largest = at > 0 ? search->factors[at - 1] : rest;
    for (int i = 0; i < search->divisor_count && search->divisors[i] <= largest; i++) {
        int factor = search->divisors[i];
        if (rest % factor != 0 || power(factor, left) < rest)
            continue;
        search->factors[at] = factor;
        /* To match the best so far, no factor may be smaller than this. */
        long smallest = (long)search->factors[0] - search->best_spread;
        if (smallest < 1 || (factor >= smallest && power(smallest, left - 1) <= rest / factor))
            choose_factor(search, at + 1, rest / factor);
    }
}

int PMPI_Dims_create(int nnodes, int ndims, int dims[]) {
    REQUIRE_NOT_NEGATIVE(NULL, ndims, MPI_ERR_DIMS);
    REQUIRE(NULL, nnodes > 0, MPI_ERR_ARG, "nnodes is %d, but must be at least 1", nnodes);
    REQUIRE_ARRAY(NULL, dims, ndims);
    int rest = nnodes, open = 0;
    for (int i = 0; i < ndims; i++) {
        REQUIRE_NOT_NEGATIVE(NULL, dims[i], MPI_ERR_DIMS);
        open += dims[i] == 0;
        REQUIRE(NULL, dims[i] == 0 || rest % dims[i] == 0, MPI_ERR_DIMS,
                "%d is no multiple of the dimensions that are given", nnodes);
        rest /= dims[i] ? dims[i] : 1;
    }
    REQUIRE(NULL, open > 0 || rest == 1, MPI_ERR_DIMS, "the dimensions make %d nodes, not %d",
            nnodes / rest, nnodes);
    if (open == 0)
        return MPI_SUCCESS;

    struct search search = {.count = (int)hw_min(open, MOST_FACTORS), .best_spread = INT_MAX};
    list_divisors(&search, rest);
    choose_factor(&search, 0, rest);
    for (int i = 0, next = 0; i < ndims; i++)
        if (dims[i] == 0)
            dims[i] = next < search.count ? search.best[next++] : 1;
    return MPI_SUCCESS;
}
