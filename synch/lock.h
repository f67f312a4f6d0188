/* The steps that every kind of lock shares: try, wait if it is taken, then show it as held. */
#ifndef QPROF_SYNCH_LOCK_H
#define QPROF_SYNCH_LOCK_H

#include "synch/classes.h"
#include "synch/held.h"
#include "synch/libc.h"
#include "synch/wait.h"

#pragma GCC visibility push(hidden)

/* The arguments of a call's timed and clock forms. */
struct deadline {
	const struct timespec *time; /* NULL for the plain form */
	clockid_t clock;
	bool has_clock;
};

#define NO_DEADLINE (&(struct deadline){0})
#define DEADLINE(time) (&(struct deadline){time, CLOCK_REALTIME, false})
#define CLOCK_DEADLINE(clock, time) (&(struct deadline){time, clock, true})

/* Some calls reject a bad deadline even on a free object, which trying first would hide. */
ALWAYS_INLINE bool deadline_is_valid(const struct deadline *deadline)
{
	return !deadline->time ||
	       ((uint64_t)deadline->time->tv_nsec < NS_PER_S &&
		(deadline->clock == CLOCK_REALTIME || deadline->clock == CLOCK_MONOTONIC));
}

/* Makes the call that the program made, and returns what the pthread function would. */
typedef int lock_function(void *lock, const struct deadline *deadline);

struct lock_calls {
	lock_function *block;
	int (*try_lock)(void *lock);
	bool (*seems_taken)(const void *lock); /* by glibc_locks.h */
	uint32_t facts_for_trying;             /* see libc.h */
};

ALWAYS_INLINE bool lock_was_taken(int result)
{
	return result == 0 || result == EOWNERDEAD;
}

/* For a lock that a try has found taken. */
int lock_wait(struct thread *self, void *lock, uint32_t object_class, lock_function *block,
	      const struct deadline *deadline, const struct caller *caller);

/* For one that must not be tried: every call is timed. */
int lock_untried(struct thread *self, void *lock, uint32_t object_class, bool seemed_taken,
		 lock_function *block, const struct deadline *deadline,
		 const struct caller *caller);

/* Inlined, so that the calls through `calls` are direct. */
ALWAYS_INLINE int lock_take(struct thread *self, void *lock, uint32_t object_class,
			    struct lock_calls calls, const struct deadline *deadline,
			    const struct caller *caller)
{
	if (unlikely(!libc_has(calls.facts_for_trying)))
		return lock_untried(self, lock, object_class,
				    libc_has(LIBC_KNOWN_LAYOUT) && calls.seems_taken(lock),
				    calls.block, deadline, caller);

	int result =
		deadline_is_valid(deadline) ? calls.try_lock(lock) : calls.block(lock, deadline);

	if (unlikely(result == EBUSY))
		return lock_wait(self, lock, object_class, calls.block, deadline, caller);
	if (lock_was_taken(result))
		held_acquire(self, lock, object_class, caller->pc);
	return result;
}

/* So that the sampler can tell a sleep or a spin between two tries from any other. */
static inline void lock_note_try(struct thread *self, const volatile void *lock,
				 uint32_t object_class, bool is_refused)
{
	struct refusal *refusal = &self->slot->refusal;
	bool is_retry = refusal->address == (uint64_t)lock;

	if (!is_retry && !is_refused)
		return;

	uint64_t time_ns = now_ns();

	if (is_retry)
		STORE(refusal->was_retried, refusal->serial == self->transition_count &&
						    time_ns - refusal->time_ns < LONGEST_RETRY_NS);
	STORE(refusal->address, is_refused ? (uint64_t)lock : 0);
	STORE(refusal->time_ns, time_ns);
	STORE(refusal->serial, self->transition_count);
	STORE(refusal->object_class, object_class);
}

static inline void lock_record_try(struct thread *self, const volatile void *lock,
				   uint32_t object_class, bool is_refused,
				   const struct caller *caller)
{
	lock_note_try(self, lock, object_class, is_refused);
	if (!is_refused)
		held_acquire(self, lock, object_class, caller->pc);
}

/* For the wrapper of a try function: records its `result`, and returns it. */
static inline int lock_tried(int result, enum object_kind kind, const volatile void *lock,
			     size_t bytes, const struct caller *caller)
{
	struct thread *self = thread_self();

	if (self && (lock_was_taken(result) || result == EBUSY))
		lock_record_try(self, lock, class_of(self, kind, lock, bytes, caller),
				result == EBUSY, caller);
	return result;
}

#pragma GCC visibility pop
#endif
