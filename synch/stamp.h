/*
 * The class of a lock that no init function has seen, on the heap or a stack, as std::mutex is.
 * Nothing is called when such a lock ends or another takes its place, and a new one has the bytes
 * of a used one. So this kind alone keeps its class in its spare word, which a new lock clears.
 * A stamp holds only at its own address in its own run, and is never put in a file or shared.
 */
#ifndef QPROF_SYNCH_STAMP_H
#define QPROF_SYNCH_STAMP_H

#include "lib/contract/glibc_locks.h"
#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* Set before the first stamp. */
extern uint64_t stamp_secret;

/* `kind` is KIND_MUTEX or KIND_RWLOCK. */
ALWAYS_INLINE spare_word *stamp_place(enum object_kind kind, const volatile void *lock)
{
	return (spare_word *)((uint64_t)lock +
			      (kind == KIND_MUTEX ? MUTEX_SPARE_OFFSET : RWLOCK_SPARE_OFFSET));
}

/* A stamp is a class xor this. */
ALWAYS_INLINE uint64_t stamp_key(const volatile void *lock)
{
	/* Relaxed, as are stamps: a thread that misses one finds it when it tries to stamp. */
	return LOAD(stamp_secret) ^ (uint64_t)lock << 29;
}

/* The class in the lock's stamp, or 0. */
ALWAYS_INLINE uint32_t stamp_read(enum object_kind kind, const volatile void *lock)
{
	uint64_t word = LOAD(*stamp_place(kind, lock));
	uint64_t object_class = word ^ stamp_key(lock);

	return word && object_class < OVERFLOW_CLASS(KIND_COUNT) ? object_class : 0;
}

/* Returns the class that the lock then has, which may be another thread's; 0 if it may have none.
 */
uint32_t stamp_apply(enum object_kind kind, const volatile void *lock, uint32_t object_class);

/* Whether there is a stamped lock of this kind at `address`, which need not be memory. */
bool stamp_is_at(enum object_kind kind, const volatile void *address);

/* For a lock that has a stamp. A class of 0 takes it off. */
void stamp_change(enum object_kind kind, const volatile void *lock, uint32_t object_class);

#pragma GCC visibility pop
#endif
