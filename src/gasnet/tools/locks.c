/* The C library's locks, with a memory of who holds them. `where` is NULL unless the client wants
 * the checks. */
#include "gasnet/tools/tools.h"

#include "base/memory.h"

_Static_assert(sizeof(pthread_rwlock_t) <= sizeof(gasnett_rwlock_t), "a lock fits its storage");

struct hold {
    const gasnett_rwlock_t *lock;
    int kind;
    struct hold *next;
};

/* The read-write locks that this thread holds. The variable's address also names the thread. */
static _Thread_local struct hold *holds;

/* Relaxed: only this thread ever stores its own name, or replaces it. */
static void set_owner(gasnett_mutex_t *mutex, const void *owner) {
    __atomic_store_n(&mutex->owner_, owner, __ATOMIC_RELAXED);
}

void gasnett_mutex_assert_(const gasnett_mutex_t *mutex, int held, const char *where) {
    if (where && (__atomic_load_n(&mutex->owner_, __ATOMIC_RELAXED) == &holds) != held)
        gasnett_fatalerror_nopos("%s: this thread %s the mutex", where,
                                 held ? "does not hold" : "already holds");
}

void gasnett_mutex_init(gasnett_mutex_t *mutex) {
    pthread_mutex_init(&mutex->mutex_, NULL);
    set_owner(mutex, NULL);
}

int gasnett_mutex_destroy_(gasnett_mutex_t *mutex, const char *where) {
    if (!__atomic_load_n(&mutex->owner_, __ATOMIC_RELAXED))
        return pthread_mutex_destroy(&mutex->mutex_);
    if (where)
        gasnett_fatalerror_nopos("%s: the mutex is destroyed while it is held", where);
    return EBUSY;
}

int gasnett_mutex_lock_(gasnett_mutex_t *mutex, int waits, const char *where) {
    gasnett_mutex_assert_(mutex, false, where);
    int error = waits ? pthread_mutex_lock(&mutex->mutex_) : pthread_mutex_trylock(&mutex->mutex_);
    if (!error)
        set_owner(mutex, &holds);
    return error;
}

int gasnett_mutex_unlock_(gasnett_mutex_t *mutex, const char *where) {
    gasnett_mutex_assert_(mutex, true, where);
    set_owner(mutex, NULL);
    return pthread_mutex_unlock(&mutex->mutex_);
}

void gasnett_cond_wait_(gasnett_cond_t *condition, gasnett_mutex_t *mutex, const char *where) {
    gasnett_mutex_assert_(mutex, true, where);
    set_owner(mutex, NULL);
    pthread_cond_wait(condition, &mutex->mutex_);
    set_owner(mutex, &holds);
}

static struct hold **find_hold(const gasnett_rwlock_t *lock) {
    struct hold **link = &holds;
    while (*link && (*link)->lock != lock)
        link = &(*link)->next;
    return link;
}

void gasnett_rwlock_assert_(const gasnett_rwlock_t *lock, int allowed, const char *where) {
    if (!where)
        return;
    const struct hold *hold = *find_hold(lock);
    if (!hold && !(allowed & GASNETT_UNHELD_))
        gasnett_fatalerror_nopos("%s: this thread does not hold the lock", where);
    if (hold && !(allowed & hold->kind))
        gasnett_fatalerror_nopos("%s: this thread holds the lock for %s", where,
                                 hold->kind == GASNETT_READING_ ? "reading" : "writing");
}

void gasnett_rwlock_init(gasnett_rwlock_t *lock) {
    pthread_rwlock_init((pthread_rwlock_t *)lock, NULL);
}

void gasnett_rwlock_destroy_(gasnett_rwlock_t *lock, const char *where) {
    gasnett_rwlock_assert_(lock, GASNETT_UNHELD_, where);
    pthread_rwlock_destroy((pthread_rwlock_t *)lock);
}

int gasnett_rwlock_lock_(gasnett_rwlock_t *lock, int hold, int waits, const char *where) {
    gasnett_rwlock_assert_(lock, GASNETT_UNHELD_, where);
    pthread_rwlock_t *real = (pthread_rwlock_t *)lock;
    int error;
    if (hold == GASNETT_READING_)
        error = waits ? pthread_rwlock_rdlock(real) : pthread_rwlock_tryrdlock(real);
    else
        error = waits ? pthread_rwlock_wrlock(real) : pthread_rwlock_trywrlock(real);
    if (error && waits)
        gasnett_fatalerror_nopos("cannot take a read-write lock: %s", strerror(error));
    if (!error && where)
        holds = hw_duplicate(&(struct hold){lock, hold, holds}, sizeof *holds);
    return error;
}

int gasnett_rwlock_unlock_(gasnett_rwlock_t *lock, const char *where) {
    gasnett_rwlock_assert_(lock, GASNETT_READING_ | GASNETT_WRITING_, where);
    struct hold **link = find_hold(lock), *hold = *link;
    if (hold) {
        *link = hold->next;
        free(hold);
    }
    return pthread_rwlock_unlock((pthread_rwlock_t *)lock);
}
