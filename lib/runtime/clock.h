/* The monotonic clock, for wrappers that read it around every wait. */
#ifndef QPROF_RUNTIME_CLOCK_H
#define QPROF_RUNTIME_CLOCK_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

#if defined(__x86_64__)

#define CLOCK_SCALE_BITS 32

/* Nanoseconds for each tick of the time-stamp counter, in fixed point; 0 until it is known. */
extern uint64_t clock_scale;

uint64_t clock_set(struct thread *self);

ALWAYS_INLINE uint64_t clock_scaled(uint64_t ticks)
{
	return (uint64_t)((unsigned __int128)ticks * LOAD(clock_scale) >> CLOCK_SCALE_BITS);
}

/* Extrapolates from the last reading of the real clock, which costs three times as much. */
ALWAYS_INLINE uint64_t thread_now_ns(struct thread *self)
{
	uint64_t time_ns = clock_scaled(__builtin_ia32_rdtsc()) + self->clock.offset_ns;

	if (unlikely(time_ns < self->clock.last_ns) || unlikely(time_ns >= self->clock.until_ns))
		return clock_set(self);
	return self->clock.last_ns = time_ns;
}

#else

ALWAYS_INLINE uint64_t thread_now_ns(struct thread *self)
{
	(void)self;
	return now_ns();
}

#endif

#pragma GCC visibility pop
#endif
