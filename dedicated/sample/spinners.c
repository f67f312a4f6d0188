#include "dedicated/sample/spinners.h"

#include "dedicated/sample/tasks.h"
#include "dedicated/sample/window.h"

#include <stdlib.h>

/* Nothing shows who will write the word. It is one of those that can get to it soonest. */
enum promise {
	PROMISE_NONE,
	PROMISE_DELAYED, /* in the midst of its work */
	PROMISE_WORKS,
};

static enum promise promise_of(const struct facts *facts, const struct sample *sample)
{
	if (sample->spin_class)
		return PROMISE_NONE;
	switch (sample->activity.reason) {
	case REASON_NONE:
		return PROMISE_WORKS;
	case REASON_OBJECT:
		return object_kind_family(class_at(facts, sample->activity.object_class)->kind) ==
				       FAMILY_LOCK
			       ? PROMISE_DELAYED
			       : PROMISE_NONE;
	case REASON_SLEEP:
	case REASON_IO:
	case REASON_PAGE_FAULT:
	case REASON_HIDDEN_LOCK:
		return PROMISE_DELAYED;
	default:
		return PROMISE_NONE;
	}
}

static int compare_ids(const void *left, const void *right)
{
	return *(const int32_t *)left - *(const int32_t *)right;
}

/* The set of the most promising threads among these samples. */
static int32_t find_awaited(struct facts *facts, const struct sample *samples, uint32_t count)
{
	VECTOR(int32_t) threads = {0};
	enum promise best = PROMISE_DELAYED;
	int32_t awaited = AWAITED_UNKNOWN;

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		enum promise promise = promise_of(facts, sample);

		if (promise < best)
			continue;
		if (promise > best)
			threads.count = 0;
		best = promise;
		VECTOR_PUSH(&threads, sample->task->thread);
	}
	if (threads.count) {
		qsort(threads.items, threads.count, sizeof(int32_t), compare_ids);
		awaited = intern_add(&facts->series.thread_sets, threads.items,
				     threads.count * sizeof(int32_t), NULL);
	}
	free(threads.items);
	return awaited;
}

/* Where nobody is on the way to end a wait, it is the sleep that takes the time. */
static void make_waiter(const struct facts *facts, struct sample *sample, int32_t awaited)
{
	struct activity *activity = &sample->activity;

	if (activity->reason != REASON_NONE && awaited == AWAITED_UNKNOWN)
		return;
	sample->awaited = awaited;
	activity->reason = REASON_OBJECT;
	activity->object_class = (sample->tried_class ?: sample->spin_class) - 1;
	activity->site = class_at(facts, sample->spin_class - 1)->stack[0];
	if (activity->state == STATE_BUSY)
		activity->state = STATE_SPINNING;
}

void spinners_settle(struct recording *recording, struct sample *samples, uint32_t count)
{
	struct facts *facts = &recording->facts;
	bool any = false;

	for (uint32_t i = 0; i < count; i++) {
		if (samples[i].yield_class && !samples[i].spin_class &&
		    samples[i].activity.state == STATE_READY) {
			samples[i].spin_class = samples[i].yield_class;
			samples[i].activity.where.tail = -1;
		}
		if (samples[i].activity.reason != REASON_NONE)
			samples[i].spin_class = samples[i].activity.reason == REASON_OBJECT
							? 0
							: samples[i].poll_class;
		any |= samples[i].spin_class != 0;
	}
	for (uint32_t first = 0, end = 0; any && first < count; first = end) {
		bool spins = false;

		end += window_company(recording, samples + first, count - first);
		for (uint32_t i = first; i < end; i++)
			spins |= samples[i].spin_class != 0;
		if (!spins)
			continue;
		/* A process's only thread can be waiting for nobody but another process. */
		int32_t awaited = end - first > 1
					  ? find_awaited(facts, samples + first, end - first)
					  : find_awaited(facts, samples, count);

		for (uint32_t i = first; i < end; i++) {
			if (samples[i].spin_class)
				make_waiter(facts, &samples[i], awaited);
		}
	}
}
