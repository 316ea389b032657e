#include "shares.h"

#include "base/fatal.h"
#include "base/memory.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A core, or a hardware thread: what one thread of a rank should have to itself. */
struct unit {
    int first, end; /* in topology->cpus */
    bool is_claimed;
    int users;
};

struct deal {
    const struct topology *topology;
    struct unit *units;
    int unit_count, ranks;
    int *claims; /* a socket for each CPU of a claimed unit */
    struct share *shares;
};

static void find_units(struct deal *deal, enum level level) {
    deal->unit_count = 0;
    for (int i = 0; i < deal->topology->count; i++) {
        if (topology_begins_object(deal->topology, i, level))
            deal->units[deal->unit_count++].first = i;
        deal->units[deal->unit_count - 1].end = i + 1;
    }
}

static void close_claims(struct deal *deal, int first, int end) {
    for (int i = first; i < end; i++)
        close(deal->claims[i]);
}

static bool claim(struct deal *deal, struct unit *unit) {
    for (int i = unit->first; i < unit->end; i++) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "hawser-cpu-%d",
                              deal->topology->cpus[i].number);
        socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
        deal->claims[i] = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (deal->claims[i] < 0 || bind(deal->claims[i], (struct sockaddr *)&address, size) != 0) {
            close_claims(deal, unit->first, i + (deal->claims[i] >= 0));
            return false;
        }
    }
    unit->is_claimed = true;
    return true;
}

static int holder(const struct deal *deal, const struct unit *unit, enum level level) {
    return deal->topology->cpus[unit->first].within[level];
}

/* Adds the unit's CPUs to a rank's share, with all others that lie in the same object. */
static void give(struct deal *deal, int rank, const struct unit *unit, enum level level) {
    struct share *share = &deal->shares[rank];
    for (int i = 0; i < deal->topology->count; i++) {
        const struct cpu *cpu = &deal->topology->cpus[i];
        if (level > CORE ? cpu->within[level] == holder(deal, unit, level)
                         : i >= unit->first && i < unit->end)
            CPU_SET_S(cpu->number, sizeof share->cpus, share->cpus);
    }
}

/* Ranks stay near their memory, and the threads of a hybrid program still have every core. Only a
 * job that has the CPUs to itself does this, and it keeps a claim on one unit per rank. */
static bool divide_evenly(struct deal *deal) {
    if (deal->ranks > deal->unit_count || deal->topology->has_unlike_cores)
        return false;
    for (int i = 0; i < deal->unit_count; i++)
        if (!claim(deal, &deal->units[i]))
            return false;
    for (int rank = 0; rank < deal->ranks; rank++) {
        int first = rank * deal->unit_count / deal->ranks;
        deal->units[first].users = 1;
        for (int i = first; i < (rank + 1) * deal->unit_count / deal->ranks; i++)
            give(deal, rank, &deal->units[i], CORE);
    }
    return true;
}

/* The first unit of the next object at this level, going round. */
static int next_object(const struct deal *deal, int start, enum level level) {
    int i = start;
    while (i < deal->unit_count &&
           holder(deal, &deal->units[i], level) == holder(deal, &deal->units[start], level))
        i++;
    return i % deal->unit_count;
}

static struct unit *take_unit(struct deal *deal, int start, int taken) {
    /* A job with more threads than there are units goes round again, once it holds them all. */
    int round = taken / deal->unit_count;
    for (int step = 0; step < deal->unit_count; step++) {
        struct unit *unit = &deal->units[(start + step) % deal->unit_count];
        if (unit->users == round && (unit->is_claimed || claim(deal, unit))) {
            unit->users++;
            return unit;
        }
    }
    return NULL;
}

static bool deal_out(struct deal *deal, const struct binding *binding, int units_each) {
    enum level map_by = binding->map_by ? binding->map_by : binding->bind_to;
    enum level bind_to = binding->bind_to                           ? binding->bind_to
                         : binding->cores_each || map_by == MACHINE ? CORE
                                                                    : map_by;
    HW_ASSERT(deal->unit_count > 0);
    int start = 0, taken = 0, in_a_row = binding->ranks_per_object ? binding->ranks_per_object : 1;
    for (int rank = 0; rank < deal->ranks; rank++) {
        for (int i = 0; i < units_each; i++) {
            const struct unit *unit = take_unit(deal, start, taken++);
            if (!unit)
                return false;
            give(deal, rank, unit, bind_to);
        }
        if (map_by > CORE && (rank + 1) % in_a_row == 0)
            start = next_object(deal, start, map_by);
    }
    return true;
}

struct share *shares_assign(const struct topology *topology, const struct binding *binding,
                            int ranks) {
    struct deal deal = {.topology = topology, .ranks = ranks};
    deal.units = hw_allocate_zeroed((size_t)topology->count, sizeof *deal.units);
    deal.claims = hw_allocate_zeroed((size_t)topology->count, sizeof *deal.claims);
    deal.shares = hw_allocate_zeroed((size_t)ranks, sizeof *deal.shares);

    int units_each = binding->cores_each ? binding->cores_each : 1;
    units_each = units_each < topology->count ? units_each : topology->count;
    find_units(&deal, CORE);
    if (binding->counts_hwthreads || binding->bind_to == HWTHREAD || binding->map_by == HWTHREAD ||
        (!binding->bind_to && ranks * units_each > deal.unit_count))
        find_units(&deal, HWTHREAD);

    bool is_bound =
        binding_is_chosen(binding) ? deal_out(&deal, binding, units_each) : divide_evenly(&deal);
    for (int i = 0; i < deal.unit_count; i++)
        if (deal.units[i].is_claimed && !(is_bound && deal.units[i].users))
            close_claims(&deal, deal.units[i].first, deal.units[i].end);
    free(deal.units);
    free(deal.claims);
    if (is_bound)
        return deal.shares;
    free(deal.shares);
    return NULL;
}
