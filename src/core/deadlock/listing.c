#include "core/deadlock/listing.h"

#include "base/memory.h"
#include "base/text.h"
#include "core/match.h"

#include <string.h>

enum { MOST_RANGES = 8, FEWEST_IN_SHIFT = 3 };

/* Naming a site starts a program, and most ranks are at the same few. */
static const struct hw_site_name *name_of(const struct hw_site *site) {
    static struct known {
        struct hw_site site;
        struct hw_site_name name;
    } * known;
    static size_t count, capacity;
    for (size_t i = 0; i < count; i++)
        if (memcmp(&known[i].site, site, sizeof *site) == 0)
            return &known[i].name;
    known = hw_grow(known, &capacity, count + 1, sizeof *known);
    known[count].site = *site;
    hw_site_name(site, &known[count].name);
    return &known[count++].name;
}

static const char *without_prefix(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
}

/* Prints the name that the program used, and returns whether that is one of MPI's. */
static bool print_call(FILE *out, const struct hw_activity *activity) {
    const char *name = name_of(&activity->caller)->inlined_call;
    if (!*name)
        name = name_of(&activity->call)->function;
    name = without_prefix(without_prefix(name, "observed_"), "repeated_"); /* see src/report */
    name += strncmp(name, "PMPI", 4) == 0 || strncmp(name, "pshmem", 6) == 0;
    name = *name ? name : "a call";
    hw_text_print(out, name, strcspn(name, ".")); /* without a compiler's ".cold" */
    return strncmp(name, "MPI", 3) == 0;
}

static void print_caller(FILE *out, const struct hw_site *caller) {
    const struct hw_site_name *name = name_of(caller);
    if (*name->line) {
        fputs(" at ", out);
        hw_text_print(out, name->line, sizeof name->line);
    } else if (*caller->object) {
        fputs(" from ", out);
        hw_text_print(out, name->function, sizeof name->function);
        fputs(*name->function ? " in " : "", out);
        hw_text_print(out, caller->object, sizeof caller->object);
        fprintf(out, "+%#lx", caller->offset);
    }
}

/* How far round the team the awaited rank is from the waiting one. */
static int64_t shift_of(const struct hw_activity *wait) {
    int64_t size = wait->team_size > 0 ? wait->team_size : INT32_MAX;
    int64_t shift = (((int64_t)wait->rank - wait->own_rank) % size + size) % size;
    return shift > size / 2 ? shift - size : shift;
}

static void print_awaited(FILE *out, const struct hw_activity *wait, bool is_mpi, bool as_shift) {
    static const struct {
        const char *words;
        bool has_rank, has_tag;
    } kinds[] = {
        [HW_AWAITS_MESSAGE] = {"a message from", true, true},
        [HW_AWAITS_RECEIVE] = {"a receive by", true, true},
        [HW_AWAITS_COLLECTIVE] = {"the other ranks", false, false},
        [HW_AWAITS_LOCK] = {"a lock at", true, false},
        [HW_AWAITS_EXPOSURE] = {"MPI_Win_post by", true, false},
        [HW_AWAITS_ORIGINS] = {"MPI_Win_complete by its origins", false, false},
    };
    if (wait->kind == HW_AWAITS_UNKNOWN || wait->kind >= HW_COUNT_OF(kinds))
        return;
    fprintf(out, ", for %s", kinds[wait->kind].words);
    if (kinds[wait->kind].has_rank && wait->rank == HW_ANY)
        fputs(" any rank", out);
    else if (kinds[wait->kind].has_rank && as_shift)
        fprintf(out, " own rank%+ld", shift_of(wait));
    else if (kinds[wait->kind].has_rank)
        fprintf(out, " rank %d", wait->rank);
    if (kinds[wait->kind].has_tag && wait->tag == HW_ANY)
        fputs(" with any tag", out);
    else if (kinds[wait->kind].has_tag)
        fprintf(out, " with tag %d", wait->tag);

    const char *link = wait->kind == HW_AWAITS_COLLECTIVE ? "of" : "on";
    if (*wait->team_name) {
        fprintf(out, " %s ", link);
        hw_text_print(out, wait->team_name, sizeof wait->team_name);
    } else if (wait->team_size) {
        fprintf(out, " %s an unnamed %s of %d", link, is_mpi ? "communicator" : "team",
                wait->team_size);
    }
    if (wait->others)
        fprintf(out, " (%u more pending)", wait->others);
}

