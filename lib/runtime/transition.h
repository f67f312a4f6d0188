/* Publishes a thread's changes between working and waiting. */
#ifndef QPROF_RUNTIME_TRANSITION_H
#define QPROF_RUNTIME_TRANSITION_H

#include "lib/runtime/region.h"
#include "lib/runtime/stack_copy.h"
#include "lib/runtime/thread.h"

/* Makes `next` the thread's state, at its present call stack. Inlined, so `next` is no memory. */
ALWAYS_INLINE void transition_publish(struct thread *self, const struct transition *next)
{
	/* The sampler will find that a wait was in force at its moment, but too late to read it. */
	if (self->current->object_class && likely(region) &&
	    unlikely(LOAD(region->moment_ns) - self->current->time_ns <
		     next->time_ns - self->current->time_ns))
		stack_copy_ending_wait(self);

	const struct transition *last = self->current;
	struct slot *slot = self->slot;
	struct transition shown = *next;
	uint32_t passed_ns = shown.time_ns - last->time_ns;

	shown.path = local.top->path;
	for (enum timed_state state = 0; state < TIMED_COUNT; state++)
		shown.timed_ns[state] =
			last->timed_ns[state] + (passed_ns & self->timed_masks[state]);
	self->timed_masks[TIMED_WAITING] = -transition_is(&shown, TIMED_WAITING, self->index);
	if (unlikely(shown.team != last->team))
		self->timed_masks[TIMED_LEADING_TEAM] =
			-transition_is(&shown, TIMED_LEADING_TEAM, self->index);

	/* The place is taken first, so that a signal handler's transitions use the next ones. */
	uint64_t count = ++self->transition_count;
	struct transition *entry = &slot->transitions[(count - 1) % TRANSITION_RING];

	/* Or gcc works the address out again for every field. */
	__asm__("" : "+r"(entry));
	/* Release: a reader that sees this entry change also sees the count that made it stale. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*entry = shown;
	/* Release: read_transitions() in the sampler reads only entries below the count. */
	STORE_RELEASE(slot->transition_count, count);
	self->current = entry;
}

/* Ends the present wait, and leaves the thread in its team and its task. */
ALWAYS_INLINE void transition_to_work(struct thread *self, uint64_t time_ns, uint64_t site,
				      uint32_t flags)
{
	transition_publish(self,
			   &(struct transition){
				   .time_ns = time_ns,
				   .site = site,
				   .team = self->current->team,
				   .flags = (self->current->flags & TRANSITION_IN_TASK) | flags,
			   });
}

#endif
