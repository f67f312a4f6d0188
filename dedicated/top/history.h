/* Parallelism frame by frame, and its chart. */
#ifndef QPROF_TOP_HISTORY_H
#define QPROF_TOP_HISTORY_H

#include "dedicated/top/sheet.h"

#include <jansson.h>

#define HISTORY_POINTS 512

struct history {
	struct history_point {
		double effective, nominal;
	} points[HISTORY_POINTS]; /* a ring */
	size_t count;
	double until_s; /* in the run */
};

/* Adds a point for the time since the last summary. */
void history_add(struct history *history, const json_t *summary);

/* The latest points that fit, newest on the right. */
void history_draw(const struct history *history, double cpus, int height, struct sheet *sheet);

#endif
