/*
 * A thread that yields again and again from one place, with next to nothing in between, is polling.
 * Nothing tells when it stops: the wait lapses unless the next yield comes soon.
 */
#include "lib/runtime/real.h"
#include "lib/runtime/transition.h"
#include "synch/lock.h"

#include <sched.h>
#include <threads.h>

/* C++'s waits yield up to four times before they sleep in a futex, and that is their wait. */
#define YIELDS_BEFORE_POLLING 4
#define LONGEST_GAP_NS (5 * NS_PER_US)

DECLARE_REAL(sched_yield);
DECLARE_REAL(thrd_yield);

static __thread struct yields {
	uint64_t site;
	uint64_t returned_ns;
	uint32_t count;
	struct growing_wait counted;
} yields;

static bool is_polling(const struct thread *self)
{
	return self->current->flags & TRANSITION_LAPSES;
}

static void begin_poll(struct thread *self, const struct caller *caller, uint64_t begin_ns)
{
	uint32_t object_class = class_of_site(self, KIND_POLL, caller, CLASS_STACK_DEPTH);

	count_use(self, object_class, caller->pc);
	stack_repair(self, caller->sp);
	yields.counted = (struct growing_wait){0};
	self->slot->waiter = *caller;
	STORE(self->slot->polling_until_ns, UINT64_MAX);
	transition_publish(self, &(struct transition){
					 .time_ns = begin_ns,
					 .site = caller->pc,
					 .team = self->current->team,
					 .object_class = object_class,
					 .flags = TRANSITION_LAPSES |
						  (self->current->flags & TRANSITION_IN_TASK),
					 .stack_bytes = self->stack_high - caller->sp,
				 });
}

static int yield_as_c11(void)
{
	REAL(thrd_yield)();
	return 0;
}

static int yield(int (*call)(void), const struct caller *caller)
{
	struct thread *self = thread_self();

	if (!self || self->in_outer_wait || wait_is_internal(caller) ||
	    (self->current->object_class && !is_polling(self)))
		return call();

	uint64_t called_ns = now_ns();

	if (caller->pc != yields.site || called_ns - yields.returned_ns > LONGEST_GAP_NS) {
		/* The sampler knows only the latest lapse, so the last is put on record first. */
		if (is_polling(self))
			transition_to_work(self, yields.returned_ns, self->current->site, 0);
		/* A place that has polled before is known to, however few yields it now needs. */
		if (caller->pc != yields.site || yields.count <= YIELDS_BEFORE_POLLING)
			yields.count = 0;
		yields.site = caller->pc;
	}
	if (is_polling(self))
		STORE(self->slot->polling_until_ns, UINT64_MAX);
	else if (yields.count > YIELDS_BEFORE_POLLING || yields.count++ == YIELDS_BEFORE_POLLING)
		begin_poll(self, caller, called_ns);

	int result = call();

	yields.returned_ns = now_ns();
	if (is_polling(self)) {
		STORE(self->slot->polling_until_ns, yields.returned_ns + LONGEST_GAP_NS);
		wait_count_so_far(self, &yields.counted, self->current->object_class, caller->pc,
				  yields.returned_ns - self->current->time_ns);
	}
	return result;
}

EXPORT int sched_yield(void)
{
	return yield(REAL(sched_yield), CALLER);
}

EXPORT void thrd_yield(void)
{
	yield(yield_as_c11, CALLER);
}
