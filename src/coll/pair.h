/* A short cut for a team of two, whose short calls would otherwise spend as long in the general
 * code as their cache line spends on its way. Private to src/coll.
 *
 * It posts nothing that the algorithms on slots cannot read. So the two ranks need not both take
 * it, and those algorithms can take over a call that has been posted: they do all long waiting, and
 * find out what is wrong if the expected post never comes. */
#pragma once

#include "coll/state.h"

enum hw_pair_outcome {
    HW_PAIR_FINISHED,
    HW_PAIR_POSTED,  /* call again, or go on with hw_slots_begin */
    HW_PAIR_UNSUITED /* nothing has happened */
};

/* For a team of two that has slots. Looks for the other's post once, and `spins` times more. */
typedef enum hw_pair_outcome hw_pair_call(struct hw_collectives *state,
                                          const struct hw_coll_call *call, unsigned spins);
extern hw_pair_call *const hw_pair_calls[HW_COLL_KINDS];

/* For words.c: the other's payload, whose post states this size. Else NULL, and the call counts as
 * posted. */
const char *hw_pair_await_word(struct hw_slots *slots, size_t stated, unsigned spins);

HW_INLINE enum hw_pair_outcome hw_pair_advance(struct hw_collectives *state,
                                               const struct hw_coll_call *call, unsigned spins) {
    return state->is_pair ? hw_pair_calls[call->kind](state, call, spins) : HW_PAIR_UNSUITED;
}
