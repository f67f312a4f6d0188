/* A thread's exact counters: open-addressed tables in the region that only it writes. */
#ifndef QPROF_RUNTIME_COUNTERS_H
#define QPROF_RUNTIME_COUNTERS_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/* Bounds a search in a table that the program has scribbled over. */
#define MAX_PROBES 128

/* Has no rows that could match. */
extern const struct open_table no_counters;

/* In bytes, and not yet cut to a table's size. Each step is one instruction with no constant to
 * load. */
ALWAYS_INLINE uint64_t counters_offset(uint64_t key, uint64_t tag)
{
	return (key + tag * 8) * 0x61c88647 >> 27;
}

ALWAYS_INLINE struct counter_row *counters_at(const struct open_table *table, uint64_t offset)
{
	struct counter_row *row =
		(struct counter_row *)(table->rows + (offset & table->last_offset));

	if (!row)
		__builtin_unreachable();
	return row;
}

/* The row, if it is in the first place where it could be. Works on `detached` too. */
ALWAYS_INLINE struct counter_row *counters_peek(const struct thread *self, uint64_t key,
						uint64_t tag)
{
	struct counter_row *row = counters_at(LOAD(self->counters), counters_offset(key, tag));

	return likely(row->key == key) && likely(row->tag == tag) ? row : NULL;
}

/* The row with this key, or the free one where it belongs, or NULL. */
ALWAYS_INLINE struct counter_row *counters_probe(const struct open_table *table, uint64_t key,
						 uint64_t tag)
{
	uint64_t offset = counters_offset(key, tag);

	for (unsigned step = 0; step < MAX_PROBES; step++) {
		struct counter_row *row = counters_at(table, offset + step * sizeof(*row));

		if ((row->key == key && row->tag == tag) || !row->key)
			return row;
	}
	return NULL;
}

/* The row, or NULL if the current table does not have it. */
ALWAYS_INLINE struct counter_row *counters_find(const struct thread *self, uint64_t key,
						uint64_t tag)
{
	struct counter_row *row = counters_probe(LOAD(self->counters), key, tag);

	return row && row->key ? row : NULL;
}

/* The row, added if new. Never NULL: counts that find no room go to a row that nobody reads. */
struct counter_row *counters_insert(struct thread *self, uint64_t key, uint64_t tag);

/*
 * A row in tables of their own, where it cannot displace one that a fast path peeks for. NULL if it
 * is neither there nor to be `added`.
 */
struct counter_row *counters_aside(struct thread *self, uint64_t key, uint64_t tag, bool added);

/* Whether the next count of a row that a peek has missed should be followed by counters_spread().
 */
ALWAYS_INLINE bool counters_row_is_hot(const struct counter_row *row)
{
	return unlikely((uint16_t)row->count == UINT16_MAX);
}

/*
 * Rows of start-up take the first places, and those of the hot loop come later. So a small table
 * with a hot row out of place is left for a larger, empty one.
 */
void counters_spread(struct thread *self, uint64_t key, uint64_t tag);

/* For a thread that gets a new slot. */
void counters_forget(struct thread *thread);

/* `key` is not 0. */
ALWAYS_INLINE struct counter_row *counters_row(struct thread *self, uint64_t key, uint64_t tag)
{
	struct counter_row *row = counters_peek(self, key, tag);

	return likely(row) ? row : counters_insert(self, key, tag);
}

ALWAYS_INLINE void counters_add(struct thread *self, uint64_t key, uint64_t tag, uint64_t count,
				uint64_t total)
{
	struct counter_row *row = counters_row(self, key, tag);

	STORE(row->count, row->count + count);
	if (total)
		STORE(row->total, row->total + total);
}

/* From now on all threads count towards this stage: a catalog id, 0 or PAUSED_STAGE. */
void counters_set_stage(uint32_t stage);

/* From now on the addresses that all threads count by are those of this layout. */
void counters_set_layout(uint32_t layout);

/* Tells a new region the stage that is in force. */
void counters_publish_stage(void);

#pragma GCC visibility pop
#endif
