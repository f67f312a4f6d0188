/* A thread's exact counters: open-addressed tables in the region that only it writes. */
#ifndef QPROF_RUNTIME_COUNTERS_H
#define QPROF_RUNTIME_COUNTERS_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/*
 * A table's handle is its address plus the shift that turns a hash into an index. Being one word,
 * it cannot be torn by a signal handler or by another thread that changes the stage.
 */
#define HANDLE_SHIFT_MASK 63ULL

extern struct counter_row no_rows[2];
#define NO_COUNTERS ((char *)no_rows + HANDLE_SHIFT_MASK)

ALWAYS_INLINE struct counter_row *counters_rows(uint64_t handle)
{
	return (struct counter_row *)(handle & ~HANDLE_SHIFT_MASK);
}

ALWAYS_INLINE uint64_t counters_index(uint64_t handle, uint64_t key, uint64_t tag)
{
	return ((key + tag * 5) * 0x9e3779b97f4a7c15) >> (handle & HANDLE_SHIFT_MASK);
}

/* The row, if it is in the first place where it could be. Works on `detached` too. */
ALWAYS_INLINE struct counter_row *counters_peek(const struct thread *self, uint64_t key,
						uint64_t tag)
{
	uint64_t handle = LOAD(self->counters);
	struct counter_row *row = &counters_rows(handle)[counters_index(handle, key, tag)];

	return likely(row->key == key && row->tag == tag) ? row : NULL;
}

/* The row, or NULL if the current table does not have it. */
struct counter_row *counters_find(const struct thread *self, uint64_t key, uint64_t tag);

/* The row, added if new. Never NULL: counts that find no room go to a row that nobody reads. */
struct counter_row *counters_insert(struct thread *self, uint64_t key, uint64_t tag);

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

/* Tells a new region the stage that is in force. */
void counters_publish_stage(void);

#pragma GCC visibility pop
#endif
