/* Merges the ranks' output, so that each line comes whole and from one rank.
 *
 * Each rank writes to a stream per sink (standard output and error, or one if they are the same
 * file). Whole lines pass at once. An unfinished line, such as a prompt, passes after a moment,
 * and its stream then owns the sink: the others wait for it to end the line, but not for ever. */
#pragma once

#include "base/compiler.h"

/* Before the ranks exist. */
void output_prepare(int ranks);
/* In a rank. */
void output_attach(int rank);
/* In the keeper. */
void output_close(void);

/* In the front: passes output on until the descriptor becomes readable. */
void output_forward(int until);
/* In the front, when no rank is left: passes on the rest. */
void output_drain(bool message_follows);
/* Whether a write failed for another reason than that its reader had left. */
bool output_was_lost(void);
