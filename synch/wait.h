/* Times a wait and shows it to the sampler. Nothing here changes errno. */
#ifndef QPROF_SYNCH_WAIT_H
#define QPROF_SYNCH_WAIT_H

#include "lib/runtime/counters.h"

/*
 * glibc runs these handlers on cancellation and longjmp. Unlike a cleanup attribute they need no
 * landing pad, which would tie the library to the program's own unwinder.
 */
void cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
		  void *argument) __asm__("_pthread_cleanup_push");
void cleanup_pop(struct _pthread_cleanup_buffer *buffer,
		 int execute) __asm__("_pthread_cleanup_pop");

#pragma GCC visibility push(hidden)

enum wait_option {
	WAIT_FOR_SIGNAL = 1,  /* whoever ends it calls note_leave() on the object */
	WAIT_CANCELLABLE = 2, /* cancellation or longjmp may leave it; an exception may not */
	WAIT_OUTER = 4,       /* it stands for all the waits that it is made of */
	WAIT_INNER = 8,       /* set by wait_begin() on one of those */
};

/* Lives in the wrapper's frame. */
struct wait {
	struct thread *self;
	const volatile void *object; /* or NULL */
	uint32_t object_class;
	unsigned options;
	uint64_t site;
	uint64_t begin_ns;
	uint64_t end_ns;         /* set by wait_finish() */
	uint64_t signal_ns;      /* likewise: when the note was left, or 0 */
	uint64_t broadcast_site; /* likewise: the note's */
	struct board *board;     /* with WAIT_FOR_SIGNAL */
	struct transition outer;
	struct _pthread_cleanup_buffer cleanup;
};

void wait_begin(struct wait *wait, struct thread *self, const volatile void *object,
		uint32_t object_class, const struct caller *caller, unsigned options);

/* The thread works again. wait_end() is this, then wait_count() of the whole wait. */
void wait_finish(struct wait *wait, bool timed_out);
void wait_end(struct wait *wait, bool timed_out);

/* For a call that may not have waited at all: it counts if it `seemed_to`, or took long. */
void wait_end_untried(struct wait *wait, bool seemed_to, bool timed_out);

/* Adds one contended wait to the exact counters. `object` may be NULL. */
void wait_count(struct thread *self, const volatile void *object, uint32_t object_class,
		uint64_t site, uint64_t wait_ns);

/* The part of that which is the class's. The wait may be another thread's. */
ALWAYS_INLINE struct counter_row *wait_count_class(struct thread *self, uint32_t object_class,
						   uint64_t site, uint64_t wait_ns)
{
	struct counter_row *longest = counters_row(self, 1, ROW_TAG(ROW_LONGEST, object_class));

	if (unlikely(wait_ns > longest->total)) {
		STORE(longest->total, wait_ns);
		STORE(longest->count, 1);
	}

	struct counter_row *row =
		counters_row(self, site, ROW_WAIT_TAG(object_class, wait_bucket(wait_ns)));

	STORE(row->count, row->count + 1);
	STORE(row->total, row->total + wait_ns);
	return row;
}

/* The part which is the thread's. */
ALWAYS_INLINE void wait_count_thread(struct thread *self, uint64_t wait_ns)
{
	STORE(self->slot->identity.wait_ns, self->slot->identity.wait_ns + wait_ns);
}

/* The code of a runtime that reports its waits itself, so that the calls they consist of are not.
 */
extern struct internal_code {
	uint64_t start;
	uint64_t bytes;
} internal_code;

void wait_ignore_module(uint64_t start, uint64_t end);

ALWAYS_INLINE bool wait_is_internal(const struct caller *caller)
{
	return unlikely(caller->pc - LOAD(internal_code.start) < LOAD(internal_code.bytes));
}

#pragma GCC visibility pop
#endif
