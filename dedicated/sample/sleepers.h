/*
 * Where a thread stands while it waits or sleeps. Two callers can stand at one instruction and
 * depth, so what cannot be read of this very wait or sleep stays unknown.
 */
#ifndef QPROF_SAMPLE_SLEEPERS_H
#define QPROF_SAMPLE_SLEEPERS_H

#include "dedicated/sample/recording.h"

int32_t sleepers_tail_of_wait(struct recording *recording, const struct sighting *sighting);

/* Sets the task's `last_sleep`, for a thread that was seen asleep outside any wrapper. */
void sleepers_look_into(struct recording *recording, const struct sighting *sighting);

#endif
