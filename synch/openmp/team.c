/*
 * A worker runs none of our code between arriving at the closing barrier and its next region, so it
 * cannot time that wait. After a long region the opener counts it. After a short one that would
 * cost too much, so the next team brings the end time along and the worker counts it then.
 */
#include "synch/openmp/team.h"

#include "lib/runtime/backtrace.h"
#include "lib/runtime/region.h"
#include "lib/runtime/transition.h"
#include "synch/openmp/team_wait.h"
#include "synch/pthread/threads.h"

/* For each member. */
#define LONG_REGION_NS (25 * NS_PER_US)

static __thread struct openmp_thread *closing_opener;

static struct level *innermost(struct openmp_thread *thread)
{
	return &thread->levels[thread->level_count - 1];
}

/* A site is a return address, so it lies just after the instruction that it stands for. */
static uint64_t closing_site(uint64_t body)
{
	return body + 1;
}

ALWAYS_INLINE void count_part(struct thread *self, uint64_t body, enum region_part part,
			      uint64_t count, uint64_t part_ns)
{
	counters_add(self, body, ROW_TAG(ROW_REGION, part), count, part_ns);
}

struct team *team_open(struct openmp_thread *thread, uint64_t body, const struct caller *caller)
{
	struct thread *self = thread->self;

	if (unlikely(thread->level_count == MAX_LEVELS)) {
		region_count_loss(LOSS_BODIES);
		return NULL;
	}

	struct level *level = &thread->levels[thread->level_count++];
	uint32_t origin = origin_here(self, caller);

	level->is_opener = true;
	level->has_joined = false;
	level->has_arrived = false;
	level->size = 1;
	level->outer_depth = stack_depth(self);
	level->outer_flags = self->current->flags & TRANSITION_IN_TASK;
	level->outer_team = self->current->team;
	level->id = TEAM_ID(self->index, TEAM_LEVEL(level->outer_team) + 1, ++thread->serial);
	level->body = body;
	level->closing_class = team_wait_class(thread, KIND_OMP_BARRIER, closing_site(body), body);
	level->caller = *caller;
	level->begin_ns = now_ns();
	level->team = (struct team){
		.body = body,
		.id = level->id,
		.origin = origin,
		.closing_class = level->closing_class,
		.previous_id = thread->previous_id,
		.previous_end_ns = thread->previous_end_ns,
		.previous_is_counted = thread->previous_is_counted,
	};
	team_creator = &level->caller;
	/* Until it joins, the opener mostly spins for workers that have yet to leave the last
	 * region. */
	self->slot->waiter = *caller;
	transition_publish(self,
			   &(struct transition){.time_ns = level->begin_ns,
						.site = caller->pc,
						.team = level->id,
						.object_class = level->closing_class,
						.stack_bytes = self->stack_high - caller->sp});
	return &level->team;
}

static uint64_t closing_wait_ns(const struct level *level, uint64_t end_ns)
{
	uint64_t since_ns = LOAD(level->closing.since_ns);

	return LOAD(level->closing.waited_ns) + (end_ns > since_ns ? end_ns - since_ns : 0);
}

static void count_closing_wait(struct thread *self, const struct level *level, uint64_t wait_ns)
{
	if (wait_ns >= SHORTEST_WAIT_NS)
		wait_count_class(self, level->closing_class, closing_site(level->body), wait_ns);
}

static void leave_last_team(struct openmp_thread *thread, const struct team *next)
{
	struct thread *self = thread->self;
	const struct level *last = &thread->levels[0];

	if (last->has_arrived && last->id == next->previous_id) {
		uint64_t wait_ns = closing_wait_ns(last, next->previous_end_ns);

		if (!next->previous_is_counted)
			count_closing_wait(self, last, wait_ns);
		STORE(self->slot->identity.wait_ns, self->slot->identity.wait_ns + wait_ns);
	}
	stack_cut(self, last->outer_depth);
	thread->wait = NULL;
}

static struct level *become_worker(struct openmp_thread *thread, const struct team *team)
{
	struct level *level = &thread->levels[0];

	if (thread->level_count)
		leave_last_team(thread, team);
	thread->level_count = 1;
	level->is_opener = false;
	level->has_arrived = false;
	level->outer_depth = stack_depth(thread->self);
	level->body = team->body;
	level->closing_class = team->closing_class;
	STORE(level->id, team->id);
	return level;
}

ALWAYS_INLINE void begin_work(struct openmp_thread *thread, struct level *level, uint64_t begin_ns)
{

	level->work_begin_ns = begin_ns;
	level->thread_wait_ns = thread->self->slot->identity.wait_ns;
	level->waited = thread->waited;
}

void team_begin_work(struct openmp_thread *thread, uint64_t begin_ns)
{
	begin_work(thread, innermost(thread), begin_ns);
}