static void print_activity(FILE *out, const struct hw_activity *activity, bool as_shift) {
    bool is_mpi = print_call(out, activity);
    print_caller(out, &activity->caller);
    print_awaited(out, activity, is_mpi, as_shift);
}

void hw_listing_print_activity(FILE *out, const struct hw_activity *activity) {
    print_activity(out, activity, false);
}

/* In everything but the ranks. */
static bool are_alike(const struct hw_activity *a, const struct hw_activity *b) {
    return a->kind == b->kind && a->tag == b->tag && a->team_size == b->team_size &&
           a->others == b->others && memcmp(a->team_name, b->team_name, sizeof a->team_name) == 0 &&
           memcmp(&a->call, &b->call, sizeof a->call) == 0 &&
           memcmp(&a->caller, &b->caller, sizeof a->caller) == 0;
}

static bool folds_with(const struct hw_activity *first, const struct hw_activity *other,
                       bool as_shift) {
    bool same_peer = as_shift ? other->rank != HW_ANY && shift_of(first) == shift_of(other)
                              : first->rank == other->rank;
    return same_peer && are_alike(first, other);
}

/* The waits that have no line yet, and the ranks of the line at hand. */
struct folding {
    const struct hw_activity **left;
    size_t left_count;
    int *ranks;
    size_t rank_count;
};

static size_t count_folding(const struct folding *folding, bool as_shift) {
    size_t count = 0;
    for (size_t i = 0; i < folding->left_count; i++)
        count += folds_with(folding->left[0], folding->left[i], as_shift);
    return count;
}

static void take_line(struct folding *folding, bool as_shift) {
    const struct hw_activity *first = folding->left[0];
    size_t kept = folding->rank_count = 0;
    for (size_t i = 0; i < folding->left_count; i++) {
        const struct hw_activity *wait = folding->left[i];
        if (wait != first && !folds_with(first, wait, as_shift))
            folding->left[kept++] = wait;
        else if (!folding->rank_count || folding->ranks[folding->rank_count - 1] != wait->job_rank)
            folding->ranks[folding->rank_count++] = wait->job_rank;
    }
    folding->left_count = kept;
}

static void print_ranks(FILE *out, const int *ranks, size_t count) {
    fputs(count == 1 ? "  rank " : "  ranks ", out);
    for (size_t first = 0, end, ranges = 0; first < count; first = end, ranges++) {
        if (ranges == MOST_RANGES) {
            fprintf(out, " and %zu more", count - first);
            return;
        }
        for (end = first + 1; end < count && ranks[end] - 1 == ranks[end - 1];)
            end++;
        fprintf(out, "%s%d", first ? "," : "", ranks[first]);
        if (end - first > 1)
            fprintf(out, "-%d", ranks[end - 1]);
    }
}

static int by_rank(const void *left, const void *right) {
    const struct hw_activity *a = left, *b = right;
    return (a->job_rank > b->job_rank) - (a->job_rank < b->job_rank);
}

void hw_listing_print_waits(FILE *out, struct hw_activity *waits, size_t count, int most_lines) {
    if (!count)
        return;
    qsort(waits, count, sizeof *waits, by_rank);
    struct folding folding = {hw_allocate_zeroed(count, sizeof(void *)), count,
                              hw_allocate_zeroed(count, sizeof(int)), 0};
    for (size_t i = 0; i < count; i++)
        folding.left[i] = &waits[i];
    /* A few ranks are easier to follow one by one. */
    bool may_shift = count > 8;
    for (int lines = 0; folding.left_count && lines < most_lines; lines++) {
        const struct hw_activity *first = folding.left[0];
        bool as_shift = may_shift && first->rank != HW_ANY &&
                        count_folding(&folding, true) >=
                            hw_max(count_folding(&folding, false) + 1, FEWEST_IN_SHIFT);
        take_line(&folding, as_shift);
        print_ranks(out, folding.ranks, folding.rank_count);
        fputs(": ", out);
        print_activity(out, first, as_shift);
        fputc('\n', out);
    }
    if (folding.left_count)
        fprintf(out, "  and %zu more waits\n", folding.left_count);
    free(folding.left);
    free(folding.ranks);
}
