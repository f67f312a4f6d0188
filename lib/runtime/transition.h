/* Publishes a thread's changes between working and waiting. */
#ifndef QPROF_RUNTIME_TRANSITION_H
#define QPROF_RUNTIME_TRANSITION_H

#include "lib/runtime/clock.h"

/* Makes `next` the thread's state, at its present call stack. */
ALWAYS_INLINE void transition_publish(struct thread *self, const struct transition *next)
{
	/* Both copies are stored from registers: reading one back would stall on its stores. */
	struct transition shown = *next;

	shown.path = local.top->path;
	shown.timed_ns[TIMED_WAITING] =
		transition_total_ns(&self->current, TIMED_WAITING, self->index, shown.time_ns);
	shown.timed_ns[TIMED_LEADING_TEAM] =
		transition_total_ns(&self->current, TIMED_LEADING_TEAM, self->index, shown.time_ns);
	self->current = shown;
	/* Release: a reader that sees this entry change also sees the count that made it stale. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	self->slot->transitions[self->transition_count % TRANSITION_RING] = shown;
	/* Release: read_transitions() in the sampler reads only entries below the count. */
	STORE_RELEASE(self->slot->transition_count, ++self->transition_count);
}

#endif
