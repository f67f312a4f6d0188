/* Waits that cannot be tried first, and that the runtime may interrupt with tasks. */
#ifndef QPROF_SYNCH_OPENMP_TEAM_WAIT_H
#define QPROF_SYNCH_OPENMP_TEAM_WAIT_H

#include "lib/runtime/transition.h"
#include "synch/held.h"
#include "synch/openmp/state.h"
#include "synch/wait.h"

#pragma GCC visibility push(hidden)

/* A call that waits for nobody still takes up to this long, given a cache miss or two. */
#define SHORTEST_WAIT_NS 400

uint32_t team_wait_learn_class(struct construct *construct, enum object_kind kind, uint64_t site,
			       uint64_t body);

/* The class of the construct at `site`, or with a `body` that of the region's closing barrier. */
ALWAYS_INLINE uint32_t team_wait_class(struct openmp_thread *thread, enum object_kind kind,
				       uint64_t site, uint64_t body)
{
	uint64_t key = body ? body : site;
	struct construct *construct = &thread->constructs[(key ^ key >> 6) % KNOWN_CONSTRUCTS];

	if (likely(construct->site == key) && likely(construct->kind == kind))
		return construct->object_class;
	return team_wait_learn_class(construct, kind, site, body);
}

/* Begins a wait whose `group` is set. Inlined, so that `shown` stays in registers. */
ALWAYS_INLINE void team_wait_show(struct openmp_thread *thread, struct team_wait *wait,
				  const struct caller *caller, struct transition shown)
{
	struct thread *self = thread->self;

	shown.stack_bytes = self->stack_high - caller->sp;
	wait->since_ns = shown.time_ns;
	wait->site = shown.site;
	wait->object_class = shown.object_class;
	wait->waited_ns = 0;
	wait->outer = thread->wait;
	thread->wait = wait;
	self->slot->waiter = *caller;
	transition_publish(self, &shown);
}

/* A wait at a construct, which is counted as used. */
ALWAYS_INLINE void team_wait_begin(struct openmp_thread *thread, struct team_wait *wait,
				   enum object_kind kind, uint64_t site,
				   const struct caller *caller)
{
	struct thread *self = thread->self;
	uint32_t object_class = team_wait_class(thread, kind, site, 0);

	count_use(self, object_class, site);
	stack_repair(self, caller->sp);
	wait->group = kind == KIND_OMP_BARRIER    ? WAITS_AT_BARRIERS
		      : kind == KIND_OMP_TASKWAIT ? WAITS_FOR_TASKS
						  : WAITS_FOR_LOCKS;

	uint64_t begin_ns = now_ns();

	team_wait_show(thread, wait, caller,
		       (struct transition){
			       .time_ns = begin_ns,
			       .site = site,
			       .team = self->current->team,
			       .object_class = object_class,
			       .flags = self->current->flags & TRANSITION_IN_TASK,
		       });
}

/* Ends and counts the wait, and publishes nothing. Its class counts it if it is `shortest_ns` long.
 */
ALWAYS_INLINE void team_wait_count_from(struct openmp_thread *thread, struct team_wait *wait,
					uint64_t end_ns, uint64_t shortest_ns)
{
	uint64_t wait_ns = wait->waited_ns + (end_ns - wait->since_ns);

	thread->wait = wait->outer;
	thread->waited.group_ns[wait->group] += wait_ns;
	if (unlikely(thread->self->in_outer_wait))
		return;
	thread->waited.counted_ns += wait_ns;
	wait_count_thread(thread->self, wait_ns);
	if (wait_ns >= shortest_ns)
		wait_count_class(thread->self, wait->object_class, wait->site, wait_ns);
}

ALWAYS_INLINE void team_wait_count(struct openmp_thread *thread, struct team_wait *wait,
				   uint64_t end_ns)
{
	team_wait_count_from(thread, wait, end_ns, SHORTEST_WAIT_NS);
}

/* The same, and the thread works again. */
void team_wait_end_from(struct openmp_thread *thread, struct team_wait *wait, uint64_t shortest_ns);

static inline void team_wait_end(struct openmp_thread *thread, struct team_wait *wait)
{
	team_wait_end_from(thread, wait, SHORTEST_WAIT_NS);
}

#pragma GCC visibility pop
#endif
