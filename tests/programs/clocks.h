/* Clock readings for the test programs, which leave no frame in a profile. */
#ifndef QPROF_TESTS_CLOCKS_H
#define QPROF_TESTS_CLOCKS_H

#include <time.h>

#define UNSEEN static inline __attribute__((always_inline, no_instrument_function))

UNSEEN double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

UNSEEN struct timespec after_ms(clockid_t clock, long delay_ms)
{
	struct timespec time;

	clock_gettime(clock, &time);
	time.tv_nsec += delay_ms * 1000000;
	time.tv_sec += time.tv_nsec / 1000000000;
	time.tv_nsec %= 1000000000;
	return time;
}

#endif
