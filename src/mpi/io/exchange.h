/* Turns the short pieces of many ranks into long transfers.
 *
 * The file is cut into stripes, which are dealt in turn to some of the ranks, the aggregators. For
 * each stripe that it touches, a rank sends the aggregator a notice, which has the layout of its
 * share and names its next stripe there. The share then moves straight between the rank's memory
 * and the aggregator's image of the stripe.
 *
 * One all-to-all names everybody's first stripes, and after that there are no rounds. A stripe that
 * nobody touches costs nothing, and a regular pattern takes a few words however many pieces it has.
 * Both sides take stripes in ascending order, so the lowest unfinished one can always move. */
#pragma once

#include "mpi/io/file.h"

#pragma GCC visibility push(hidden)

/* Collective. The place ascends, and may be empty. Both buffers' layouts are borrowed. */
struct exchange *exchange_start(struct file *file, enum direction direction, struct hw_buffer place,
                                struct hw_buffer memory);
enum hw_progress exchange_advance(struct exchange *exchange);
/* Frees it. The size is of this rank's own place, and the error is one that it met as aggregator.
 */
struct outcome exchange_finish(struct exchange *exchange);

#pragma GCC visibility pop
