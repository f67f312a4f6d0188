#include "synch/holds.h"

#include "lib/runtime/region.h"
#include "synch/mappings.h"

/* A thread that times one hold in this long spends well under 1% on it. */
#define SPACING_NS (50 * NS_PER_US)
#define MAX_SKIPPED 4096
/* A site's first holds are all timed, and N stays under this part of its count. */
#define FEWEST_TIMED 32
/* A timed hold that was preempted would be multiplied by N. It adds this part of the run at most.
 */
#define LARGEST_PART_OF_RUN 32
/* An instance gets a row once it has had this part of the thread's time in its class. */
#define SMALLEST_PART_OF_CLASS 64

/* Jittered, so that it does not keep step with a loop of the program. */
static uint64_t choose_skipped(struct hold_sampler *sampler, uint64_t skipped, uint64_t count,
			       uint64_t time_ns)
{
	uint64_t mean = time_ns - sampler->last_ns < SPACING_NS ? 2 * skipped + 1 : skipped / 2;

	if (mean > count / FEWEST_TIMED)
		mean = count / FEWEST_TIMED;
	if (mean > MAX_SKIPPED)
		mean = MAX_SKIPPED;
	sampler->last_ns = time_ns;
	sampler->random = hash_step(sampler->random, time_ns);
	return mean / 2 + ((sampler->random >> 32) * (mean + 1) >> 32);
}

/* Only the outermost hold of a recursive lock counts. */
static bool is_held_already(const struct thread *self, const struct held_object *last)
{
	for (const struct held_object *entry = self->slot->held; entry < last; entry++) {
		if (entry->address == last->address)
			return true;
	}
	return false;
}

static void set_clock(struct hold_sampler *sampler, struct hold_timer *timer)
{
	uint64_t first_ns = now_ns();
	uint64_t second_ns = now_ns();

	if (!sampler->reading_ns || second_ns - first_ns < sampler->reading_ns)
		sampler->reading_ns = second_ns - first_ns;
	/* The two readings around a hold lengthen it by one. */
	timer->since_ns = second_ns + sampler->reading_ns;
}

void hold_start(const volatile void *object, struct counter_row *row)
{
	struct thread *self = local.thread;
	struct held_object *last = local.held_end - 1;
	uint64_t skipped = row->total % (1 << COUNTDOWN_SHIFT);

	/* A fork in a signal handler may have changed either. */
	if (self == &detached || last < self->slot->held || last >= self->held_limit ||
	    last->address != (uint64_t)object)
		return;

	uint64_t next = choose_skipped(&self->holds, skipped, row->count, now_ns());

	row->total = next << COUNTDOWN_SHIFT | next;
	if (is_held_already(self, last))
		return;
	last->timer.is_shared = false;
	set_clock(&self->holds, &last->timer);
	SIGNAL_FENCE();
	last->timer.weight = skipped + 1;
}

void hold_restart(const volatile void *object)
{
	struct held_object *last = local.held_end - 1;

	if (last->timer.weight && last->address == (uint64_t)object)
		last->timer.since_ns = now_ns() + local.thread->holds.reading_ns;
}

/* A majority vote by time, among the instances that share a place. Returns this one's lead. */
static uint64_t vote(struct hold_candidate *candidate, uint64_t address, uint64_t held_ns)
{
	if (candidate->address == address)
		return candidate->lead_ns += held_ns;
	if (candidate->lead_ns >= held_ns) {
		candidate->lead_ns -= held_ns;
		return 0;
	}
	*candidate = (struct hold_candidate){address, held_ns - candidate->lead_ns};
	return candidate->lead_ns;
}

/* A class may have millions of instances, so only those that stand out get a row. */
static void count_instance(struct thread *self, const struct held_object *held, uint64_t held_ns,
			   uint64_t class_ns)
{
	uint64_t tag = ROW_PART_TAG(ROW_HELD_INSTANCE, held->object_class,
				    mappings_may_share((void *)held->address));
	struct counter_row *row = counters_aside(self, held->address, tag, false);

	if (!row) {
		struct hold_candidate *candidate =
			&self->holds
				 .candidates[(hash_step(0, held->address) >> 32) % HOLD_CANDIDATES];
		uint64_t lead_ns = vote(candidate, held->address, held_ns);

		if (lead_ns <= class_ns / SMALLEST_PART_OF_CLASS)
			return;
		candidate->lead_ns = 0;
		if (lead_ns > held_ns)
			held_ns = lead_ns < class_ns ? lead_ns : class_ns;
		row = counters_aside(self, held->address, tag, true);
	}
	STORE(row->count, row->count + 1);
	STORE(row->total, row->total + held_ns);
}

/* Timing costs nothing beside a long hold, however many short ones the thread has elsewhere. */
static void time_the_next(struct thread *self, const struct held_object *held)
{
	struct counter_row *row =
		counters_find(self, held->site, ROW_TAG(ROW_ACQUIRE, held->object_class));

	if (row && row->total >> COUNTDOWN_SHIFT == row->total % (1 << COUNTDOWN_SHIFT))
		row->total = 0;
}

void hold_count(const struct hold *hold)
{
	struct thread *self = local.thread;
	const struct held_object *held = &hold->held;

	if (!held->timer.weight || self == &detached)
		return;

	uint64_t timed_ns =
		hold->end_ns > held->timer.since_ns ? hold->end_ns - held->timer.since_ns : 0;
	uint64_t skipped_ns = timed_ns * (held->timer.weight - 1);
	uint64_t most_ns = (hold->end_ns - LOAD(region->start_ns)) / LARGEST_PART_OF_RUN;
	uint64_t held_ns = timed_ns + (skipped_ns < most_ns ? skipped_ns : most_ns);
	struct counter_row *row = counters_aside(
		self, 1, ROW_PART_TAG(ROW_HELD, held->object_class, held->timer.is_shared), true);

	STORE(row->count, row->count + 1);
	STORE(row->total, row->total + held_ns);
	if (!held->timer.is_shared)
		count_instance(self, held, held_ns, row->total);
	if (timed_ns >= SPACING_NS)
		time_the_next(self, held);
}
