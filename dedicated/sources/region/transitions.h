/* Reads a slot's ring of transitions, which its thread overwrites meanwhile. */
#ifndef QPROF_SOURCES_REGION_TRANSITIONS_H
#define QPROF_SOURCES_REGION_TRANSITIONS_H

#include "lib/contract/region.h"

#include <stdbool.h>

/* Serials count from 1. This is the latest, or 0. */
static inline uint64_t transition_latest(const struct slot *slot)
{
	/* Acquire: transition_publish() fills an entry before it counts it. */
	return LOAD_ACQUIRE(slot->transition_count);
}

/* False if that transition has been overwritten. It must not be later than transition_latest(). */
static inline bool transition_read(const struct slot *slot, uint64_t serial,
				   struct transition *transition)
{
	*transition = slot->transitions[(serial - 1) % TRANSITION_RING];
	/* Acquire: pairs with the fence in transition_publish(), so a torn copy fails the test. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return serial && LOAD(slot->transition_count) - serial < TRANSITION_RING - 1;
}

#endif
