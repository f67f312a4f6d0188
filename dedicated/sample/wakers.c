#include "dedicated/sample/wakers.h"

#include "dedicated/sample/tasks.h"

#include <stdlib.h>

#define MAX_TIES (1U << 16)
/* In place of a thread: any of those that never wait for the class themselves. */
#define OUTSIDERS (-1)
#define ANYONE (-2)

struct tie {
	uint32_t ends; /* of waits for the class, as the thread ran */
	bool has_waited;
};

typedef VECTOR(const struct task *) task_list;

void wakers_init(struct wakers *wakers)
{
	wakers->ties = INTERN_WITH(struct tie);
}

static struct tie *tie_of(struct recording *recording, int32_t object_class, int32_t thread)
{
	return intern_entry(&recording->wakers.ties, (int32_t[]){object_class, thread},
			    2 * sizeof(int32_t));
}

bool wakers_has_waited(const struct recording *recording, int32_t object_class, int32_t thread)
{
	const struct intern *ties = &recording->wakers.ties;
	int32_t id = intern_find(ties, (int32_t[]){object_class, thread}, 2 * sizeof(int32_t));

	return id >= 0 && ((const struct tie *)intern_value(ties, id))->has_waited;
}

struct candidate {
	int32_t thread;
	uint32_t ends;
};

/* A pool's members run whenever one of them is woken, so they count only if no outsider does. */
static int32_t infer_waker(struct recording *recording, const struct task *waiter,
			   const task_list *runners)
{
	const struct open_wait *wait = &waiter->open_wait;
	struct candidate outsider = {-1, 0};
	struct candidate fellow = {-1, 0};

	for (size_t i = 0; i < runners->count; i++) {
		const struct task *runner = runners->items[i];

		if (runner == waiter ||
		    (!wait->is_shared && task_facts(recording, runner)->process !=
						 task_facts(recording, waiter)->process))
			continue;

		struct tie *tie = tie_of(recording, wait->object_class, runner->thread);
		struct candidate *best = tie->has_waited ? &fellow : &outsider;

		if (++tie->ends > best->ends)
			*best = (struct candidate){runner->thread, tie->ends};
	}

	uint32_t all_ends = ++tie_of(recording, wait->object_class, ANYONE)->ends;
	uint32_t outside_ends = tie_of(recording, wait->object_class, OUTSIDERS)->ends +=
		outsider.thread >= 0;

	return outsider.thread >= 0 && (2 * outside_ends > all_ends || fellow.thread < 0)
		       ? outsider.thread
		       : fellow.thread;
}

static void end_wait(struct recording *recording, const struct sample *next, uint64_t time_ns,
		     const task_list *runners)
{
	struct open_wait *wait = &next->task->open_wait;
	struct window *window = &recording->window;
	int32_t awaited = AWAITED_TIMEOUT;

	if (!wait->deadline_ns || wait->deadline_ns > time_ns) {
		int32_t waker = infer_waker(recording, next->task, runners);

		awaited = waker < 0 ? AWAITED_UNKNOWN
				    : intern_add(&recording->facts.series.thread_sets, &waker,
						 sizeof(waker), NULL);
	}
	for (int32_t i = next->previous;
	     i >= 0 && window->samples.items[i].awaited == AWAITED_NEVER;
	     i = window->samples.items[i].previous)
		window->samples.items[i].awaited = awaited;
	if (wait->since_ns <= window->start_ns)
		series_resolve(&recording->facts.series, next->task->thread, awaited,
			       window->start_ns - wait->since_ns);
	wait->since_ns = 0;
}

static bool awaits_signal(const struct recording *recording, const struct sample *sample)
{
	enum object_kind kind = class_at(&recording->facts, sample->activity.object_class)->kind;

	return kind < KIND_OMP_BARRIER && sample->awaited == AWAITED_UNKNOWN &&
	       (kind == KIND_JOIN || object_kind_family(kind) == FAMILY_SIGNAL);
}

static void note_wait(struct recording *recording, struct sample *sample, uint64_t time_ns)
{
	struct open_wait *wait = &sample->task->open_wait;

	wait->slices = sample->schedstat.slices;
	wait->was_awake = sample->claim != CLAIM_ASLEEP;
	if (sample->activity.object_class < 0)
		return;
	if (!wait->since_ns)
		tie_of(recording, sample->activity.object_class, sample->task->thread)->has_waited =
			true;
	if (!awaits_signal(recording, sample))
		return;
	sample->awaited = AWAITED_NEVER;
	if (sample->clue.is_parked)
		return;
	if (!wait->since_ns)
		wait->since_ns = time_ns;
	wait->deadline_ns = sample->clue.deadline_ns;
	wait->object_class = sample->activity.object_class;
	wait->is_shared = sample->clue.is_shared;
}

static bool has_run(const struct sample *sample)
{
	const struct open_wait *wait = &sample->task->open_wait;

	return wait->was_awake || sample->claim != CLAIM_ASLEEP ||
	       wait->slices != sample->schedstat.slices;
}

void wakers_follow(struct recording *recording, const struct window_snapshot *snapshot)
{
	if (!snapshot->sample_count)
		return;

	struct sample *samples = &recording->window.samples.items[snapshot->first_sample];
	struct sample *end = samples + snapshot->sample_count;
	task_list runners = {0};

	if (recording->wakers.ties.count >= MAX_TIES)
		intern_clear(&recording->wakers.ties);
	for (const struct sample *sample = samples; sample < end; sample++) {
		if (sample->clue.is_inferred && has_run(sample))
			VECTOR_PUSH(&runners, sample->task);
	}
	for (struct sample *sample = samples; sample < end; sample++) {
		if (!sample->clue.is_inferred)
			continue;
		if (sample->task->open_wait.since_ns && has_run(sample))
			end_wait(recording, sample, snapshot->time_ns, &runners);
		note_wait(recording, sample, snapshot->time_ns);
	}
	free(runners.items);
}
