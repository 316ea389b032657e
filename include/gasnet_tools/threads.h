/* Mutexes, conditions, read-write locks and thread keys.
 *
 * The types are the same in every mode. With GASNET_DEBUG each call passes its place in the source,
 * which turns on the checks. With neither that nor threads, locking compiles to nothing. */
#pragma once

#include "annotations.h"

#include <pthread.h>

GASNETT_BEGIN_EXTERNC

typedef struct {
    pthread_mutex_t mutex_;
    const void *owner_;
} gasnett_mutex_t;

typedef pthread_cond_t gasnett_cond_t;

/* A pthread_rwlock_t, which strict C does not declare. */
typedef struct {
    long storage_[8];
} gasnett_rwlock_t;

#define GASNETT_MUTEX_INITIALIZER \
    { PTHREAD_MUTEX_INITIALIZER, 0 }
#define GASNETT_COND_INITIALIZER PTHREAD_COND_INITIALIZER
#define GASNETT_RWLOCK_INITIALIZER \
    {                              \
        { 0 }                      \
    }

/* How the calling thread holds a lock. */
enum { GASNETT_UNHELD_ = 1, GASNETT_READING_ = 2, GASNETT_WRITING_ = 4 };

void gasnett_mutex_init(gasnett_mutex_t *mutex);
int gasnett_mutex_destroy_(gasnett_mutex_t *mutex, const char *where);
int gasnett_mutex_lock_(gasnett_mutex_t *mutex, int waits, const char *where);
int gasnett_mutex_unlock_(gasnett_mutex_t *mutex, const char *where);
void gasnett_mutex_assert_(const gasnett_mutex_t *mutex, int held, const char *where);
void gasnett_cond_wait_(gasnett_cond_t *condition, gasnett_mutex_t *mutex, const char *where);

void gasnett_rwlock_init(gasnett_rwlock_t *lock);
void gasnett_rwlock_destroy_(gasnett_rwlock_t *lock, const char *where);
int gasnett_rwlock_lock_(gasnett_rwlock_t *lock, int hold, int waits, const char *where);
int gasnett_rwlock_unlock_(gasnett_rwlock_t *lock, const char *where);
void gasnett_rwlock_assert_(const gasnett_rwlock_t *lock, int allowed, const char *where);

#ifdef GASNET_DEBUG
#define GASNETT_WHERE_ GASNETT_LINE_
#define GASNETT_CHECKING_(call) call
#else
#define GASNETT_WHERE_ 0
#define GASNETT_CHECKING_(call) ((void)0)
#endif

#if defined(GASNETT_THREAD_SAFE) || defined(GASNET_DEBUG) || \
    (defined(GASNETT_USE_TRUE_MUTEXES) && GASNETT_USE_TRUE_MUTEXES)
#define GASNETT_LOCKING_(call) call
#define gasnett_cond_wait(condition, mutex) gasnett_cond_wait_(condition, mutex, GASNETT_WHERE_)
#else
#define GASNETT_LOCKING_(call) (0 ? (call) : 0)
#define gasnett_cond_wait(condition, mutex) \
    gasnett_fatalerror("a wait on a condition needs GASNETT_THREAD_SAFE")
#endif

#define gasnett_mutex_destroy(mutex) ((void)gasnett_mutex_destroy_(mutex, GASNETT_WHERE_))
#define gasnett_mutex_destroy_ignoreerr(mutex) gasnett_mutex_destroy_(mutex, 0)
#define gasnett_mutex_lock(mutex) \
    ((void)GASNETT_LOCKING_(gasnett_mutex_lock_(mutex, 1, GASNETT_WHERE_)))
#define gasnett_mutex_trylock(mutex) GASNETT_LOCKING_(gasnett_mutex_lock_(mutex, 0, GASNETT_WHERE_))
#define gasnett_mutex_unlock(mutex) \
    ((void)GASNETT_LOCKING_(gasnett_mutex_unlock_(mutex, GASNETT_WHERE_)))
#define gasnett_mutex_assertlocked(mutex) \
    GASNETT_CHECKING_(gasnett_mutex_assert_(mutex, 1, GASNETT_LINE_))
#define gasnett_mutex_assertunlocked(mutex) \
    GASNETT_CHECKING_(gasnett_mutex_assert_(mutex, 0, GASNETT_LINE_))

#define gasnett_cond_init(condition) ((void)pthread_cond_init(condition, 0))
#define gasnett_cond_destroy(condition) ((void)pthread_cond_destroy(condition))
#define gasnett_cond_signal(condition) ((void)pthread_cond_signal(condition))
#define gasnett_cond_broadcast(condition) ((void)pthread_cond_broadcast(condition))

#define GASNETT_TAKE_(lock, hold, waits) \
    GASNETT_LOCKING_(gasnett_rwlock_lock_(lock, hold, waits, GASNETT_WHERE_))
#define GASNETT_HOLDS_(lock, holds) \
    GASNETT_CHECKING_(gasnett_rwlock_assert_(lock, holds, GASNETT_LINE_))
#define gasnett_rwlock_destroy(lock) gasnett_rwlock_destroy_(lock, GASNETT_WHERE_)
#define gasnett_rwlock_rdlock(lock) ((void)GASNETT_TAKE_(lock, GASNETT_READING_, 1))
#define gasnett_rwlock_wrlock(lock) ((void)GASNETT_TAKE_(lock, GASNETT_WRITING_, 1))
#define gasnett_rwlock_tryrdlock(lock) GASNETT_TAKE_(lock, GASNETT_READING_, 0)
#define gasnett_rwlock_trywrlock(lock) GASNETT_TAKE_(lock, GASNETT_WRITING_, 0)
#define gasnett_rwlock_unlock(lock) \
    ((void)GASNETT_LOCKING_(gasnett_rwlock_unlock_(lock, GASNETT_WHERE_)))
#define gasnett_rwlock_assertrdlocked(lock) GASNETT_HOLDS_(lock, GASNETT_READING_)
#define gasnett_rwlock_assertwrlocked(lock) GASNETT_HOLDS_(lock, GASNETT_WRITING_)
#define gasnett_rwlock_assertlocked(lock) GASNETT_HOLDS_(lock, GASNETT_READING_ | GASNETT_WRITING_)
#define gasnett_rwlock_assertunlocked(lock) GASNETT_HOLDS_(lock, GASNETT_UNHELD_)

#define GASNETT_THREADKEY_DECLARE(key) extern __thread void *gasnett_threadkey_of_##key
#define GASNETT_THREADKEY_DEFINE(key) \
    GASNETT_THREADKEY_DECLARE(key);   \
    __thread void *gasnett_threadkey_of_##key
#define gasnett_threadkey_init(key) ((void)0)
#define gasnett_threadkey_get(key) (gasnett_threadkey_of_##key)
#define gasnett_threadkey_set(key, value) ((void)(gasnett_threadkey_of_##key = (value)))
#define gasnett_threadkey_get_noinit gasnett_threadkey_get
#define gasnett_threadkey_set_noinit gasnett_threadkey_set

GASNETT_END_EXTERNC
