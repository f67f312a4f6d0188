/* What the wrappers may assume of the functions and the objects behind them. */
#ifndef QPROF_SYNCH_LIBC_H
#define QPROF_SYNCH_LIBC_H

#include "lib/contract/glibc_locks.h"
#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/*
 * A family is DIRECT if no other tool sees its calls on their way from here to libc. Only then may
 * a wrapper call anything but its namesake, such as the try form.
 */
enum libc_fact {
	LIBC_EXAMINED = 1 << 0,
	LIBC_KNOWN_LAYOUT = 1 << 1, /* glibc_locks.h holds */
	LIBC_DIRECT_MUTEXES = 1 << 2,
	LIBC_DIRECT_RWLOCKS = 1 << 3,
	LIBC_DIRECT_SPINLOCKS = 1 << 4,
	LIBC_DIRECT_SEMAPHORES = 1 << 5,
	LIBC_DIRECT_ONCE = 1 << 6,
	LIBC_DIRECT_THREADS = 1 << 7,
};

extern uint32_t libc_facts;

uint32_t libc_examine(void);

/* Whether all of these facts hold. None does before process_start(). */
ALWAYS_INLINE bool libc_has(uint32_t wanted)
{
	/* Relaxed: every thread that looks finds the same. */
	uint32_t facts = LOAD(libc_facts);

	return likely((facts & wanted) == wanted) ||
	       (!facts && (libc_examine() & wanted) == wanted);
}

#pragma GCC visibility pop
#endif
