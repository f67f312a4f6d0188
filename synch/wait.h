/* Times a wait and shows it to the sampler. Nothing here changes errno. */
#ifndef QPROF_SYNCH_WAIT_H
#define QPROF_SYNCH_WAIT_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

enum wait_option {
	WAIT_FOR_SIGNAL = 1,  /* whoever ends it calls note_leave() on the object */
	WAIT_CANCELLABLE = 2, /* cancellation or longjmp may leave it; an exception may not */
};

/* Lives in the wrapper's frame. */
struct wait {
	struct thread *self;
	const volatile void *object; /* or NULL */
	uint32_t object_class;
	unsigned options;
	uint64_t site;
	uint64_t begin_ns;
	uint64_t end_ns;    /* set by wait_finish() */
	uint64_t signal_ns; /* likewise: when the note was left, or 0 */
	struct transition outer;
	struct _pthread_cleanup_buffer cleanup;
};

void wait_begin(struct wait *wait, struct thread *self, const volatile void *object,
		uint32_t object_class, const struct caller *caller, unsigned options);

/* The thread works again. wait_end() is this, then wait_count() of the whole wait. */
void wait_finish(struct wait *wait, bool timed_out);
void wait_end(struct wait *wait, bool timed_out);

/* Adds one contended wait to the exact counters. `object` may be NULL. */
void wait_count(struct thread *self, const volatile void *object, uint32_t object_class,
		uint64_t site, uint64_t wait_ns);

#pragma GCC visibility pop
#endif
