#include "dedicated/sample/matching.h"

#define MAX_RECENT_STACKS (1U << 15)

/*
 * What a capture must share with a sample to stand for it. A tail from under any other shadow stack
 * could make a path that the program never took. ANY matches whatever there is.
 */
struct stack_key {
	uint64_t phase;
	int32_t path;
	int32_t held;
};

#define ANY (-2)

uint64_t phase_of(struct image *image, const struct transition *transition)
{
	return hash_step(transition->path, image_data(image, transition->site));
}

static struct stack_key key_of(uint64_t phase, struct whereabouts where)
{
	return (struct stack_key){phase, where.path, where.held};
}

static void remember_under(struct recording *recording, struct stack_key key,
			   struct whereabouts where)
{
	if (recording->recent_stacks.count >= MAX_RECENT_STACKS)
		intern_clear(&recording->recent_stacks);

	bool added;
	struct whereabouts *known =
		intern_value(&recording->recent_stacks,
			     intern_add(&recording->recent_stacks, &key, sizeof(key), &added));

	if (added || where.tail >= 0 || known->tail < 0)
		*known = where;
}

void matching_remember(struct recording *recording, uint64_t phase, struct whereabouts where)
{
	remember_under(recording, (struct stack_key){phase, ANY, ANY}, where);
	if (where.tail < 0)
		return;

	struct stack_key key = key_of(phase, where);

	remember_under(recording, key, where);
	/* Within an instrumented function, any phase will do. */
	if (where.path >= 0 && node_at(&recording->facts, where.path)->kind == NODE_FUNCTION) {
		key.phase = 0;
		remember_under(recording, key, where);
	}
}

static const struct whereabouts *recall(const struct recording *recording, struct stack_key key)
{
	int32_t id = intern_find(&recording->recent_stacks, &key, sizeof(key));

	return id < 0 ? NULL : intern_value(&recording->recent_stacks, id);
}

/* An outdated sample knows only its phase: the thread's stack had changed when it was read. */
static struct stack_key key_of_sample(const struct sample *sample)
{
	return sample->is_outdated ? (struct stack_key){sample->phase, ANY, ANY}
				   : key_of(sample->phase, sample->activity.where);
}

static bool stands_for(const struct stack_sample *stack, struct stack_key key)
{
	return stack->phase == key.phase && (key.held == ANY || (stack->where.path == key.path &&
								 stack->where.held == key.held));
}

/* Of the task's captures that could stand for the key, the one this far along, from 0 to 1. */
static const struct whereabouts *capture_along(const struct window *window, const struct task *task,
					       struct stack_key key, double progress)
{
	const struct stack_sample *stacks = window->stacks.items;
	const struct whereabouts *found = NULL;
	double later = 0;

	for (int32_t i = task->last_stack; i >= 0; i = stacks[i].previous)
		later += stands_for(&stacks[i], key) * (1 - progress);
	for (int32_t i = task->last_stack; i >= 0 && later >= 0; i = stacks[i].previous) {
		if (stands_for(&stacks[i], key)) {
			found = &stacks[i].where;
			later--;
		}
	}
	return found;
}

static void complete(const struct recording *recording, struct sample *sample, double progress)
{
	struct whereabouts *where = &sample->activity.where;
	struct stack_key key = key_of_sample(sample);
	const struct whereabouts *found =
		capture_along(&recording->window, sample->task, key, progress);

	if (!found)
		found = recall(recording, key);
	if (!found && !sample->is_outdated) {
		key.phase = 0;
		found = recall(recording, key);
	}
	if (found && sample->is_outdated)
		*where = *found;
	else if (found)
		where->tail = found->tail;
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

			if (sample->activity.reason == REASON_NONE)
				visit(recording, sample, stretch_of(stretches, sample),
				      runs ? (double)snapshot->duration_ns : 0);
		}
	}
}

/*
 * Captures are dealt out in order, each for an equal part of the time. Giving a sample the nearest
 * instead would favour long calls, which are seldom missed, over short ones.
 */
void matching_complete_window(struct recording *recording)
{
	struct intern stretches = INTERN_WITH(struct stretch);

	for_each_working(recording, &stretches, measure);
	for_each_working(recording, &stretches, deal);
	intern_clear(&stretches);
}
