#include "synch/openmp/team_wait.h"

#include "lib/runtime/modules.h"
#include "synch/lock.h"

static COLD uint32_t create_class(enum object_kind kind, uint64_t site, uint64_t body)
{
	uint32_t id =
		class_intern(&(struct class_entry){.kind = kind, .body = body, .stack = {site}});

	modules_note_code(site);
	class_assign(kind, (void *)(body ? body : site), id);
	return id;
}

uint32_t team_wait_class(enum object_kind kind, uint64_t site, uint64_t body)
{
	uint32_t id = class_recall(kind, (void *)(body ? body : site));

	return likely(id) ? id : create_class(kind, site, body);
}

void team_wait_begin(struct openmp_thread *thread, struct team_wait *wait, enum object_kind kind,
		     uint64_t site, const struct caller *caller)
{
	struct thread *self = thread->self;
	uint32_t object_class = team_wait_class(kind, site, 0);

	count_use(self, object_class, site);
	stack_repair(self, caller->sp);
	wait->group = kind == KIND_OMP_BARRIER    ? WAITS_AT_BARRIERS
		      : kind == KIND_OMP_TASKWAIT ? WAITS_FOR_TASKS
						  : WAITS_FOR_LOCKS;
	team_wait_show(thread, wait, caller,
		       (struct transition){
			       .time_ns = thread_now_ns(thread->self),
			       .site = site,
			       .team = self->current.team,
			       .object_class = object_class,
			       .flags = self->current.flags & TRANSITION_IN_TASK,
		       });
}

void team_wait_count(struct openmp_thread *thread, struct team_wait *wait, uint64_t end_ns)
{
	const struct transition *shown = &wait->shown;
	uint64_t wait_ns = wait->waited_ns + (end_ns - shown->time_ns);

	thread->wait = wait->outer;
	thread->waited.group_ns[wait->group] += wait_ns;
	if (wait_ns >= SHORTEST_WAIT_NS) {
		wait_count(thread->self, NULL, shown->object_class, shown->site, wait_ns);
		thread->waited.counted_ns += wait_ns;
	}
}

void team_wait_end(struct openmp_thread *thread, struct team_wait *wait)
{
	if (!openmp_is_profiled(thread))
		return;

	uint64_t end_ns = thread_now_ns(thread->self);

	transition_publish(thread->self, &(struct transition){
						 .time_ns = end_ns,
						 .site = wait->shown.site,
						 .team = wait->shown.team,
						 .flags = wait->shown.flags & TRANSITION_IN_TASK,
					 });
	team_wait_count(thread, wait, end_ns);
}
