/* The ways to join a job, of which boot.c picks one: PMI-1 (pmi.c), PMIx (pmix.c), or none
 * (alone.c). boot.c makes one call at a time, except for `abort`. */
#pragma once

#include "base/compiler.h"

struct hw_placement {
    int rank, size, program, universe_size;
    int *hosts;      /* for each rank, a number below `size` that stands for its host; or NULL */
    int cores;       /* those that this host's ranks share; or 0 if unknown */
    int generation;  /* how often this rank has started before, in earlier programs too */
    bool can_rejoin; /* `join` may follow `leave`; if not, the process leaves when it exits */
};

struct hw_launcher {
    void (*join)(struct hw_placement *placement);
    void (*leave)(void);
    void (*abort)(int status); /* this and `fence` are needed only with several ranks */
    void (*put)(const char *key, const void *value, size_t size);
    void (*fence)(void);
    /* Returns the value's whole size, even if that is more than it could store. */
    size_t (*get)(int rank, const char *key, void *value, size_t capacity);
};

extern const struct hw_launcher hw_alone, hw_pmix;

/* Returns NULL unless the environment leads to a launcher's socket. */
const struct hw_launcher *hw_pmi_find(void);
const struct hw_launcher *hw_pmi_adopt(int socket, int rank, int size);
