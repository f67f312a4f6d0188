#include "synch/openmp/task.h"

#include "lib/runtime/transition.h"
#include "synch/openmp/team.h"

void task_interrupt_wait(struct openmp_thread *thread, uint64_t body)
{
	struct team_wait *wait = thread->wait;
	uint64_t begin_ns = now_ns();

	STORE(wait->waited_ns, wait->waited_ns + (begin_ns - wait->since_ns));
	wait->shown = *thread->self->current;
	wait->caller = thread->self->slot->waiter;
	thread->wait = NULL;
	transition_publish(thread->self, &(struct transition){.time_ns = begin_ns,
							      .site = body,
							      .team = wait->shown.team,
							      .flags = TRANSITION_IN_TASK});
	if (team_is_closing(thread, wait))
		team_begin_work(thread, begin_ns);
}

void task_resume_wait(struct openmp_thread *thread, struct team_wait *wait)
{
	uint64_t end_ns = now_ns();

	STORE(wait->since_ns, end_ns);
	wait->shown.time_ns = end_ns;
	wait->shown.flags |= TRANSITION_RESUMED;
	thread->wait = wait;
	thread->self->slot->waiter = wait->caller;
	transition_publish(thread->self, &wait->shown);
	if (team_is_closing(thread, wait))
		team_end_work(thread, end_ns);
}
