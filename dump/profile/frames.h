/* Call stacks as they are shown: functions, with held objects and threads as frames. */
#ifndef QPROF_DUMP_FRAMES_H
#define QPROF_DUMP_FRAMES_H

#include "dump/profile/profile.h"

struct frame {
	enum frame_kind kind;
	int32_t index;    /* a function (none if unknown), an object or a group, by kind */
	int32_t location; /* the place in the function, or where the object was taken; or none */
};

/* Outermost first. All zeros is an empty stack; reuse it, then free(frames.items). */
struct stack {
	VECTOR(struct frame) frames;
	size_t first_own; /* the last thread frame, or 0: frames before it are the creator's */
};

/* The whole stack of a context, which may be none. */
void stack_of_context(struct stack *stack, const struct profile *profile, int32_t context);

/*
 * The frames that an activity's time belongs to: its whole stack while it works, but only its own
 * frames while it waits. They include at least one function; the last function has the self time.
 */
void stack_of_activity(struct stack *stack, const struct profile *profile,
		       const struct activity *activity);

/* The same, but whole even while it waits, so that a thread has one place in a tree of stacks. */
void stack_with_creators(struct stack *stack, const struct profile *profile,
			 const struct activity *activity);

/* The name of the function, object or group. */
const char *frame_name(const struct profile *profile, struct frame frame);

/* "solve", "[mutex queue_lock]" or "[thread worker]". The caller frees it. */
char *frame_label(const struct profile *profile, struct frame frame);

/* A leaf for a wait, such as "[wait queue_lock]" or "[sleep]"; NULL if busy. The caller frees it.
 */
char *wait_label(const struct profile *profile, const struct activity *activity);

/* A dense number for each function (the unknown one too), object and group, for use in arrays. */
size_t frame_id_count(const struct profile *profile);
int32_t frame_id(const struct profile *profile, struct frame frame);
struct frame frame_from_id(const struct profile *profile, int32_t id);

#endif
