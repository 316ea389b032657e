/* When MPI runs: from MPI_Init or the first session, until MPI_Finalize and the last session. */
#pragma once

#include "base/compiler.h"

#pragma GCC visibility push(hidden)

/* Work that a part of the face does at fixed moments. Each may be NULL. */
struct module {
    void (*load)(void);  /* once, with the library: place predefined handles, and be quick */
    void (*start)(void); /* once the core runs; again if sessions start it anew */
    void (*stop)(void);  /* while communication still works; the user's callbacks have run */
    struct module *next;
};

void module_add(struct module *module);

/* At file scope: MODULE(.load = place_handles, .stop = flush_buffers) */
#define MODULE(...)                                             \
    __attribute__((constructor)) static void add_module(void) { \
        static struct module module = {__VA_ARGS__};            \
        module_add(&module);                                    \
    }

/* Whether MPI runs. If it never did and another face does, this starts it. */
bool mpi_runs(void);
/* Why the predefined communicators do not exist now, or NULL if they do. */
const char *why_no_world(void);

/* Each session is a user of MPI, as the world model is. */
HW_MUST_USE int lifetime_add_session(const void *on);
void lifetime_remove_session(void);

/* A team id that all ranks of the job compute alike. */
uint64_t team_id_named(const char *name, uint64_t number);

/* MPI_THREAD_SINGLE and so on as text, and back. The latter gives -1 for any other text. */
const char *thread_level_name(int level);
int thread_level_named(const char *name);

/* process.c. These fill MPI_INFO_ENV. */
void environment_describe(void);
void environment_note_thread_level(int level);

/* For calls that have no handle to tell them. */
#define REQUIRE_RUNNING() REQUIRE(NULL, mpi_runs(), MPI_ERR_OTHER, "%s", why_no_world())

#pragma GCC visibility pop
