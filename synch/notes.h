/* Lets a thread that ends a wait say so to the waiter, who passes it on to the sampler. */
#ifndef QPROF_SYNCH_NOTES_H
#define QPROF_SYNCH_NOTES_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

struct note {
	uint32_t tid; /* 0 if there is none */
	uint64_t time_ns;
	uint64_t broadcast_site; /* 0 unless it was meant for all waiters */
};

/* Call it before the real signal, post or wake. It writes only if someone is listening. */
void note_leave(const volatile void *object);
void note_leave_at(const volatile void *object, uint64_t time_ns);
void note_broadcast(const volatile void *object, uint64_t site);

/* Returns the board that note_collect() needs. */
struct board *note_listen(const volatile void *object);

/* Stops listening, and returns the last note left since `since_ns`. */
struct note note_collect(struct board *board, const volatile void *object, uint64_t since_ns);

#pragma GCC visibility pop
#endif
