#include "coll/words.h"

static struct hw_buffer find_listed(const struct hw_parts *parts, int index) {
    return ((const struct hw_buffer *)parts->context)[index];
}

struct hw_parts hw_parts_listed(const struct hw_buffer *list) {
    return (struct hw_parts){.find = find_listed, .context = list};
}

void hw_coll_barrier(struct hw_team *team) {
    static const struct hw_coll_call barrier = {.kind = HW_COLL_BARRIER};
    if (team->size != 2 || !hw_word_barrier(team, HW_PATIENTLY))
        hw_coll_run(team, &barrier);
}

void hw_coll_broadcast(struct hw_team *team, void *data, size_t size, int root) {
    if (team->size == 2 && hw_coll_is_word(size) &&
        hw_word_broadcast(team, data, size, root, HW_PATIENTLY))
        return;
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_BROADCAST);
    call.root = root;
    hw_parts_set(&call.receive, hw_bytes(data, size));
    hw_coll_run(team, &call);
}

void hw_coll_allgather(struct hw_team *team, void *all, const void *mine, size_t size) {
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_ALLGATHER);
    hw_parts_set(&call.send, hw_bytes(mine, size));
    hw_parts_set(&call.receive, hw_bytes(all, size));
    call.receive.stride = (ptrdiff_t)size;
    hw_coll_run(team, &call);
}

void hw_coll_allreduce(struct hw_team *team, void *result, const void *mine, size_t count,
                       enum hw_op op, enum hw_type type) {
    struct hw_reduction reduction = hw_reduction_of(op, type);
    if (team->size == 2 && count == 1 && hw_coll_is_word(reduction.item_size) &&
        hw_word_allreduce(team, result, mine, reduction.item_size, reduction.kernel, HW_PATIENTLY))
        return;
    struct hw_coll_call call;
    hw_coll_call_init(&call, HW_COLL_ALLREDUCE);
    hw_parts_set(&call.send, hw_bytes(mine, count * reduction.item_size));
    hw_parts_set(&call.receive, hw_bytes(result, count * reduction.item_size));
    call.reduction = &reduction;
    hw_coll_run(team, &call);
}
