#include "dedicated/sample/matching.h"

#include "dedicated/sample/spinners.h"
#include "dedicated/sample/tasks.h"

#define MAX_RECENT_STACKS (1U << 16)
/* A thread that has run this long since its last capture may be anywhere. Ticks are up to 10 ms. */
#define STALE_RUN_NS (50 * NS_PER_MS)
#define HEAVIEST_STACK 8
#define SPREAD_STACKS 16

/*
 * What a capture must share with a sample to stand for it. A tail from under any other shadow stack
 * could make a path that the program never took. ANY matches whatever there is.
 */
struct stack_key {
	uint64_t phase;
	int32_t path;
	int32_t held;
	int64_t thread;
};

#define ANY (-2)

void matching_init(struct matching *matching)
{
	*matching = (struct matching){.recent = INTERN_WITH(struct seen_stack)};
}

static struct stack_key key_of(uint64_t phase, struct whereabouts where)
{
	return (struct stack_key){phase, where.path, where.held, ANY};
}

static void remember_once(struct recording *recording, struct stack_key key, struct seen_stack seen)
{
	if (recording->matching.recent.count >= MAX_RECENT_STACKS)
		intern_clear(&recording->matching.recent);

	bool added;
	struct seen_stack *known =
		intern_value(&recording->matching.recent,
			     intern_add(&recording->matching.recent, &key, sizeof(key), &added));

	if (added || seen.where.tail >= 0 || known->where.tail < 0)
		*known = seen;
}

static void remember_under(struct recording *recording, const struct task *task,
			   struct stack_key key, struct seen_stack seen)
{
	remember_once(recording, key, seen);
	key.thread = task->thread;
	if (seen.where.tail >= 0)
		remember_once(recording, key, seen);
}

void matching_remember(struct recording *recording, const struct task *task, uint64_t phase,
		       struct seen_stack seen)
{
	struct whereabouts where = seen.where;

	remember_under(recording, task, (struct stack_key){phase, ANY, ANY, ANY}, seen);
	if (where.tail < 0)
		return;

	struct stack_key key = key_of(phase, where);

	remember_under(recording, task, key, seen);
	/* Within an instrumented function, any phase will do. */
	if (where.path >= 0 && node_at(&recording->facts, where.path)->kind == NODE_FUNCTION) {
		key.phase = 0;
		remember_under(recording, task, key, seen);
	}
}

/* Returns the sample's weight. */
static double interpret(struct recording *recording, struct task *task, struct stack_sample *sample)
{
	const struct inspection *inspection = &sample->inspection;
	bool is_from_tick = !sample->moment_ns;
	double weight = is_from_tick ? tick_bias_weigh(&task->stacks.bias, inspection) : 1;

	if (!inspection->kept_registers ||
	    inspection->kept_registers == task->stacks.kept_registers)
		sample->seen.spin_class = inspection->spin_class;
	if (standstill_note(&recording->facts, &task->stacks.standstill, inspection->quiet_loop))
		sample->seen.spin_class =
			inspect_standstill(task->image->source->space, inspection->quiet_loop);
	/* Between its pauses, a loop may read a clock or count in a way that looks like work. */
	if (!sample->seen.spin_class &&
	    is_in_poll_loop(&recording->facts, sample->seen.where.tail, task->stacks.pausing_class))
		sample->seen.spin_class = task->stacks.pausing_class;
	else
		task->stacks.pausing_class = inspection->has_paused ? inspection->spin_class : 0;
	sharing_note(recording, task, sample, weight);
	if (is_from_tick)
		tick_bias_watch(&task->stacks.bias, task->tid, task->seen.slices,
				sample->rival_touches, inspection->time_ns);
	task->stacks.kept_registers = inspection->kept_registers;
	return weight;
}

static void push_stack(struct recording *recording, struct task *task, struct stack_sample sample,
		       double weight)
{
	VECTOR_PUSH(&recording->matching.stacks, {sample, task->stacks.last, weight});
	task->stacks.last = (int32_t)recording->matching.stacks.count - 1;
}

