/*
 * Walks the snapshots of a view, leaving out paused time:
 *
 *	for (cursor_open(&cursor, view); cursor_next(&cursor);)
 *		FOR_EACH (sample, &cursor.samples)
 *			if (view_selects(view, sample))
 *				total_ns += cursor.duration_ns;
 *	cursor_close(&cursor);
 */
#ifndef QPROF_DUMP_CURSOR_H
#define QPROF_DUMP_CURSOR_H

#include "dump/profile/view.h"

struct cursor {
	const struct view *view;
	int64_t start_ns, end_ns; /* cut to the window */
	double duration_ns;       /* above 0 */
	int32_t stage;
	VECTOR(struct sample) samples; /* of every thread present, selected or not, in no order */
	int32_t counts[STATE_COUNT];   /* of those */
	size_t next_snapshot;
	int32_t *places; /* for each thread, 1 + its index in `samples`, or 0 */
};

void cursor_open(struct cursor *cursor, const struct view *view);
bool cursor_next(struct cursor *cursor);
void cursor_close(struct cursor *cursor);

/* A thread's sample, or NULL if it is absent. */
static inline const struct sample *cursor_find(const struct cursor *cursor, int32_t thread)
{
	return cursor->places[thread] ? &cursor->samples.items[cursor->places[thread] - 1] : NULL;
}

static inline const struct activity *cursor_activity(const struct cursor *cursor,
						     const struct sample *sample)
{
	return &cursor->view->profile->activities.items[sample->activity];
}

/* Threads on a CPU that do not wait. */
static inline int32_t cursor_running(const struct cursor *cursor)
{
	return cursor->counts[STATE_BUSY] + cursor->counts[STATE_WASTING];
}

/* As in the ledger, a thread that runs qprof's own code is not busy. */
static inline int32_t cursor_effective(const struct cursor *cursor)
{
	int32_t count = cursor->counts[STATE_BUSY];

	FOR_EACH (sample, &cursor->samples)
		count -= activity_is_overhead(cursor->view->profile,
					      cursor_activity(cursor, sample));
	return count;
}

static inline int32_t cursor_nominal(const struct cursor *cursor)
{
	return cursor_running(cursor) + cursor->counts[STATE_SPINNING] +
	       cursor->counts[STATE_READY];
}

#endif
