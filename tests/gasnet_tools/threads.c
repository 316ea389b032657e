/* What one thread sees of another's locks. `hawser check` puts the same tools under load. */
#define GASNETT_THREAD_SAFE
#define GASNET_DEBUG
#include "support/unit.h"

#include <gasnet_tools.h>

enum { SLEEPERS = 3 };

static gasnett_mutex_t mutex = GASNETT_MUTEX_INITIALIZER;
static gasnett_rwlock_t rwlock = GASNETT_RWLOCK_INITIALIZER;
static gasnett_cond_t go = GASNETT_COND_INITIALIZER, changed = GASNETT_COND_INITIALIZER;
static int asleep, tickets;
GASNETT_THREADKEY_DEFINE(key);

static intptr_t in_other_thread(void *(*body)(void *)) {
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, NULL, body, NULL), 0);
    pthread_join(thread, &result);
    return (intptr_t)result;
}

static void *sleep_for_ticket(void *unused) {
    gasnett_mutex_lock(&mutex);
    asleep++;
    gasnett_cond_signal(&changed);
    while (!tickets)
        gasnett_cond_wait(&go, &mutex);
    tickets--;
    asleep--;
    gasnett_cond_signal(&changed);
    gasnett_mutex_unlock(&mutex);
    return unused;
}

/* A sleeper gives up the mutex only inside its wait, so whoever counts it knows that it waits. */
static void await_sleepers(int count) {
    while (asleep != count)
        gasnett_cond_wait(&changed, &mutex);
    gasnett_mutex_assertlocked(&mutex);
}

static void conditions_wake_threads_that_really_wait(void **state) {
    (void)state;
    pthread_t threads[SLEEPERS];
    gasnett_mutex_lock(&mutex);
    for (int i = 0; i < SLEEPERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, sleep_for_ticket, NULL), 0);
    await_sleepers(SLEEPERS);
    tickets = 1;
    gasnett_cond_signal(&go);
    await_sleepers(SLEEPERS - 1);
    tickets = SLEEPERS - 1;
    gasnett_cond_broadcast(&go);
    await_sleepers(0);
    assert_int_equal(tickets, 0);
    gasnett_mutex_unlock(&mutex);
    for (int i = 0; i < SLEEPERS; i++)
        pthread_join(threads[i], NULL);
}

static void *try_mutex(void *unused) {
    (void)unused;
    gasnett_mutex_assertunlocked(&mutex);
    intptr_t error = gasnett_mutex_trylock(&mutex);
    if (!error)
        gasnett_mutex_unlock(&mutex);
    return (void *)error;
}

static void a_held_mutex_is_busy(void **state) {
    (void)state;
    gasnett_mutex_lock(&mutex);
    assert_int_equal(in_other_thread(try_mutex), EBUSY);
    assert_int_equal(gasnett_mutex_destroy_ignoreerr(&mutex), EBUSY);
    gasnett_mutex_unlock(&mutex);
    assert_int_equal(in_other_thread(try_mutex), 0);
}

static void *count_ways_in(void *unused) {
    (void)unused;
    intptr_t ways = 0;
    for (int writes = 0; writes < 2; writes++) {
        if (writes ? gasnett_rwlock_trywrlock(&rwlock) : gasnett_rwlock_tryrdlock(&rwlock))
            continue;
        ways++;
        gasnett_rwlock_unlock(&rwlock);
    }
    return (void *)ways;
}

static void readers_share_and_writers_do_not(void **state) {
    (void)state;
    assert_int_equal(in_other_thread(count_ways_in), 2);
    gasnett_rwlock_rdlock(&rwlock);
    gasnett_rwlock_assertrdlocked(&rwlock);
    assert_int_equal(in_other_thread(count_ways_in), 1);
    gasnett_rwlock_unlock(&rwlock);
    gasnett_rwlock_wrlock(&rwlock);
    gasnett_rwlock_assertwrlocked(&rwlock);
    assert_int_equal(in_other_thread(count_ways_in), 0);
    gasnett_rwlock_unlock(&rwlock);
}

static void *replace_key(void *unused) {
    void *found = gasnett_threadkey_get(key);
    gasnett_threadkey_set(key, unused);
    return found;
}

static void each_thread_has_its_own_key(void **state) {
    gasnett_threadkey_set(key, state);
    assert_int_equal(in_other_thread(replace_key), 0);
    assert_ptr_equal(gasnett_threadkey_get(key), state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conditions_wake_threads_that_really_wait),
        cmocka_unit_test(a_held_mutex_is_busy),
        cmocka_unit_test(readers_share_and_writers_do_not),
        cmocka_unit_test(each_thread_has_its_own_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
