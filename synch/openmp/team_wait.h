/* Waits that cannot be tried first, and that the runtime may interrupt with tasks. */
#ifndef QPROF_SYNCH_OPENMP_TEAM_WAIT_H
#define QPROF_SYNCH_OPENMP_TEAM_WAIT_H

#include "lib/runtime/transition.h"
#include "synch/openmp/state.h"

#pragma GCC visibility push(hidden)

/* A call that waits for nobody still takes up to this long, given a cache miss or two. */
#define SHORTEST_WAIT_NS 400

/* The class of the construct at `site`, or with a `body` that of the region's closing barrier. */
uint32_t team_wait_class(enum object_kind kind, uint64_t site, uint64_t body);

/* Begins a wait whose `group` is set. Inlined, so that `shown` stays in registers. */
ALWAYS_INLINE void team_wait_show(struct openmp_thread *thread, struct team_wait *wait,
				  const struct caller *caller, struct transition shown)
{
	struct thread *self = thread->self;

	shown.stack_bytes = self->stack_high - caller->sp;
	wait->shown = shown;
	wait->caller = *caller;
	wait->waited_ns = 0;
	wait->outer = thread->wait;
	thread->wait = wait;
	self->slot->waiter = *caller;
	transition_publish(self, &shown);
}

/* A wait at a construct, which is counted as used. */
void team_wait_begin(struct openmp_thread *thread, struct team_wait *wait, enum object_kind kind,
		     uint64_t site, const struct caller *caller);

/* Ends and counts the wait, and publishes nothing. */
void team_wait_count(struct openmp_thread *thread, struct team_wait *wait, uint64_t end_ns);

/* The same, and the thread works again. */
void team_wait_end(struct openmp_thread *thread, struct team_wait *wait);

#pragma GCC visibility pop
#endif
