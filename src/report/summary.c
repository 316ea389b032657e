#include "report/summary.h"

#include "base/clock.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "core/message.h"
#include "core/route.h"
#include "core/wait.h"
#include "report/repeat.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int compare_ranks(const void *left, const void *right) {
    const struct hw_rank_row *a = left, *b = right;
    return a->rank - b->rank;
}

static int compare_calls(const void *left, const void *right) {
    const struct hw_call_row *a = left, *b = right;
    return strcmp(a->name, b->name);
}

static void merge_calls(void *into, const void *from) {
    struct hw_call_row *sum = into;
    const struct hw_call_row *row = from;
    sum->count += row->count;
    sum->bytes += row->bytes;
    sum->time += row->time;
    sum->waiting += row->waiting;
    sum->ranks += row->ranks;
    if (row->longest_time > sum->longest_time) {
        sum->longest_time = row->longest_time;
        sum->longest_rank = row->longest_rank;
    }
}

static int compare_teams(const void *left, const void *right) {
    const struct hw_team_row *a = left, *b = right;
    return a->size != b->size ? b->size - a->size : strcmp(a->name, b->name);
}

static void merge_teams(void *into, const void *from) {
    hw_flow_add(&((struct hw_team_row *)into)->calls, ((const struct hw_team_row *)from)->calls);
}

static int compare_cells(const void *left, const void *right) {
    const struct hw_cell_row *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind - b->kind;
    return a->from != b->from ? a->from - b->from : a->to - b->to;
}

static void merge_cells(void *into, const void *from) {
    hw_flow_add(&((struct hw_cell_row *)into)->flow, ((const struct hw_cell_row *)from)->flow);
}

static const struct table {
    size_t row_size;
    int (*compare)(const void *left, const void *right);
    void (*merge)(void *into, const void *from);
} tables[HW_TABLES] = {
    [HW_RANK_ROWS] = {sizeof(struct hw_rank_row), compare_ranks, NULL},
    [HW_CALL_ROWS] = {sizeof(struct hw_call_row), compare_calls, merge_calls},
    [HW_TEAM_ROWS] = {sizeof(struct hw_team_row), compare_teams, merge_teams},
    [HW_CELL_ROWS] = {sizeof(struct hw_cell_row), compare_cells, merge_cells},
};

/* Returns the first of the new rows, which are zero. */
static void *add_rows(struct hw_summary *summary, enum hw_table_name name, size_t count) {
    struct hw_rows *rows = &summary->tables[name];
    size_t size = tables[name].row_size;
    rows->items = hw_grow(rows->items, &rows->capacity, rows->count + count, size);
    rows->count += count;
    return memset((char *)rows->items + (rows->count - count) * size, 0, count * size);
}

static void settle(struct hw_summary *summary, enum hw_table_name name) {
    const struct table *table = &tables[name];
    struct hw_rows *rows = &summary->tables[name];
    if (!rows->count)
        return;
    qsort(rows->items, rows->count, table->row_size, table->compare);
    char *first = rows->items, *kept = first;
    for (size_t i = 1; i < rows->count; i++) {
        const char *row = first + i * table->row_size;
        if (table->compare(kept, row) == 0)
            table->merge(kept, row);
        else
            memmove(kept += table->row_size, row, table->row_size);
    }
    rows->count = (size_t)(kept - first) / table->row_size + 1;
}

int hw_ranks_per_cell(void) {
    return (hw_job.size + HW_MOST_CELLS - 1) / HW_MOST_CELLS;
}

static void add_cell(struct hw_summary *summary, enum hw_traffic kind, int peer,
                     struct hw_flow flow) {
    if (!flow.count)
        return;
    int here = hw_job.rank / hw_ranks_per_cell(), there = peer / hw_ranks_per_cell();
    struct hw_cell_row *row = add_rows(summary, HW_CELL_ROWS, 1);
    *row = kind == HW_GETS ? (struct hw_cell_row){HW_ONE_SIDED, there, here, flow}
                           : (struct hw_cell_row){kind, here, there, flow};
}

static void add_traffic(struct hw_summary *summary, struct hw_tally *tally) {
    for (size_t i = 0; i < tally->teams.capacity; i++) {
        struct hw_team_tally *team = tally->teams.entries[i].value;
        if (!team)
            continue;
        hw_tally_spread(tally, team);
        struct hw_team_row *row = add_rows(summary, HW_TEAM_ROWS, 1);
        memcpy(row->name, team->name, sizeof row->name);
        row->size = team->group->size;
        row->calls = team->calls;
    }
    for (size_t kind = 0; kind < HW_COUNT_OF(tally->flows); kind++)
        for (int peer = 0; peer < hw_job.size; peer++)
            add_cell(summary, kind, peer, tally->flows[kind][peer]);
    for (int kind = 0; kind < HW_TRAFFIC_KINDS; kind++)
        for (int bin = 0; bin < HW_SIZE_BINS; bin++)
            summary->sizes[kind][bin] += tally->sizes[kind][bin];
}

static void add_thread(struct hw_rank_row *row, const struct hw_tally *tally) {
    uint64_t working = 0;
    for (int number = 0; number < hw_tallies.name_count; number++)
        working += tally->calls[number].working;
    if (working + tally->waited > row->working + row->waiting) {
        row->working = working;
        row->waiting = tally->waited;
    }
    row->threads++;
    struct hw_queue_tally *sum = &row->queues;
    sum->early_messages += tally->queues.early_messages;
    sum->unexpected_peak = hw_max(sum->unexpected_peak, tally->queues.unexpected_peak);
    sum->unexpected_bytes_peak =
        hw_max(sum->unexpected_bytes_peak, tally->queues.unexpected_bytes_peak);
    sum->posted_peak = hw_max(sum->posted_peak, tally->queues.posted_peak);
}

