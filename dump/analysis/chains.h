/* Follows the waits of one snapshot to their roots: the threads that wait for no other. */
#ifndef QPROF_DUMP_CHAINS_H
#define QPROF_DUMP_CHAINS_H

#include "dump/profile/cursor.h"

/* Where a chain ends if not at a thread. */
enum no_thread {
	ROOT_UNKNOWN = -1,
	ROOT_HANDOFF = -2,  /* the wait is over, but the waiter does not run yet */
	ROOT_TIMEOUT = -3,  /* nobody came, and the wait timed out */
	ROOT_NOBODY = -4,   /* nobody had come by the end of the profile */
	ROOT_EXITED = -5,   /* the lock's holder is gone */
	ROOT_DEADLOCK = -6, /* the chain is a cycle that never broke */
};

struct root {
	int32_t thread; /* present in the snapshot, or an enum no_thread */
	int32_t link;   /* the activity of the last wait in the chain; none if that is the first */
	int32_t cause;  /* likewise, but passing over joins and idle workers */
	double share;   /* of the wait; the shares add up to 1 */
};

struct roots {
	const struct root *items;
	size_t count;
};

struct chains {
	const struct cursor *cursor;
	struct resolved_set *sets;
	VECTOR(struct root) roots;
	size_t snapshot; /* that `roots` is of */
	int depth;
};

void chains_open(struct chains *chains, const struct cursor *cursor);
void chains_close(struct chains *chains);

/* Does the sample wait for another thread? One that has been woken only waits for a CPU. */
bool sample_awaits_thread(const struct cursor *cursor, const struct sample *sample);

/* The roots of a waiting sample in the cursor's snapshot. They last until the next call. */
struct roots chains_follow(struct chains *chains, const struct sample *sample);

/* Waiters of one snapshot that wait for the same object and threads, and so share their roots. */
struct queue {
	struct sample sample;
	double count;
};

/* All zeros is empty. Set list.count to 0 for each snapshot. */
struct queues {
	VECTOR(struct queue) list;
	uint32_t *latest; /* for each thread set, a place in the list that may be out of date */
};

void queues_add(struct queues *queues, const struct cursor *cursor, const struct sample *waiter);
void queues_free(struct queues *queues);

/* "[handoff]", "[unknown]" and so on. */
const char *no_thread_name(enum no_thread root);

#endif
