/* A lock for holds of a few instructions, among the sampler's threads. */
#ifndef QPROF_COMMON_SPINLOCK_H
#define QPROF_COMMON_SPINLOCK_H

#include <sched.h>
#include <stdbool.h>

/* After this many looks, the holder has probably lost its CPU, perhaps to the spinner. */
#define SPINS_BEFORE_YIELDING 1000

/* All zeros is a free one. */
struct spinlock {
	bool is_held;
};

static inline void spinlock_take(struct spinlock *lock)
{
	/* Acquire: spinlock_release(). */
	while (__atomic_exchange_n(&lock->is_held, true, __ATOMIC_ACQUIRE)) {
		for (unsigned spins = 0; __atomic_load_n(&lock->is_held, __ATOMIC_RELAXED);
		     spins++) {
			if (spins >= SPINS_BEFORE_YIELDING)
				sched_yield();
		}
	}
}

static inline void spinlock_release(struct spinlock *lock)
{
	/* Release: spinlock_take(). */
	__atomic_store_n(&lock->is_held, false, __ATOMIC_RELEASE);
}

#endif