static void add_rank(struct hw_summary *summary) {
    uint64_t elapsed = hw_now() - hw_tallies.since;
    struct hw_rank_row *row = add_rows(summary, HW_RANK_ROWS, 1);
    row->rank = hw_job.rank;
    row->host_ranks = hw_job.host_ranks;
    row->host_cores = hw_job.host_cores;
    gethostname(row->host, sizeof row->host - 1);
    for (const struct hw_tally *tally = hw_tallies.first; tally; tally = tally->next)
        add_thread(row, tally);
    row->waiting = hw_min(row->waiting, elapsed);
    row->working = hw_min(row->working, elapsed - row->waiting); /* which is an estimate */
    row->computing = elapsed - row->waiting - row->working;
}

static void add_call(struct hw_summary *summary, int number) {
    struct hw_call_row row = {.ranks = 1, .longest_rank = hw_job.rank};
    for (const struct hw_tally *tally = hw_tallies.first; tally; tally = tally->next) {
        const struct hw_call_tally *call = &tally->calls[number];
        row.count += call->count;
        row.bytes += call->bytes;
        row.time += call->working + call->waiting;
        row.waiting += call->waiting;
    }
    if (!row.count && !row.time)
        return;
    row.longest_time = row.time;
    snprintf(row.name, sizeof row.name, "%s", hw_tallies.names[number]);
    *(struct hw_call_row *)add_rows(summary, HW_CALL_ROWS, 1) = row;
}

void hw_summary_of_rank(struct hw_summary *summary) {
    *summary = (struct hw_summary){0};
    if (hw_tally && hw_tally->timed_since)
        hw_tally_stop_clock(hw_tally); /* of the call that finalizes */
    for (struct hw_tally *tally = hw_tallies.first; tally; tally = tally->next)
        hw_repeats_settle(tally);
    add_rank(summary);
    for (int number = 0; number < hw_tallies.name_count; number++)
        add_call(summary, number);
    for (struct hw_tally *tally = hw_tallies.first; tally; tally = tally->next)
        add_traffic(summary, tally);
    for (int peer = 0; peer < hw_job.size; peer++) {
        struct hw_sent sent = hw_routes_sent(peer);
        add_cell(summary, HW_MESSAGES, peer, (struct hw_flow){sent.messages, sent.bytes});
        summary->tagged_messages += sent.messages;
    }
    for (enum hw_counter counter = 0; counter < HW_COUNTER_COUNT; counter++)
        summary->counters[counter] = (uint64_t)hw_counter_read(counter);
    for (enum hw_table_name name = 0; name < HW_TABLES; name++)
        settle(summary, name);
}

static void send_to(struct hw_team *world, int rank, const void *data, size_t size) {
    struct hw_send send;
    struct hw_buffer buffer = hw_bytes(data, size);
    hw_send_start(&send, world, HW_CHANNEL_COLLECTIVE, rank, 0, &buffer, HW_SEND_STANDARD);
    hw_wait(world->lane, &send.done);
}

static void receive_from(struct hw_team *world, int rank, void *data, size_t size) {
    struct hw_buffer buffer = hw_bytes(data, size);
    hw_receive_wait(world, HW_CHANNEL_COLLECTIVE, rank, 0, &buffer);
}

static void hand_over(const struct hw_summary *summary, struct hw_team *world, int rank) {
    send_to(world, rank, summary, sizeof *summary);
    for (enum hw_table_name name = 0; name < HW_TABLES; name++) {
        const struct hw_rows *rows = &summary->tables[name];
        if (rows->count)
            send_to(world, rank, rows->items, rows->count * tables[name].row_size);
    }
}

static void take_over(struct hw_summary *summary, struct hw_team *world, int rank) {
    struct hw_summary other;
    receive_from(world, rank, &other, sizeof other);
    for (enum hw_table_name name = 0; name < HW_TABLES; name++) {
        size_t count = other.tables[name].count;
        if (count)
            receive_from(world, rank, add_rows(summary, name, count),
                         count * tables[name].row_size);
        settle(summary, name);
    }
    for (int kind = 0; kind < HW_TRAFFIC_KINDS; kind++)
        for (int bin = 0; bin < HW_SIZE_BINS; bin++)
            summary->sizes[kind][bin] += other.sizes[kind][bin];
    for (enum hw_counter counter = 0; counter < HW_COUNTER_COUNT; counter++)
        summary->counters[counter] += other.counters[counter];
    summary->tagged_messages += other.tagged_messages;
}

/* Up a binomial tree, so that no rank takes more than log n summaries. */
void hw_summary_gather(struct hw_summary *summary, struct hw_team *world) {
    for (int step = 1; step < world->size; step *= 2) {
        if (world->rank & step) {
            hand_over(summary, world, world->rank - step);
            return;
        }
        if (world->rank + step < world->size)
            take_over(summary, world, world->rank + step);
    }
}

void hw_summary_clear(struct hw_summary *summary) {
    for (enum hw_table_name name = 0; name < HW_TABLES; name++)
        free(summary->tables[name].items);
}
