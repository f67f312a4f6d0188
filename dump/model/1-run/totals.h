/* Sets the sizes of what the snapshots saw of each thread, from the exact totals. */
#ifndef QPROF_MODEL_TOTALS_H
#define QPROF_MODEL_TOTALS_H

#include "dump/model/1-run/survey.h"

/* True time over seen time. */
struct scales {
	double busy, spinning;
	double ready; /* with work to do */
	double rest;
};

struct totals {
	struct scales *of_thread;
	double missed_cpu_ns; /* the kernel's count less the snapshots' */
	double wakeups, unlock_ns;
	bool known; /* if not, as in a window, every scale is 1 */
};

struct totals totals_compare(const struct survey *survey);

double activity_scale(const struct scales *scales, const struct activity *activity);

#endif
