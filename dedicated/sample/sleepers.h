/* Where a thread stands while it waits or sleeps. Such a stack is read from outside the program. */
#ifndef QPROF_SAMPLE_SLEEPERS_H
#define QPROF_SAMPLE_SLEEPERS_H

#include "dedicated/sample/recording.h"

/*
 * Reading a stack is dear, so a wait borrows that of another at the same place and depth, unless
 * it is `wanted` or there is none. One that is over cannot be read at all.
 */
int32_t sleepers_tail_of_wait(struct recording *recording, const struct sighting *sighting,
			      bool wanted);

/* Sets the task's `last_sleep`, for a thread that was seen asleep outside any wrapper. */
void sleepers_look_into(struct recording *recording, const struct sighting *sighting);

#endif
