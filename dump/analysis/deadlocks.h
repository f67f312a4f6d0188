/* Waits that could never have ended, at the end of a run. */
#ifndef QPROF_DUMP_DEADLOCKS_H
#define QPROF_DUMP_DEADLOCKS_H

#include "dump/profile/view.h"

/* A thread, and the one that it waits for. Locations may be none. */
struct stuck_wait {
	int32_t thread, object, location;
	int32_t holder, taken_at;
	double stuck_ns; /* for how long */
};

struct deadlock {
	bool abandoned; /* not a cycle, but waits for a lock whose holder has exited */
	VECTOR(struct stuck_wait)
	waits; /* in a cycle, each one's holder is the next one's thread */
};

typedef VECTOR(struct deadlock) deadlock_list;

deadlock_list deadlocks_find(const struct view *view);
void deadlocks_free(deadlock_list *deadlocks);

/* Of those that had not ended when the profile was written; `stuck_ns` is 0 if there is none. */
struct stuck_wait longest_stuck_lock_wait(const struct view *view);

#endif
