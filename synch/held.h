/* The objects that a thread holds. */
#ifndef QPROF_SYNCH_HELD_H
#define QPROF_SYNCH_HELD_H

#include "lib/runtime/counters.h"
#include "lib/runtime/stack.h"
#include "synch/holds.h"

#pragma GCC visibility push(hidden)

/* `entry` is local.held_end, and there must be room. */
ALWAYS_INLINE void held_push(const struct thread *self, struct held_object *entry,
			     const volatile void *object, uint32_t object_class, uint64_t site)
{
	local.held_end = entry + 1;
	SIGNAL_FENCE();
	entry->site = site;
	entry->object_class = object_class;
	entry->depth = stack_depth(self);
	/* Release: read_held() in the sampler reads the rest only once it sees an address. */
	STORE_RELEASE(entry->address, (uint64_t)object);
}

/* Counts a call that could have waited, on an object that nobody holds. */
ALWAYS_INLINE void count_use(struct thread *self, uint32_t object_class, uint64_t site)
{
	counters_add(self, site, ROW_TAG(ROW_ACQUIRE, object_class), 1, 0);
}

/* Counts an acquisition and shows the object as held. */
void held_acquire(struct thread *self, const volatile void *object, uint32_t object_class,
		  uint64_t site);

/* The latest entry of the object, or NULL. Works on `detached`. */
struct held_object *held_find(const volatile void *object);

/* Returns whether this thread had taken the object. */
bool held_remove(const volatile void *object);
void held_release_for_another(const volatile void *object);

/* Undoes held_push() for a lock that was not taken after all. Works on `detached`. */
void held_take_back(const volatile void *object);

/* The object starts a new life, as it does in a forked child or after a jump out of a call. */
void held_forget(const volatile void *object);

/* Drops the object, which is not NULL, if it was taken last and is untimed. Works on `detached`. */
ALWAYS_INLINE bool held_pop(const volatile void *object)
{
	struct held_object *last = local.held_end - 1;

	if (unlikely(last->address != (uint64_t)object) || unlikely(last->timer.weight))
		return false;
	STORE(last->address, 0);
	SIGNAL_FENCE();
	local.held_end = last;
	return true;
}

/* Call it before the real unlock. Works on `detached`, and for an object that is not held. */
ALWAYS_INLINE void held_release(const volatile void *object)
{
	if (likely(object) && !held_pop(object))
		held_remove(object);
}

/* The same, for a lock that does not check who releases it. */
ALWAYS_INLINE void held_release_unchecked(const volatile void *object)
{
	if (likely(object) && !held_pop(object) && !held_remove(object) &&
	    local.thread != &detached)
		held_release_for_another(object);
}

#pragma GCC visibility pop
#endif
