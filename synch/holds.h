/*
 * How long locks are held. One hold in N is timed, and stands for those that its call site has had
 * since the last. Each site finds its own N.
 */
#ifndef QPROF_SYNCH_HOLDS_H
#define QPROF_SYNCH_HOLDS_H

#include "lib/runtime/counters.h"

#pragma GCC visibility push(hidden)

/* A ROW_ACQUIRE's total: the holds yet to be skipped, above the number that it began with. */
#define COUNTDOWN_SHIFT 16

/* A hold that has ended. It was not timed if the timer's weight is 0. */
struct hold {
	struct held_object held;
	uint64_t end_ns;
};

/* Counts an acquisition in its ROW_ACQUIRE. If that returns true, call hold_start(). */
ALWAYS_INLINE bool hold_is_due(struct counter_row *row)
{
	row->count++;
	row->total -= 1 << COUNTDOWN_SHIFT;
	return unlikely((int64_t)row->total < 0);
}

/* Undoes hold_is_due(). */
ALWAYS_INLINE void hold_uncount(struct counter_row *row)
{
	row->count--;
	row->total += 1 << COUNTDOWN_SHIFT;
}

/* These three are for the object that was taken last. */
void hold_start(const volatile void *object, struct counter_row *row);

/* Leaves out the time that qprof has spent since, in counting a wait. */
void hold_restart(const volatile void *object);

ALWAYS_INLINE void hold_mark_shared(const volatile void *object)
{
	struct held_object *last = local.held_end - 1;

	if (unlikely(last->timer.weight) && last->address == (uint64_t)object)
		last->timer.is_shared = true;
}

/* Takes the timer off the entry, which may be NULL. */
ALWAYS_INLINE struct hold hold_stop(struct held_object *entry)
{
	struct hold hold = {0};

	if (entry && entry->timer.weight) {
		hold.end_ns = now_ns();
		hold.held = *entry;
		entry->timer.weight = 0;
	}
	return hold;
}

/* Reads nothing of the lock, so it may come after the release. */
void hold_count(const struct hold *hold);

#pragma GCC visibility pop
#endif
