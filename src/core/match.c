#include "core/match.h"

#include "base/memory.h"
#include "core/team.h"

/* Comparing this many entries costs about as much as hashing one. */
enum { SHALLOW = 8 };

struct hw_context *hw_context_find(struct hw_lane *lane, uint64_t id) {
    struct hw_context *context = hw_map_find(&lane->contexts, id);
    if (!context) {
        context = hw_allocate(sizeof *context);
        bool is_counted = id % HW_CHANNELS == HW_CHANNEL_PROGRAM;
        *context = (struct hw_context){.id = id,
                                       .counters = is_counted ? &lane->counters : &lane->uncounted};
        hw_list_init(&context->posted.order);
        hw_list_init(&context->unexpected.order);
        hw_map_set(&lane->contexts, id, context);
    }
    lane->last_context = context;
    return context;
}

void hw_context_tidy(struct hw_lane *lane, struct hw_context *context) {
    if (context->teams > 0 || !hw_list_is_empty(&context->posted.order) ||
        !hw_list_is_empty(&context->unexpected.order))
        return;
    hw_map_remove(&lane->contexts, context->id);
    lane->last_context = NULL;
    hw_map_clear(&context->posted.index);
    hw_map_clear(&context->unexpected.index);
    free(context);
}

static uint64_t make_key(int source, int tag) {
    return (uint64_t)(uint32_t)source << 32 | (uint32_t)tag;
}

static uint64_t key_of(const struct hw_entry *entry, enum hw_pattern pattern) {
    return make_key(pattern == HW_PATTERN_ANY_SOURCE ? HW_ANY : entry->source,
                    pattern == HW_PATTERN_ANY_TAG ? HW_ANY : entry->tag);
}

static struct hw_entry *oldest_with_key(const struct hw_match_queue *queue, uint64_t key,
                                        enum hw_pattern pattern) {
    struct hw_list *node = hw_map_find(&queue->index, key);
    return node ? HW_CONTAINER_OF(node - pattern, struct hw_entry, chains) : NULL;
}

static bool is_indexed(struct hw_list *node, enum hw_pattern pattern) {
    return hw_entry_of(node)->indexed & 1U << pattern;
}

/* The entries that a pattern's index lacks are the newest ones. The queue is not empty. */
static struct hw_list *oldest_not_indexed(struct hw_match_queue *queue, enum hw_pattern pattern) {
    if (!is_indexed(queue->order.next, pattern))
        return queue->order.next;
    struct hw_list *node = queue->order.previous;
    while (!is_indexed(node, pattern))
        node = node->previous;
    return node->next;
}

static HW_NOINLINE void extend_index(struct hw_context *context, struct hw_match_queue *queue,
                                     enum hw_pattern pattern) {
    for (struct hw_list *node = oldest_not_indexed(queue, pattern); node != &queue->order;
         node = node->next) {
        struct hw_entry *entry = hw_entry_of(node);
        struct hw_list *chain = &entry->chains[pattern];
        hw_list_init(chain);
        struct hw_list *oldest = hw_map_add(&queue->index, key_of(entry, pattern), chain);
        if (oldest != chain)
            hw_list_append(oldest, chain);
        entry->indexed |= 1U << pattern;
        entry->sequence = context->sequence++;
        context->wildcards |= entry->source == HW_ANY || entry->tag == HW_ANY;
    }
}

HW_INLINE void complete_index(struct hw_context *context, struct hw_match_queue *queue,
                              enum hw_pattern pattern) {
    if (!is_indexed(queue->order.previous, pattern))
        extend_index(context, queue, pattern);
}

void hw_match_unindex(struct hw_match_queue *queue, struct hw_entry *entry) {
    for (unsigned patterns = entry->indexed; patterns; patterns &= patterns - 1) {
        enum hw_pattern pattern = (enum hw_pattern)__builtin_ctz(patterns);
        struct hw_list *chain = &entry->chains[pattern];
        uint64_t key = key_of(entry, pattern);
        if (hw_list_is_empty(chain))
            hw_map_remove(&queue->index, key);
        else if (hw_map_find(&queue->index, key) == chain)
            hw_map_set(&queue->index, key, chain->next);
        hw_list_remove(chain);
    }
    /* A small index is kept for the next deep search. */
    enum { KEPT_CAPACITY = 32 * 1024 };
    if (queue->index.count == 0 && queue->index.capacity > KEPT_CAPACITY)
        hw_map_clear(&queue->index);
}

/* A receive is indexed under its own source and tag, so a message has four keys to try. */
static struct hw_entry *look_up_posted(struct hw_context *context, int source, int tag) {
    complete_index(context, &context->posted, HW_PATTERN_EXACT);
    hw_count(context->counters, HW_COUNTER_POSTED_ATTEMPTS, 1);
    struct hw_entry *oldest =
        oldest_with_key(&context->posted, make_key(source, tag), HW_PATTERN_EXACT);
    if (!context->wildcards)
        return oldest;
    const uint64_t keys[] = {make_key(HW_ANY, tag), make_key(source, HW_ANY),
                             make_key(HW_ANY, HW_ANY)};
    for (size_t i = 0; i < HW_COUNT_OF(keys); i++) {
        struct hw_entry *entry = oldest_with_key(&context->posted, keys[i], HW_PATTERN_EXACT);
        if (entry && (!oldest || entry->sequence < oldest->sequence))
            oldest = entry;
    }
    hw_count(context->counters, HW_COUNTER_POSTED_ATTEMPTS, HW_COUNT_OF(keys));
    return oldest;
}

struct hw_entry *hw_match_search_posted(struct hw_context *context, int source, int tag) {
    struct hw_match_queue *queue = &context->posted;
    struct hw_list *node = queue->order.next;
    for (int depth = 0; node != &queue->order; node = node->next, depth++) {
        struct hw_entry *entry = hw_entry_of(node);
        if (depth == SHALLOW || entry->indexed)
            return look_up_posted(context, source, tag);
        hw_count(context->counters, HW_COUNTER_POSTED_ATTEMPTS, 1);
        if (hw_match_accepts(entry->source, entry->tag, source, tag))
            return entry;
    }
    return NULL;
}

struct hw_entry *hw_match_search_unexpected(struct hw_context *context, int source, int tag) {
    struct hw_match_queue *queue = &context->unexpected;
    struct hw_list *node = queue->order.next;
    for (int depth = 0; node != &queue->order; node = node->next, depth++) {
        struct hw_entry *entry = hw_entry_of(node);
        hw_count(context->counters, HW_COUNTER_UNEXPECTED_ATTEMPTS, 1);
        if (hw_match_accepts(source, tag, entry->source, entry->tag))
            return entry;
        if (depth < SHALLOW)
            continue;
        /* With two wildcards, the first entry would have matched. */
        enum hw_pattern pattern = source == HW_ANY ? HW_PATTERN_ANY_SOURCE
                                  : tag == HW_ANY  ? HW_PATTERN_ANY_TAG
                                                   : HW_PATTERN_EXACT;
        complete_index(context, queue, pattern);
        return oldest_with_key(queue, make_key(source, tag), pattern);
    }
    return NULL;
}
