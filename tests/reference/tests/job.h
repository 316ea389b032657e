/* The part of the harness that needs a job: segments, barriers, threads and sections. */
#pragma once

#include "gasnet_internal.h"

#include <pthread.h>

#define THREAD_MSG0(id) test_makeMsg(("%s\n", "%s"), gasnet_mynode() == 0 && (id) == 0, 0)
#define THREAD_ERR(id) \
    test_makeMsg(("ERROR: thread %d: %s (%s)\n", id, "%s", GASNETT_LINE_), 1, test_errs++)
#define MSG0 THREAD_MSG0(0)

#define assert_always gasnett_assert_always
#define assert gasnett_assert_always
#define GASNET_Safe(call) gasnett_assert_always_int(call, ==, GASNET_OK)
#define test_malloc gasnett_debug_malloc
#define test_free gasnett_debug_free

#define PAGESZ GASNETT_PAGESIZE
#define TEST_SEG(rank) (_test_seginfo[rank].addr)
#define TEST_MYSEG() TEST_SEG(gasnet_mynode())
static gasnet_seginfo_t *_test_seginfo;

static char test_section = 'A' - 1;
static const char *test_sections = "";
#define TEST_SECTION_PARSE(letters) (test_sections = (letters))
#define TEST_SECTION_BEGIN() test_section++
#define TEST_SECTION_NAME() test_section
#define TEST_SECTION_ENABLED() (!*test_sections || strchr(test_sections, test_section))

#define TEST_RAND(least, most) ((least) + (int)(random() % ((most) - (least) + 1)))
#define TEST_RAND_ONEIN(odds) (random() % (odds) == 0)

#define BARRIER() GASNET_Safe(gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS))

/* Meets every thread of every rank. */
static inline void PTHREAD_BARRIER(int threads) {
    static gasnett_mutex_t mutex = GASNETT_MUTEX_INITIALIZER;
    static gasnett_cond_t opened = GASNETT_COND_INITIALIZER;
    static int arrived, round;
    gasnett_mutex_lock(&mutex);
    int own_round = round;
    if (++arrived == threads) {
        BARRIER();
        arrived = 0;
        round++;
        gasnett_cond_broadcast(&opened);
    }
    while (round == own_round)
        gasnett_cond_wait(&opened, &mutex);
    gasnett_mutex_unlock(&mutex);
}

/* Each thread gets its number, and returns its count of errors. */
static inline void test_createandjoin_pthreads(int count, void *(*body)(void *),
                                               const void *arguments, size_t argument_size) {
    assert_always(!arguments && !argument_size);
    pthread_t *threads = test_malloc((size_t)count * sizeof *threads);
    for (int i = 0; i < count; i++)
        assert_always(pthread_create(&threads[i], NULL, body, (void *)(intptr_t)i) == 0);
    for (int i = 0; i < count; i++) {
        void *errors;
        pthread_join(threads[i], &errors);
        test_errs += (int)(intptr_t)errors;
    }
    test_free(threads);
}