static void add_stack(struct recording *recording, struct task *task, struct stack_sample sample)
{
	struct task_stacks *stacks = &task->stacks;

	stacks->has_fresh = true;
	if (sample.seen.where.tail < 0 && !sample.moment_ns)
		return;

	double weight = interpret(recording, task, &sample);

	if (sample.seen.where.tail >= 0)
		matching_remember(recording, task, sample.phase, sample.seen);
	/* A rare stack may stand for more than a window has room for, so it is spread over several.
	 */
	if (weight > HEAVIEST_STACK) {
		stacks->heavy = sample;
		stacks->owed_weight += weight;
		weight = 0;
	}
	push_stack(recording, task, sample, weight);
	if (stacks->owed_weight < 1)
		return;
	push_stack(recording, task, stacks->heavy, stacks->owed_weight / SPREAD_STACKS);
	stacks->owed_weight -= stacks->owed_weight / SPREAD_STACKS;
}

void matching_collect(struct recording *recording, struct task *task)
{
	stack_sample_list *collected = &recording->matching.collected;

	collected->count = 0;
	captures_collect(task, collected);
	SOURCE_CALL(task->image->source, collect_stacks, task_thread(task), collected);
	for (size_t i = 0; i < collected->count; i++)
		add_stack(recording, task, collected->items[i]);
}

void matching_collect_kept(struct recording *recording, struct capture_batch *batch)
{
	struct stack_sample sample;

	for (size_t i = 0; i < batch->captures.count; i++) {
		if (captures_complete(batch, i, &sample))
			add_stack(recording, batch->captures.items[i].task, sample);
	}
}

/* The thread's own stack, or else that of one which was doing the same. */
static const struct seen_stack *recall(const struct recording *recording, const struct task *task,
				       struct stack_key key)
{
	struct stack_key own = {key.phase, key.path, key.held, task->thread};
	int32_t id = intern_find(&recording->matching.recent, &own, sizeof(own));

	if (id < 0)
		id = intern_find(&recording->matching.recent, &key, sizeof(key));
	return id < 0 ? NULL : intern_value(&recording->matching.recent, id);
}

/* An outdated sample knows only its phase: the thread's stack had changed when it was read. */
static struct stack_key key_of_sample(const struct sample *sample)
{
	return sample->is_outdated ? (struct stack_key){sample->phase, ANY, ANY, ANY}
				   : key_of(sample->phase, sample->activity.where);
}

static bool stands_for(const struct stack_sample *stack, struct stack_key key)
{
	return stack->phase == key.phase && stack->seen.where.tail >= 0 &&
	       (key.held == ANY ||
		(stack->seen.where.path == key.path && stack->seen.where.held == key.held));
}

/* Of the task's captures that could stand for the key, the one this far along, from 0 to 1. */
static const struct seen_stack *capture_along(const struct matching *matching,
					      const struct task *task, struct stack_key key,
					      double progress)
{
	const struct window_stack *stacks = matching->stacks.items;
	const struct seen_stack *found = NULL;
	double later = 0;

	for (int32_t i = task->stacks.last; i >= 0; i = stacks[i].previous)
		later += stands_for(&stacks[i].sample, key) * stacks[i].weight * (1 - progress);
	for (int32_t i = task->stacks.last; i >= 0 && later >= 0; i = stacks[i].previous) {
		if (stands_for(&stacks[i].sample, key)) {
			found = &stacks[i].sample.seen;
			later -= stacks[i].weight;
		}
	}
	return found;
}

static bool is_stale(const struct task *task)
{
	return !task->stacks.has_fresh && task->stacks.captured_run_ns &&
	       task->counted.run_ns > task->stacks.captured_run_ns + STALE_RUN_NS;
}

static void complete(struct recording *recording, struct sample *sample, double progress)
{
	struct stack_key key = key_of_sample(sample);
	const struct seen_stack *found =
		capture_along(&recording->matching, sample->task, key, progress);

	if (!found)
		found = recall(recording, sample->task, key);
	if (!found && !sample->is_outdated) {
		key.phase = 0;
		found = recall(recording, sample->task, key);
	}
	if (!found)
		return;
	if (found->where.tail >= 0 && is_stale(sample->task)) {
		recording->facts.losses[LOST_STALE]++;
		return;
	}
	sample->spin_class = found->spin_class;
	sample->activity.sharing_site = found->sharing_site;
	if (sample->is_outdated) {
		sample->activity.where = found->where;
		sample->holdings = found->holdings;
	} else {
		sample->activity.where.tail = found->where.tail;
	}
}

