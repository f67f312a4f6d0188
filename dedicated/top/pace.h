/* When frames are due. */
#ifndef QPROF_TOP_PACE_H
#define QPROF_TOP_PACE_H

#include <stdbool.h>
#include <stdint.h>

struct pace {
	uint64_t interval_ns; /* 0 adapts to what frames cost */
	int frames_left;      /* negative for no end */
	uint64_t due_ns;
	uint64_t last_cost_ns;
};

void pace_begin(struct pace *pace);

/* A frame has been taken. */
void pace_advance(struct pace *pace, uint64_t cost_ns);

#endif
