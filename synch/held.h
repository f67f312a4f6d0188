/* The objects that a thread holds. */
#ifndef QPROF_SYNCH_HELD_H
#define QPROF_SYNCH_HELD_H

#include "lib/runtime/counters.h"
#include "lib/runtime/stack.h"

#pragma GCC visibility push(hidden)

/* There must be room. */
ALWAYS_INLINE void held_push(struct thread *self, const volatile void *object,
			     uint32_t object_class, uint64_t site)
{
	uint32_t count = self->held_count;
	struct slot *slot = self->slot;
	struct held_object *entry = &slot->held[count];

	STORE(entry->address, (uint64_t)object);
	STORE(entry->site, site);
	STORE(entry->object_class, object_class);
	STORE(entry->depth, stack_depth(self));
	self->held_count = count + 1;
	/* Release: read_held() in the sampler reads only entries below the count. */
	STORE_RELEASE(slot->held_count, count + 1);
}

/* Counts a call that could have waited, on an object that nobody holds. */
ALWAYS_INLINE void count_use(struct thread *self, uint32_t object_class, uint64_t site)
{
	counters_add(self, site, ROW_TAG(ROW_ACQUIRE, object_class), 1, 0);
}

/* Counts an acquisition and shows the object as held. */
void held_acquire(struct thread *self, const volatile void *object, uint32_t object_class,
		  uint64_t site);

/* Returns whether this thread had taken the object. */
bool held_remove(struct thread *self, const volatile void *object);
void held_release_for_another(const volatile void *object);

/* Drops the object if it is the last that was taken. Works on `detached`. */
ALWAYS_INLINE bool held_pop(struct thread *self, const volatile void *object)
{
	uint32_t count = self->held_count;

	if (unlikely(!count) || unlikely(self->slot->held[count - 1].address != (uint64_t)object))
		return false;
	self->held_count = count - 1;
	STORE(self->slot->held_count, count - 1);
	return true;
}

/* Call it before the real unlock. Works on `detached`, and for an object that is not held. */
ALWAYS_INLINE void held_release(struct thread *self, const volatile void *object)
{
	if (!held_pop(self, object))
		held_remove(self, object);
}

/* The same, for a lock that does not check who releases it. */
ALWAYS_INLINE void held_release_unchecked(struct thread *self, const volatile void *object)
{
	if (!held_pop(self, object) && !held_remove(self, object) && self != &detached)
		held_release_for_another(object);
}

#pragma GCC visibility pop
#endif