/* Adds a sample's locks to those that are taken, unless one of them already is. */
static bool take_locks(struct intern *taken, const struct holdings *holdings)
{
	size_t count = 0;

	for (; count < ARRAY_LENGTH(holdings->locks) && holdings->locks[count]; count++) {
		if (intern_find(taken, &holdings->locks[count], sizeof(uint32_t)) >= 0)
			return false;
	}
	for (size_t i = 0; i < count; i++)
		intern_add(taken, &holdings->locks[i], sizeof(uint32_t), NULL);
	return true;
}

/*
 * Threads are read one after another, and an outdated sample's stack is from another time. So
 * several can seem to hold one mutex. The surest keeps it, and the others get a stack without
 * locks.
 */
static void leave_one_holder(struct recording *recording, struct sample *samples, uint32_t count)
{
	struct intern taken = {0};

	for (int outdated = 0; outdated < 2; outdated++) {
		for (struct sample *sample = samples; sample < samples + count; sample++) {
			struct whereabouts *where = &sample->activity.where;

			if (sample->is_outdated != outdated ||
			    take_locks(&taken, &sample->holdings))
				continue;
			where->held = -1;
			if (sample->activity.reason != REASON_NONE)
				continue;

			const struct seen_stack *free_of_locks =
				recall(recording, sample->task, key_of(sample->phase, *where));

			sample->spin_class = sample->activity.sharing_site = 0;
			where->tail = free_of_locks ? free_of_locks->where.tail : -1;
		}
	}
	intern_clear(&taken);
}

/* The time on a CPU of one thread's samples with one key. */
struct stretch {
	double total_ns;
	double passed_ns;
};

static struct stretch *stretch_of(struct intern *stretches, const struct sample *sample)
{
	struct {
		const struct task *task;
		struct stack_key key;
	} key = {sample->task, key_of_sample(sample)};

	return intern_entry(stretches, &key, sizeof(key));
}

static void measure(struct recording *recording, struct sample *sample, struct stretch *stretch,
		    double run_ns)
{
	(void)recording, (void)sample;
	stretch->total_ns += run_ns;
}

static void deal(struct recording *recording, struct sample *sample, struct stretch *stretch,
		 double run_ns)
{
	complete(recording, sample, (stretch->passed_ns + run_ns / 2) / (stretch->total_ns + 1));
	stretch->passed_ns += run_ns;
}

static void for_each_working(struct recording *recording, struct intern *stretches,
			     __typeof__(deal) *visit)
{
	struct window *window = &recording->window;

	for (size_t i = 0; i < window->snapshots.count; i++) {
		const struct window_snapshot *snapshot = &window->snapshots.items[i];

		for (uint32_t k = 0; k < snapshot->sample_count; k++) {
			struct sample *sample = &window->samples.items[snapshot->first_sample + k];
			bool runs = sample->activity.state == STATE_BUSY;

			if (sample->activity.reason == REASON_NONE && !sample->clue.expects_stack)
				visit(recording, sample, stretch_of(stretches, sample),
				      runs ? (double)snapshot->duration_ns : 0);
		}
	}
}

static void forget_stacks(struct recording *recording, struct task *task)
{
	struct task_stacks *stacks = &task->stacks;

	if (stacks->has_fresh || !stacks->captured_run_ns || recording->window.has_pause)
		stacks->captured_run_ns = task->counted.run_ns;
	stacks->last = -1;
	stacks->has_fresh = false;
}

/*
 * Captures are dealt out in order, each for its weight's part of the time. Giving a sample the
 * nearest instead would favour long calls, which are seldom missed, over short ones.
 */
void matching_complete_window(struct recording *recording)
{
	struct intern stretches = INTERN_WITH(struct stretch);

	for_each_working(recording, &stretches, measure);
	for_each_working(recording, &stretches, deal);
	intern_clear(&stretches);
	for (size_t i = 0; i < recording->window.snapshots.count; i++) {
		const struct window_snapshot *snapshot = &recording->window.snapshots.items[i];

		if (!snapshot->sample_count)
			continue;

		struct sample *samples = &recording->window.samples.items[snapshot->first_sample];

		if (snapshot->sample_count > 1)
			leave_one_holder(recording, samples, snapshot->sample_count);
		spinners_settle(recording, samples, snapshot->sample_count);
	}
	for (size_t i = 0; i < recording->images.count; i++)
		tasks_for_each(recording, recording->images.items[i], forget_stacks);
	recording->matching.stacks.count = 0;
}
