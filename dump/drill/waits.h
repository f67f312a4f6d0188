/* A wait as the leaf of a stack: its type, and what was waited for. */
#ifndef QPROF_DUMP_WAITS_H
#define QPROF_DUMP_WAITS_H

#include "dump/profile/frames.h"

/* With the name in the summary, and the words in the report. */
#define WAIT_TYPES(X)                                                                              \
	X(WAIT_LOCK, "lock", "lock wait")                                                          \
	X(WAIT_CONDITION, "condition", "condition wait")                                           \
	X(WAIT_BARRIER, "barrier", "barrier wait")                                                 \
	X(WAIT_IO, "io", "I/O wait")                                                               \
	X(WAIT_PAGE_FAULT, "page_fault", "page fault")                                             \
	X(WAIT_PREEMPTED, "preempted", "preempted")                                                \
	X(WAIT_SLEEP, "sleep", "sleep")                                                            \
	X(WAIT_REQUEST, "request", "waiting for requests")                                         \
	X(WAIT_IDLE, "idle", "idle")                                                               \
	X(WAIT_OTHER, "other", "blocked")

enum wait_type {
	WAIT_TYPES(PROFILE_ENUMERATOR)
};

struct wait_leaf {
	enum wait_type type;
	int32_t object, target; /* or none */
};

/* Of an activity that is not busy. */
struct wait_leaf wait_leaf_of(const struct profile *profile, const struct activity *activity);

const char *wait_type_name(enum wait_type type);

/* The name of the object or the target, or NULL. */
const char *wait_leaf_subject(const struct profile *profile, struct wait_leaf leaf);

/* "[lock wait: cache_lock]" or "[preempted]". The caller frees it. */
char *wait_leaf_label(const struct profile *profile, struct wait_leaf leaf);

/*
 * An activity's stack with its creator's frames, so that waits stand beside the work. A wait for
 * an object ends at the program's last function, and any other at the library call, such as read.
 */
void stack_for_tree(struct stack *stack, const struct profile *profile,
		    const struct activity *activity);

#endif
