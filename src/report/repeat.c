#include "report/repeat.h"

static void settle(struct hw_tally *tally, struct hw_repeat *repeat) {
    uint64_t times = (uint64_t)(repeat->allowed - (repeat->left > 0 ? repeat->left : 0));
    repeat->allowed = repeat->left = 0;
    if (!times)
        return;
    const struct hw_deed *deed = &repeat->deed;
    repeat->call->count += times;
    repeat->call->bytes += times * deed->bytes;
    if (deed->has_size)
        *hw_tally_bin(tally, deed->kind, deed->bytes) += times;
    if (deed->has_peer)
        hw_tally_flow(tally, deed->kind, deed->peer, (struct hw_flow){times, times * deed->bytes});
    if (deed->team) {
        hw_flow_add(&deed->team->calls, (struct hw_flow){times, times * deed->bytes});
        if (deed->to_each)
            hw_flow_add(&deed->team->to_each, (struct hw_flow){times, times * deed->to_each});
    }
}

void hw_repeat_renew(struct hw_repeat *repeat, int number, struct hw_key key) {
    settle(hw_tally, repeat);
    repeat->key = key;
    repeat->call = &hw_tally->calls[number];
    repeat->call->last = (struct hw_deed){0};
}

/* GASNet waits outside any call too, and those waits must not go to the last repeat. */
void hw_repeat_allow(struct hw_repeat *repeat) {
    const struct hw_call_tally *call = repeat->call;
    repeat->deed = call->last;
    if (hw_tallies.faces == 1 && !call->last.is_unrepeatable && call->due > call->count)
        repeat->allowed = repeat->left = (int32_t)(call->due - call->count - 1);
}

void hw_repeats_settle(struct hw_tally *tally) {
    for (int index = 0; index < HW_MOST_REPEATED; index++)
        for (int way = 0; way < HW_REPEAT_WAYS; way++)
            settle(tally, &tally->repeats[index][way]);
}
