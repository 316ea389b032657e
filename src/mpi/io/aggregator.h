/* The side of an exchange that goes to the disk, and what the two sides say to each other. */
#pragma once

#include "core/message.h"
#include "mpi/io/file.h"

#pragma GCC visibility push(hidden)

#define NO_STRIPE UINT64_MAX

enum { TAG_NOTICE, TAG_SHARE };

/* Says where a rank's share of a stripe lies. An encoded layout follows, unless it is plain. */
struct notice {
    uint64_t next_stripe; /* that the rank has with this aggregator, or NO_STRIPE */
    uint64_t base, size;
};

struct aggregator;

/* `next_stripes` has each rank's first stripe here, and is borrowed. */
struct aggregator *aggregator_start(struct file *file, enum direction direction,
                                    uint64_t *next_stripes);
enum hw_progress aggregator_advance(struct aggregator *aggregator);
/* Frees it, and returns the first errno that it met. */
int aggregator_finish(struct aggregator *aggregator);

#pragma GCC visibility pop
