/*
 * All that qprof knows of the insides of glibc's locks. The fields are checked by the compiler and
 * their meanings at start-up, in synch/libc.c. What is read here never decides whether a lock is
 * taken, so every load is relaxed.
 */
#ifndef QPROF_CONTRACT_GLIBC_LOCKS_H
#define QPROF_CONTRACT_GLIBC_LOCKS_H

#include "lib/contract/basics.h"

#include <pthread.h>
#include <stddef.h>

/* A mutex's kind is its type, with these bits above it. */
#define MUTEX_TYPES 4
#define MUTEX_ROBUST 0x10
#define MUTEX_INHERITS_PRIORITY 0x20
#define MUTEX_HAS_CEILING 0x40
#define MUTEX_SHARED 0x80

static inline unsigned mutex_kind(const pthread_mutex_t *mutex)
{
	return LOAD(mutex->__data.__kind);
}

static inline int mutex_type(const pthread_mutex_t *mutex)
{
	return (int)(mutex_kind(mutex) % MUTEX_TYPES);
}

static inline pid_t mutex_owner(const pthread_mutex_t *mutex)
{
	return LOAD(mutex->__data.__owner);
}

static inline bool mutex_has_users(const pthread_mutex_t *mutex)
{
	return LOAD(mutex->__data.__nusers);
}

/* These two are for a mutex that is not robust and has no priority protocol. */
static inline bool mutex_is_free(const pthread_mutex_t *mutex)
{
	return mutex->__data.__lock == 0;
}

static inline bool mutex_has_sleepers(const pthread_mutex_t *mutex)
{
	return LOAD(mutex->__data.__lock) == 2;
}

static inline bool mutex_is_taken(const pthread_mutex_t *mutex)
{
	/* The upper bits hold the priority ceiling, or flags. */
	return LOAD(mutex->__data.__lock) &
	       (mutex_kind(mutex) & MUTEX_HAS_CEILING ? 0x7ffff : 0x3fffffff);
}

static inline bool rwlock_has_writer(const pthread_rwlock_t *lock)
{
	return (LOAD(lock->__data.__readers) & 3) == 3;
}

#define RWLOCK_FUTEXES_OFFSET offsetof(pthread_rwlock_t, __data.__wrphase_futex)

static inline pid_t rwlock_writer(const pthread_rwlock_t *lock)
{
	return LOAD(lock->__data.__cur_writer);
}

static inline bool rwlock_has_readers(const pthread_rwlock_t *lock)
{
	return LOAD(lock->__data.__readers) >> 3;
}

static inline bool rwlock_is_shared(const pthread_rwlock_t *lock)
{
	return lock->__data.__shared;
}

static inline bool spinlock_is_taken(const pthread_spinlock_t *lock)
{
#if defined(__x86_64__)
	return LOAD(*lock) != 1;
#else
	return LOAD(*lock) != 0;
#endif
}

static inline bool once_is_done(const pthread_once_t *control)
{
	return LOAD(*control) & 2;
}

/* A word that every initializer clears and that glibc leaves alone, unless a mutex is robust. */
typedef uint64_t __attribute__((may_alias)) spare_word;

#define MUTEX_SPARE_OFFSET offsetof(pthread_mutex_t, __data.__list.__prev)
#define RWLOCK_SPARE_OFFSET offsetof(pthread_rwlock_t, __data.__pad2)

_Static_assert(sizeof(((pthread_mutex_t *)0)->__data.__list.__prev) == sizeof(spare_word) &&
		       sizeof(((pthread_rwlock_t *)0)->__data.__pad2) == sizeof(spare_word),
	       "the spare words are whole");

#endif
