/* Where glibc lacks a wait that takes a clock, the one that takes the time of day stands in. */
#ifndef QPROF_TESTS_CLOCKED_H
#define QPROF_TESTS_CLOCKED_H

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#if !__GLIBC_PREREQ(2, 31)
static inline const struct timespec *as_time_of_day(clockid_t clock, const struct timespec *time)
{
	static __thread struct timespec result;
	struct timespec now = {0, 0};

	if (clock == CLOCK_REALTIME || !time || time->tv_nsec < 0 || time->tv_nsec >= 1000000000)
		return time;
	clock_gettime(clock, &now);
	clock_gettime(CLOCK_REALTIME, &result);
	result.tv_nsec += 1000000000 + time->tv_nsec - now.tv_nsec;
	result.tv_sec += time->tv_sec - now.tv_sec - 1 + result.tv_nsec / 1000000000;
	result.tv_nsec %= 1000000000;
	return &result;
}

#define pthread_clockjoin_np(thread, result, ...)                                                  \
	pthread_timedjoin_np(thread, result, as_time_of_day(__VA_ARGS__))
#endif

#if !__GLIBC_PREREQ(2, 30)
#define pthread_cond_clockwait(condition, mutex, ...)                                              \
	pthread_cond_timedwait(condition, mutex, as_time_of_day(__VA_ARGS__))
#define pthread_mutex_clocklock(mutex, ...)                                                        \
	pthread_mutex_timedlock(mutex, as_time_of_day(__VA_ARGS__))
#define pthread_rwlock_clockrdlock(lock, ...)                                                      \
	pthread_rwlock_timedrdlock(lock, as_time_of_day(__VA_ARGS__))
#define pthread_rwlock_clockwrlock(lock, ...)                                                      \
	pthread_rwlock_timedwrlock(lock, as_time_of_day(__VA_ARGS__))
#define sem_clockwait(semaphore, ...) sem_timedwait(semaphore, as_time_of_day(__VA_ARGS__))
#endif

#endif