void team_join(struct openmp_thread *thread, const struct team *team, uint32_t size, uint64_t sp)
{
	struct thread *self = thread->self;
	uint64_t begin_ns = now_ns();

	struct level *level =
		team_is_own(thread, team) ? innermost(thread) : become_worker(thread, team);

	team_creator = NULL;
	level->size = size;
	level->has_joined = true;
	if (team->origin)
		stack_push(self, FUNCTION_ORIGIN | team->origin, sp);
	stack_push(self, FUNCTION_REGION | team->body, sp);
	transition_publish(
		self,
		&(struct transition){.time_ns = begin_ns, .site = team->body, .team = team->id});
	begin_work(thread, level, begin_ns);
}

/* Totals start again in a forked child, so a difference can be negative. */
static uint64_t less(uint64_t from, uint64_t amount)
{
	return from > amount ? from - amount : 0;
}

static uint64_t waited_in(const struct openmp_thread *thread, const struct level *level,
			  enum wait_group group)
{
	return thread->waited.group_ns[group] - level->waited.group_ns[group];
}

void team_end_work(struct openmp_thread *thread, uint64_t end_ns)
{
	struct thread *self = thread->self;
	const struct level *level = innermost(thread);
	uint64_t other_waits_ns = less(less(self->slot->identity.wait_ns, level->thread_wait_ns),
				       thread->waited.counted_ns - level->waited.counted_ns);
	uint64_t lock_ns = waited_in(thread, level, WAITS_FOR_LOCKS) + other_waits_ns;
	uint64_t task_ns = waited_in(thread, level, WAITS_FOR_TASKS);
	uint64_t waited_ns = lock_ns + task_ns + waited_in(thread, level, WAITS_AT_BARRIERS);

	count_part(self, level->body, REGION_WORK, 1,
		   less(end_ns - level->work_begin_ns, waited_ns));
	if (lock_ns)
		count_part(self, level->body, REGION_LOCK_WAIT, 1, lock_ns);
	if (task_ns)
		count_part(self, level->body, REGION_TASK_WAIT, 1, task_ns);
}

ALWAYS_INLINE bool has_waited(const struct openmp_thread *thread, const struct level *level)
{
	return (thread->self->slot->identity.wait_ns ^ level->thread_wait_ns) |
	       waited_in(thread, level, WAITS_AT_BARRIERS) |
	       waited_in(thread, level, WAITS_FOR_TASKS) |
	       waited_in(thread, level, WAITS_FOR_LOCKS);
}

void team_arrive(struct openmp_thread *thread)
{
	if (!openmp_is_profiled(thread))
		return;

	struct level *level = innermost(thread);
	uint64_t arrival_ns = now_ns();

	level->has_arrived = true;
	level->closing.group = WAITS_AT_BARRIERS;
	team_wait_show(thread, &level->closing, &level->caller,
		       (struct transition){
			       .time_ns = arrival_ns,
			       .site = closing_site(level->body),
			       .team = level->id,
			       .object_class = level->closing_class,
			       .flags = TRANSITION_ENDS_REGION |
					(level->is_opener ? 0 : TRANSITION_CLOSING),
		       });
	/* It has been shown in this wait before, until it joined. */
	if (level->is_opener)
		level->closing.waited_ns = level->work_begin_ns - level->begin_ns;
	count_use(thread->self, level->closing_class, closing_site(level->body));
	if (has_waited(thread, level))
		team_end_work(thread, arrival_ns);
	else
		count_part(thread->self, level->body, REGION_WORK, 1,
			   arrival_ns - level->work_begin_ns);
}

/* Relaxed: the runtime's barrier orders a worker's arrival before this. */
static void count_for_worker(struct thread *other)
{
	const struct openmp_thread *worker = LOAD(other->openmp);
	const struct openmp_thread *opener = closing_opener;

	if (worker && worker != opener && LOAD(worker->levels[0].id) == opener->previous_id)
		count_closing_wait(opener->self, &opener->levels[opener->level_count],
				   closing_wait_ns(&worker->levels[0], opener->previous_end_ns));
}

void team_close(struct openmp_thread *thread)
{
	team_creator = NULL;
	if (!openmp_is_profiled(thread))
		return;

	struct thread *self = thread->self;
	struct level *level = innermost(thread);

	/* The members have read it, and the next region would wait to get it back. */
	prefetch_for_writing(&level->team);

	uint64_t end_ns = now_ns();
	uint64_t wall_ns = end_ns - level->begin_ns;

	if (level->has_arrived)
		team_wait_count(thread, &level->closing, end_ns);
	else if (level->has_joined)
		team_end_work(thread, end_ns);
	stack_cut(self, level->outer_depth);
	transition_publish(self, &(struct transition){.time_ns = end_ns,
						      .site = level->caller.pc,
						      .team = level->outer_team,
						      .flags = level->outer_flags});
	count_part(self, level->body, REGION_WALL, 1, wall_ns);
	count_part(self, level->body, REGION_TEAM, level->size, wall_ns * level->size);
	thread->level_count--;
	thread->previous_id = level->id;
	thread->previous_end_ns = end_ns;
	thread->previous_is_counted = level->size > 1 && wall_ns > level->size * LONG_REGION_NS;
	if (thread->previous_is_counted) {
		closing_opener = thread;
		threads_for_each(count_for_worker);
	}
}
